-- Dashboard queries: totals, time series and top-N, mostly from an exactly matching cuboid.
select sum(price), count(*) from narrow
select date_trunc('hour', ts) as hour, sum(price) from narrow group by hour order by hour
select country, sum(price) as revenue from narrow where status = 'placed' group by country order by revenue desc, country limit 10
select date_trunc('day', ts) as day, channel, max(price), count(*) from narrow where country in ('country-003', 'country-017') group by day, channel order by day, channel
select status, device, sum(quantity) from narrow where ts >= '2026-06-06 10:00:00' and ts < '2026-06-06 16:00:00' group by status, device
select count(distinct customer) from users
select date_trunc('day', ts) as day, count(distinct customer) from users group by day order by day
select country, count(distinct customer) as buyers, sum(price) from users where channel = 'app' group by country order by buyers desc, country limit 10
select category, count(distinct customer) from users where device in ('phone', 'laptop') and ts >= '2026-06-05 00:00:00' group by category
select date_trunc('hour', ts) as hour, count(distinct customer) from users where category = 'category-003' and country = 'country-000' group by hour order by hour

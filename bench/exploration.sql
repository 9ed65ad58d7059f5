-- Ad hoc queries: patterns, expressions, large results, and filters that union many distinct sets.
select channel, min(price), max(price) from narrow where country like 'country-01%' and status <> 'returned' group by channel
select extract(hour from ts) as hour, sum(quantity) from narrow where channel = 'web' group by 1 order by 1
select country, sum(case when status = 'returned' then price else 0 end), sum(price) from narrow group by country having count(*) > 10
select date_trunc('hour', ts) as hour, country, count(*) from narrow where ts >= '2026-06-06 00:00:00' group by hour, country
select upper(channel), count(distinct country), sum(quantity) from narrow where device in ('kiosk', 'watch') group by 1
select count(distinct customer) from users where country <> 'country-000'
select channel, count(distinct customer) from users where ts >= '2026-06-02 06:00:00' and ts < '2026-06-05 18:00:00' group by channel
select date_trunc('day', ts) as day, count(distinct customer) from users where category like 'category-01%' and channel in ('web', 'app') group by day order by day
select country, device, count(distinct customer) as buyers from users where category >= 'category-020' and device <> '' group by country, device order by buyers desc, country, device limit 20
select case when country < 'country-010' then 'core' else 'other' end as market, count(distinct customer), sum(price) from users where device = 'laptop' group by 1

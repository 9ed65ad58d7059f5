name: rides
topics: [rides]
columns:
  at: timestamp
  tenant: {type: string, from: header.tenant}
  rider: {type: string, from: key}
  depot: int
  car: int
  fare: decimal(12,2)
  code: int
time: {column: at}
lookups:
  - {name: depots, file: depots.csv, keys: {depot: id}, columns: {tier: string, depot_name: string}}
dimensions: [day_start, tenant, depot, tier]
derived: [depot_name]
groups:
  - cap: 1
retention: 5200w
measures:
  - sum(fare)
  - avg(fare)
  - stddev(fare)
  - min(rider)
  - max(at)
  - any_value(tier)
  - count(distinct rider)
  - approx_count_distinct(car)
  - approx_percentile(fare)
  - approx_top(car, fare, 10)
  - array_agg(car)

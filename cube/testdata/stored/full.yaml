name: trips
topics: [trips, trips-eu]
format: protobuf
schema: /data/trip.proto
message: Trip
start: 2026-03-01T09:00:00.5Z
encoding: windows-1252
columns:
  at: {type: timestamp, path: meta.at, unit: ms}
  booked: {type: date, format: "%d/%m/%Y"}
  city: {type: string, from: header.city}
  depot: int
  shared: bool
  km: float
  fare: decimal(12,2)
  doubled: {sql: fare * 2}
filter: km > 0 and city <> 'a&b'
time: {column: at, zone: Europe/Lisbon}
lookups:
  - {name: depots, file: /data/depots.csv, encoding: shift_jis, join: inner, keys: {depot: id}, columns: {id: {type: int, field: 1}, tier: {type: string, field: 3}}}
dimensions: [year_start, quarter_start, month_start, week_start, day_start, hour_start, minute_start, city, depot]
derived: [tier]
groups:
  - {include: [day_start, city, depot, hour_start], mandatory: [day_start], hierarchies: [[city, depot]], cap: 1}
measures: [sum(km + 1), count(distinct city), "approx_top(depot, fare, 3)"]
batch: {interval: 5s, max_events: 1000}
build: {algorithm: layered, shard_by: depot, sampling_percent: 100, planner: true}
merge: {auto: true, windows: [hour, day, month]}
retention: 90d

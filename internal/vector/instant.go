package vector

import "time"

// ResolveWallClock returns the instant of a wall-clock time, given as microseconds since 1970-01-01 00:00
// in zone. It resolves ambiguous and nonexistent times as PostgreSQL does.
func ResolveWallClock(wall int64, zone *time.Location) int64 {
	parser := timeParser{Parser: Parser{Zone: zone}}
	return wall - parser.resolveWallOffset(wall)
}

// IsValidTimestamp reports whether an instant is in the years 1 to 9999.
func IsValidTimestamp(micros int64) bool { return minTimestamp <= micros && micros < timestampLimit }

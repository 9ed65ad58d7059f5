package cube

import (
	"slices"
	"strings"
	"time"

	"streamcube/internal/vector"
)

// Grain is a calendar unit. In any zone it partitions time into buckets without overlaps or gaps,
// even across offset transitions: a repeated hour is two buckets, and a day whose midnight is
// skipped starts at the transition.
type Grain uint8

// The grains, finest first.
const (
	Minute Grain = iota + 1
	Hour
	Day
	Week // from Monday
	Month
	Quarter
	Year
)

const dimensionSuffix = "_start"

var (
	grainNames         = []string{"", "minute", "hour", "day", "week", "month", "quarter", "year"}
	nominalGrainMicros = []int64{0, vector.Minute, vector.Hour, vector.Day, 7 * vector.Day, 31 * vector.Day, 92 * vector.Day, 366 * vector.Day}
)

// ListGrainNames returns the names of the grains, finest first.
func ListGrainNames() []string { return slices.Clone(grainNames[Minute:]) }

// ParseGrain is the inverse of Grain.String. It is case-insensitive.
func ParseGrain(name string) (Grain, bool) {
	i := slices.Index(grainNames, strings.ToLower(name))
	return Grain(max(i, 0)), i > 0
}

// ParseGrainDimension is the inverse of Grain.GetDimensionName. It is case-insensitive.
func ParseGrainDimension(name string) (Grain, bool) {
	if stem, ok := strings.CutSuffix(strings.ToLower(name), dimensionSuffix); ok {
		return ParseGrain(stem)
	}
	return 0, false
}

// IsGrainDimension reports whether a name is that of a dimension derived from the event time.
func IsGrainDimension(name string) bool {
	_, ok := ParseGrainDimension(name)
	return ok
}

func (g Grain) String() string { return grainNames[g] }

// GetDimensionName returns the name of the grain's dimension, such as day_start.
func (g Grain) GetDimensionName() string { return g.String() + dimensionSuffix }

// NestsIn reports whether each of the grain's buckets lies within one of outer's.
func (g Grain) NestsIn(outer Grain) bool { return g == outer || g < outer && g != Week }

// GetBucketStart returns the first instant of the bucket that contains micros, in microseconds.
func (g Grain) GetBucketStart(micros int64, zone *time.Location) int64 {
	offset := vector.GetZoneOffset(micros, zone)
	wallStart := g.truncateWallClock(micros + offset)
	for {
		transition, _ := time.UnixMicro(micros).In(zone).ZoneBounds()
		if transition.IsZero() || transition.UnixMicro() < wallStart-offset {
			return wallStart - offset
		}
		// An offset transition is inside the bucket or at its start.
		micros = transition.UnixMicro() - 1
		before := vector.GetZoneOffset(micros, zone)
		if g.truncateWallClock(micros+before) != wallStart || g < Day && before != offset {
			return transition.UnixMicro()
		}
		offset = before
	}
}

// GetNextBucketStart returns the start of the bucket after the one that begins at start.
func (g Grain) GetNextBucketStart(start int64, zone *time.Location) int64 {
	next := start
	for probe := start + nominalGrainMicros[g]; next <= start; probe += nominalGrainMicros[g] {
		next = g.GetBucketStart(probe, zone)
	}
	for {
		previous := g.GetBucketStart(next-1, zone)
		if previous <= start {
			return next
		}
		next = previous
	}
}

// truncateWallClock rounds a wall-clock time down to the grain.
func (g Grain) truncateWallClock(wall int64) int64 {
	const firstMonday = 4 * vector.Day
	switch length := nominalGrainMicros[g]; {
	case g < Week:
		return vector.FloorDiv(wall, length) * length
	case g == Week:
		return vector.FloorDiv(wall-firstMonday, length)*length + firstMonday
	}
	year, month, _ := time.UnixMicro(wall).UTC().Date()
	switch g {
	case Quarter:
		month -= (month - 1) % 3
	case Year:
		month = time.January
	}
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

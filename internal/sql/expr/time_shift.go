package expr

import (
	"slices"
	"time"

	"streamcube/internal/vector"
)

// FindShiftedTime matches a function of a timestamp shifted by a constant interval, such as
// date_trunc('week', ts + interval '1 day'). It returns the timestamp, and the longest unit to which
// it can first be truncated without changing the result. It returns nil if there is no such unit.
func (e *Expr) FindShiftedTime() (timestamp *Expr, unit string) {
	if len(e.TimeUnits) == 0 || e.Args[0].Op != "+" && e.Args[0].Op != "-" {
		return nil, ""
	}
	timestamp, shiftExpr := e.Args[0].Args[0], e.Args[0].Args[1]
	if timestamp.Type == intervalType {
		timestamp, shiftExpr = shiftExpr, timestamp
	}
	dependsOnUnit := func(unit string) bool { return slices.Contains(e.TimeUnits, unit) }
	switch shift := shiftExpr.Value; {
	case !shiftExpr.IsConstant() || dependsOnUnit("second"):
	case shift.Months != 0 || shift.Days != 0:
		if shift.Word == 0 && !dependsOnUnit("minute") && !dependsOnUnit("hour") && checkAllTransitions(e.zone, isWithinOneDay) {
			return timestamp, "day"
		}
	case shift.Word%vector.Hour == 0 && !dependsOnUnit("minute") && checkAllTransitions(e.zone, newAlignmentCheck(vector.Hour)):
		return timestamp, "hour"
	case shift.Word%vector.Minute == 0 && checkAllTransitions(e.zone, newAlignmentCheck(vector.Minute)):
		return timestamp, "minute"
	}
	return nil, ""
}

// checkAllTransitions reports whether isTrue accepts the wall-clock times before and after every offset transition of zone.
func checkAllTransitions(zone *time.Location, isTrue func(from, to int64) bool) bool {
	for at := zoneCheckStart; at < zoneCheckEnd; {
		_, end := time.UnixMicro(at).In(zone).ZoneBounds()
		if end.IsZero() {
			break
		}
		before := vector.GetZoneOffset(at, zone)
		at = max(end.UnixMicro(), at+vector.Hour) // ZoneBounds may not advance at the end of a leap year
		if after := vector.GetZoneOffset(at, zone); after != before && !isTrue(at+before, at+after) {
			return false
		}
	}
	return true
}

// isWithinOneDay reports whether the wall-clock times that a transition repeats, or skips and maps forward, are all on the same day.
func isWithinOneDay(from, to int64) bool {
	return vector.FloorDiv(min(from, to), vector.Day) == vector.FloorDiv(to+max(to-from, from-to)-1, vector.Day)
}

func newAlignmentCheck(length int64) func(from, to int64) bool {
	return func(from, to int64) bool { return from%length == 0 && to%length == 0 }
}

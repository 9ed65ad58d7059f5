package expr

import (
	"errors"
	"time"

	"streamcube/internal/vector"
)

// bindFloor binds floor(x). Dashboards bin times as floor(extract(epoch from time) / seconds). That is
// rewritten to use date_bin, which has the same result and can be computed from a stored grain.
func (b *Binder) bindFloor(args []*Expr) (*Expr, error) {
	if len(args) != 1 || args[0].Op != "/" || args[0].Type.Kind != vector.Decimal {
		return b.resolveOverload("floor", args)
	}
	quotient := args[0]
	epoch, stride := quotient.Args[0], getBinStride(quotient.Args[1])
	if epoch.Op != "extract" || len(epoch.Args) != 2 || epoch.Args[1].Value.Text != "epoch" || stride == 0 {
		return b.resolveOverload("floor", args)
	}
	start, err := b.BindCall("date_bin", NewConstant(intervalType, Datum{Word: stride}), epoch.Args[0], NewConstant(Timestamp, Datum{}))
	if err != nil {
		return nil, err
	}
	return b.resolveOverload("floor", []*Expr{quotient.WithArgs(epoch.WithArgs(start, epoch.Args[1]), quotient.Args[1])})
}

// getBinStride converts a constant integer number of seconds to microseconds. It returns 0 for any other expression.
func getBinStride(seconds *Expr) int64 {
	const maxSeconds = 1e9 // well below the stride at which rounding the quotient could move an instant into the next bin
	d, scale := seconds.Value, int(seconds.Type.Scale)
	integerSeconds := d.changeScale(scale, 0)
	if !seconds.IsConstant() || d.Null || integerSeconds.Big != nil || integerSeconds.Word < 1 || integerSeconds.Word > maxSeconds || Compare(integerSeconds.changeScale(0, scale), d) != 0 {
		return 0
	}
	return integerSeconds.Word * vector.Second
}

// bindDateBin binds date_bin(stride, time, origin).
func (b *Binder) bindDateBin(args []*Expr) (*Expr, error) {
	if !matchesKinds(args, interval, vector.Timestamp, vector.Timestamp) {
		return nil, newArgumentTypeError("date_bin", args)
	}
	args, err := b.coerceArguments(args, interval, vector.Timestamp, vector.Timestamp)
	if err != nil {
		return nil, err
	}
	if isNullConstant(args[0]) || isNullConstant(args[2]) {
		return NewConstant(Timestamp, Null), nil
	}
	stride, origin := args[0].Value.toComparisonMicros(), args[2].Value.Word
	if !args[0].IsConstant() || !args[2].IsConstant() || args[0].Value.Months != 0 || stride <= 0 {
		return nil, errors.New("date_bin requires a constant origin, and a constant positive stride with no months or years")
	}
	bin := func(_ *Expr, a operands) (Datum, error) {
		return newTimestampDatum(origin + vector.FloorDiv(a[0].Word-origin, stride)*stride)
	}
	e := b.newOperation(Timestamp, newStrictEvaluator(bin), []*Expr{args[1], args[0], args[2]})
	e.TimeUnits = findBinUnits(stride, origin, e.zone)
	return e, nil
}

// findBinUnits returns the longest time unit whose boundaries include every bin boundary, or nil.
func findBinUnits(stride, origin int64, zone *time.Location) []string {
	switch {
	case stride%vector.Day == 0 && isLocallyAligned(origin, vector.Day, zone):
		return []string{"day"}
	case stride%vector.Hour == 0 && isLocallyAligned(origin, vector.Hour, zone):
		return []string{"hour"}
	case stride%vector.Minute == 0 && isLocallyAligned(origin, vector.Minute, zone):
		return []string{"minute"}
	}
	return nil
}

// Zone offsets are checked from 1973, after which no offset has a seconds part, to 2040.
const (
	zoneCheckStart = 3 * 365 * vector.Day
	zoneCheckEnd   = 70 * 365 * vector.Day
)

// isLocallyAligned reports whether origin plus multiples of length fall on local minute, hour or day boundaries in zone.
func isLocallyAligned(origin, length int64, zone *time.Location) bool {
	for at := zoneCheckStart; at < zoneCheckEnd; at += 7 * vector.Day {
		if (origin+vector.GetZoneOffset(at, zone))%length != 0 {
			return false
		}
	}
	return true
}

package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"streamcube/internal/vector"
)

var errTimeRange = errors.New("time out of range: the years 1 to 9999 are supported")

var timeFunctions = overloadTable{
	"+": {
		newOverload(Date, newAddDaysKernel(1), vector.Date, integer),
		newOverload(Date, swapOperands(newAddDaysKernel(1)), integer, vector.Date),
		newOverload(intervalType, newAddIntervalsKernel(1), interval, interval),
		newOverload(Timestamp, newTimestampShiftKernel(1), vector.Timestamp, interval),
		newOverload(Timestamp, swapOperands(newTimestampShiftKernel(1)), interval, vector.Timestamp),
	},
	"-": {
		newOverload(Int, evalSubtract, vector.Date, vector.Date),
		newOverload(Date, newAddDaysKernel(-1), vector.Date, integer),
		newOverload(intervalType, subtractTimestamps, vector.Timestamp, vector.Timestamp),
		newOverload(Timestamp, newTimestampShiftKernel(-1), vector.Timestamp, interval),
		newOverload(intervalType, newAddIntervalsKernel(-1), interval, interval),
		newOverload(intervalType, swapOperands(newAddIntervalsKernel(-1)), interval),
	},
	"*": {
		newOverload(intervalType, scaleInterval, interval, vector.Float),
		newOverload(intervalType, swapOperands(scaleInterval), vector.Float, interval),
	},
	"to_timestamp": {newOverload(Timestamp, evalEpochToTimestamp, vector.Float)},
	"make_date":    {newOverload(Date, evalMakeDate, integer, integer, integer)},
}

func swapOperands(compute kernel) kernel {
	return func(e *Expr, a operands) (Datum, error) { return compute(e, operands{a[1], a[0]}) }
}

func newTimestampDatum(micros int64) (Datum, error) {
	if !vector.IsValidTimestamp(micros) {
		return Null, errTimeRange
	}
	return Datum{Word: micros}, nil
}

func newAddDaysKernel(sign int64) kernel {
	return func(_ *Expr, a operands) (Datum, error) {
		const clampLimit = 1e7
		days := a[0].Word + sign*min(max(a[1].Word, -clampLimit), clampLimit)
		_, err := newTimestampDatum(days * vector.Day)
		return Datum{Word: days}, err
	}
}

func newAddIntervalsKernel(sign float64) kernel {
	return func(_ *Expr, a operands) (Datum, error) { return a[0].addScaledInterval(a[1], sign) }
}

func scaleInterval(_ *Expr, a operands) (Datum, error) {
	return Datum{}.addScaledInterval(a[0], a[1].DecodeFloat())
}

func subtractTimestamps(_ *Expr, a operands) (Datum, error) {
	micros := a[0].Word - a[1].Word
	return Datum{Days: int32(micros / vector.Day), Word: micros % vector.Day}, nil
}

// newTimestampShiftKernel adds an interval times sign: months and days in the zone's calendar, then microseconds.
func newTimestampShiftKernel(sign int) kernel {
	return func(e *Expr, a operands) (Datum, error) {
		micros, delta := a[0].Word, a[1]
		if delta.Months != 0 {
			clock := toWallClock(micros, e.zone)
			moved := clock.AddDate(0, sign*int(delta.Months), 0)
			if moved.Day() != clock.Day() { // the target month is shorter: clamp to its last day
				moved = moved.AddDate(0, 0, -moved.Day())
			}
			micros = vector.ResolveWallClock(moved.UnixMicro(), e.zone)
		}
		if delta.Days != 0 {
			micros = vector.ResolveWallClock(toWallClock(micros, e.zone).AddDate(0, 0, sign*int(delta.Days)).UnixMicro(), e.zone)
		}
		return newTimestampDatum(micros + int64(sign)*delta.Word)
	}
}

// toWallClock returns the local time in zone at the instant micros, represented as a UTC time.
func toWallClock(micros int64, zone *time.Location) time.Time {
	return time.UnixMicro(micros + vector.GetZoneOffset(micros, zone)).UTC()
}

func evalEpochToTimestamp(_ *Expr, a operands) (Datum, error) {
	const clampLimit = 1e18
	return newTimestampDatum(int64(min(max(math.Round(a[0].DecodeFloat()*1e6), -clampLimit), clampLimit)))
}

func evalMakeDate(_ *Expr, a operands) (Datum, error) {
	day, err := time.Parse(time.DateOnly, fmt.Sprintf("%04d-%02d-%02d", a[0].Word, a[1].Word, a[2].Word))
	if err != nil || day.Year() == 0 {
		return Null, fmt.Errorf("date field value out of range: %d-%d-%d", a[0].Word, a[1].Word, a[2].Word)
	}
	return Datum{Word: day.UnixMicro() / vector.Day}, nil
}

func (b *Binder) bindCurrentTime(name string, args []*Expr) (*Expr, error) {
	now := NewConstant(Timestamp, Datum{Word: b.Now.UnixMicro()})
	switch {
	case len(args) > 0:
		return nil, newArgumentTypeError(name, args)
	case b.Now.IsZero():
		return nil, fmt.Errorf("%s can only be used in a query: an event's stored values must not depend on when it is read", name)
	case name == "current_date":
		return b.BindCast(now, Date)
	}
	return now, nil
}

// bindSpecialTimeLiteral binds 'now', 'yesterday', 'today' or 'tomorrow'. It returns nil for any other input.
func (b *Binder) bindSpecialTimeLiteral(input string) (*Expr, error) {
	word := strings.ToLower(strings.TrimSpace(input))
	if word == "now" {
		return b.bindCurrentTime("now", nil)
	}
	days, isDay := map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}[word]
	if !isDay {
		return nil, nil
	}
	today, err := b.bindCurrentTime("current_date", nil)
	if err != nil {
		return nil, err
	}
	return NewConstant(Date, Datum{Word: today.Value.Word + days}), nil
}

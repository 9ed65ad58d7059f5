package expr

import (
	"fmt"
	"strings"
	"time"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// timeField is a field that extract reads from a timestamp.
type timeField struct {
	unit  string // the unit within which the field is constant, if any
	scale int
	read  func(t time.Time) int64
}

func newIntegerField(unit string, read func(t time.Time) int) timeField {
	return timeField{unit: unit, read: func(t time.Time) int64 { return int64(read(t)) }}
}

var timeFields = map[string]timeField{
	"epoch":   {scale: 6, read: time.Time.UnixMicro},
	"second":  {scale: 6, read: func(t time.Time) int64 { return int64(t.Second())*vector.Second + int64(t.Nanosecond())/1000 }},
	"minute":  newIntegerField("minute", time.Time.Minute),
	"hour":    newIntegerField("hour", time.Time.Hour),
	"day":     newIntegerField("day", time.Time.Day),
	"doy":     newIntegerField("day", time.Time.YearDay),
	"dow":     newIntegerField("day", func(t time.Time) int { return int(t.Weekday()) }),
	"isodow":  newIntegerField("day", func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
	"week":    newIntegerField("week", func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	"isoyear": newIntegerField("week", func(t time.Time) int { year, _ := t.ISOWeek(); return year }),
	"month":   newIntegerField("month", func(t time.Time) int { return int(t.Month()) }),
	"quarter": newIntegerField("quarter", func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
	"year":    newIntegerField("year", time.Time.Year),
}

// bindTimeUnitFunction binds the functions that take the name of a unit and a time.
func (b *Binder) bindTimeUnitFunction(name string, args []*Expr) (*Expr, error) {
	if !matchesKinds(args, text, vector.Timestamp) && (name == "date_trunc" || !matchesKinds(args, text, interval)) {
		return nil, newArgumentTypeError(name, args)
	}
	if isNullConstant(args[0]) {
		return NewConstant(map[string]vector.Type{"date_trunc": Timestamp, "extract": NewDecimalType(0), "date_part": Float}[name], Null), nil
	}
	unit, err := getConstantText(args[0], "the unit of "+name)
	if err != nil {
		return nil, err
	}
	unit = strings.TrimSuffix(strings.ToLower(unit), "s")
	if name == "date_trunc" {
		return b.bindDateTrunc(args[1], unit)
	}
	e, err := b.bindExtract(args[1], unit)
	if err != nil || name == "extract" {
		return e, err
	}
	return b.BindCast(e, Float)
}

// bindLocalTimeFunction binds a function of a timestamp in the binder's zone. detail distinguishes
// it from other functions with the same name.
func (b *Binder) bindLocalTimeFunction(name string, timestamp *Expr, detail string, units []string, result vector.Type, compute func(time.Time) Datum) (*Expr, error) {
	timestamp, err := b.BindCast(timestamp, Timestamp)
	if err != nil {
		return nil, err
	}
	local := func(e *Expr, a operands) (Datum, error) { return compute(time.UnixMicro(a[0].Word).In(e.zone)), nil }
	e := b.newOperation(result, newStrictEvaluator(local), []*Expr{timestamp, NewConstant(Text, Datum{Text: detail})})
	e.Op, e.TimeUnits = name, units
	return e.foldConstants()
}

func (b *Binder) bindDateTrunc(timestamp *Expr, unit string) (*Expr, error) {
	start := func(t time.Time) Datum { return Datum{Word: b.TruncateTime(unit, t.UnixMicro())} }
	if unit == "second" {
		start = func(t time.Time) Datum { return Datum{Word: t.Unix() * vector.Second} }
	} else if unit == "" || timeFields[unit].unit != unit {
		return nil, parser.NewUnsupportedError(fmt.Sprintf("date_trunc to %q", unit))
	}
	return b.bindLocalTimeFunction("date_trunc", timestamp, unit, []string{unit}, Timestamp, start)
}

func (b *Binder) bindExtract(timestamp *Expr, unit string) (*Expr, error) {
	f, known := timeFields[unit]
	part, isPart := intervalParts[unit]
	switch {
	case timestamp.Type == Date && unit == "epoch": // a date has no zone
		days := b.newOperation(NewDecimalType(0), newStrictEvaluator(func(_ *Expr, a operands) (Datum, error) { return Datum{Word: a[0].Word * 86400}, nil }), []*Expr{timestamp})
		days.Op = "extract"
		return days.foldConstants()
	case timestamp.Type == intervalType && isPart:
		length := b.newOperation(NewDecimalType(part.scale), newStrictEvaluator(func(_ *Expr, a operands) (Datum, error) { return Datum{Word: part.read(a[0])}, nil }), []*Expr{timestamp})
		length.Op = "extract " + unit
		return length.foldConstants()
	case !known || timestamp.Type == intervalType:
		return nil, parser.NewUnsupportedError(fmt.Sprintf("the field %q of this %s", unit, formatTypeName(timestamp.Type)))
	}
	return b.bindLocalTimeFunction("extract", timestamp, unit, strings.Fields(f.unit), NewDecimalType(f.scale), func(t time.Time) Datum { return Datum{Word: f.read(t)} })
}

package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

const daysInMonth = 30 // for conversions between an interval's months and days

var errIntervalRange = errors.New("interval out of range")

var intervalUnits = func() map[string]Datum {
	units := map[string]Datum{}
	for names, length := range map[string]Datum{
		"us usec usecs microsecond microseconds": {Word: 1},
		"ms msec msecs millisecond milliseconds": {Word: 1000},
		"s sec secs second seconds":              {Word: vector.Second},
		"m min mins minute minutes":              {Word: vector.Minute},
		"h hr hrs hour hours":                    {Word: vector.Hour},
		"d day days":                             {Days: 1},
		"w week weeks":                           {Days: 7},
		"mon mons month months":                  {Months: 1},
		"y yr yrs year years":                    {Months: 12},
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = length
		}
	}
	units[""] = units["second"]
	return units
}()

// intervalTerm matches a clock time such as -01:30:00, or an amount and its unit.
var intervalTerm = regexp.MustCompile(`^\s*([+-]?)\s*(?:(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|(\d*\.?\d+)\s*([a-z]+|$))`)

func parseInterval(text string) (total Datum, err error) {
	syntaxErr := fmt.Errorf("%s is not an interval such as '1 day 2 hours' or '01:30:00'", vector.QuotePrefix([]byte(text)))
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	for first := true; first || rest != ""; first = false {
		term := intervalTerm.FindStringSubmatch(rest)
		if term == nil {
			return Null, syntaxErr
		}
		rest = rest[len(term[0]):]
		for i, name := range []string{"hour", "minute", "second", term[6]} {
			unit, known := intervalUnits[name]
			if !known {
				return Null, syntaxErr
			}
			amount, _ := strconv.ParseFloat(term[1]+term[2+i], 64) // 0 if omitted
			if ago {
				amount = -amount
			}
			if unit.Months > 1 { // a fractional year is rounded to months
				unit, amount = intervalUnits["month"], math.RoundToEven(amount*float64(unit.Months))
			}
			if total, err = total.addScaledInterval(unit, amount); err != nil {
				return Null, err
			}
		}
	}
	return total, nil
}

// intervalFields maps the bits that PostgreSQL's grammar sets for INTERVAL '1' DAY and similar forms to unit names.
var intervalFields = map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}

func bindIntervalWithField(amount *Expr, field int) (*Expr, error) {
	unit, known := intervalFields[field]
	if _, err := strconv.Atoi(amount.Value.Text); err != nil || !known {
		return nil, parser.NewUnsupportedError("an interval with fields, other than an integer with a single field (INTERVAL '3' DAY),")
	}
	d, err := parseInterval(amount.Value.Text + unit)
	return NewConstant(intervalType, d), err
}

// addScaledInterval returns d + other * factor. Fractional months carry into days, and fractional days into microseconds.
func (d Datum) addScaledInterval(other Datum, factor float64) (Datum, error) {
	months, partMonth := math.Modf(float64(other.Months) * factor)
	days, partDay := math.Modf(float64(other.Days)*factor + math.Round(partMonth*daysInMonth*1e6)/1e6)
	months, days = months+float64(d.Months), days+float64(d.Days)
	micros := math.Round(float64(other.Word)*factor + partDay*float64(vector.Day))
	// These limits exceed the timestamp range, and prevent overflow in later sums.
	if !(math.Abs(months) < 1e6 && math.Abs(days) < 3e7 && math.Abs(micros+float64(d.Word)) < 2e18) {
		return Null, errIntervalRange
	}
	return Datum{Months: int32(months), Days: int32(days), Word: d.Word + int64(micros)}, nil
}

// toComparisonMicros returns the microseconds by which intervals are compared.
func (d Datum) toComparisonMicros() int64 {
	return (int64(d.Months)*daysInMonth+int64(d.Days))*vector.Day + d.Word
}

// toEpochMicros returns the interval's length as extract(epoch) computes it, with years of 365.25 days.
func (d Datum) toEpochMicros() int64 {
	return d.toComparisonMicros() + int64(d.Months/12)*(5*vector.Day+6*vector.Hour)
}

// intervalParts has the fields that extract reads from an interval, with their scales.
var intervalParts = map[string]struct {
	scale int
	read  func(Datum) int64
}{
	"epoch":  {6, Datum.toEpochMicros},
	"second": {6, func(d Datum) int64 { return d.Word % vector.Minute }},
	"minute": {0, func(d Datum) int64 { return d.Word % vector.Hour / vector.Minute }},
	"hour":   {0, func(d Datum) int64 { return d.Word / vector.Hour }},
	"day":    {0, func(d Datum) int64 { return int64(d.Days) }},
	"month":  {0, func(d Datum) int64 { return int64(d.Months % 12) }},
	"year":   {0, func(d Datum) int64 { return int64(d.Months / 12) }},
}

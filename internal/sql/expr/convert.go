package expr

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

type converter func(Datum) (Datum, error)

// findConverter returns nil if from cannot be cast to to.
func findConverter(from, to vector.Type, zone *time.Location) converter {
	switch {
	case from.Kind == unknown || from.IsText():
		return newTextConverter(to, zone)
	case to.IsText() && from.Kind != interval:
		return func(d Datum) (Datum, error) { return Datum{Text: FormatDatum(d, from, zone)}, nil }
	case from.IsNumber() && to.IsNumber():
		return newNumberConverter(from, to)
	case from == Bool && to == Int, from == Int && to == Bool:
		return func(d Datum) (Datum, error) { return newBoolDatum(d.Word != 0), nil }
	case from == Date && to == Timestamp:
		return func(d Datum) (Datum, error) {
			return Datum{Word: vector.ResolveWallClock(d.Word*vector.Day, zone)}, nil
		}
	case from == Timestamp && to == Date:
		return func(d Datum) (Datum, error) {
			return Datum{Word: vector.FloorDiv(d.Word+vector.GetZoneOffset(d.Word, zone), vector.Day)}, nil
		}
	}
	return nil
}

func newNumberConverter(from, to vector.Type) converter {
	switch {
	case to == Float:
		return func(d Datum) (Datum, error) { return NewFloatDatum(d.ToFloat(int(from.Scale))), nil }
	case from != Float:
		return func(d Datum) (Datum, error) { return d.changeScale(int(from.Scale), int(to.Scale)).checkRange(to) }
	case to == Int:
		return func(d Datum) (Datum, error) {
			if f := math.RoundToEven(d.DecodeFloat()); f >= math.MinInt64 && f < -math.MinInt64 {
				return Datum{Word: int64(f)}, nil
			}
			return Null, errIntRange
		}
	}
	parse := newTextConverter(to, nil)
	// PostgreSQL keeps 15 significant digits, the guaranteed precision of a float64.
	return func(d Datum) (Datum, error) {
		return parse(Datum{Text: strconv.FormatFloat(d.DecodeFloat(), 'e', 14, 64)})
	}
}

// dateWithOffset matches a date as JDBC sends it, such as 2026-03-01 +01.
var dateWithOffset = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) ([+-][\d:]+)$`)

func newTextConverter(to vector.Type, zone *time.Location) converter {
	textParser := vector.Parser{Type: to, Zone: zone}
	return func(d Datum) (Datum, error) {
		switch to.Kind {
		case vector.String:
			return d, nil
		case vector.JSON:
			return Null, parser.NewUnsupportedError("comparing an array with text")
		case interval:
			return parseInterval(d.Text)
		case vector.Decimal:
			exact, err := parseRational(d.Text)
			if err != nil {
				return Null, err
			}
			return roundRational(exact, int(to.Scale)).checkRange(to)
		case vector.Date, vector.Timestamp:
			word, err := textParser.ParseWord([]byte(d.Text))
			if err != nil {
				word, err = textParser.ParseWord([]byte(dateWithOffset.ReplaceAllString(d.Text, "$1 00:00$2")))
			}
			if _, numberErr := strconv.ParseFloat(strings.TrimSpace(d.Text), 64); err != nil || numberErr == nil {
				return Null, errors.New(vector.QuotePrefix([]byte(d.Text)) +
					" is not a time: write it as '2026-03-01 09:30' or '2026-03-01 09:30+01', or use to_timestamp(seconds) or to_timestamp(text, format)")
			}
			return Datum{Word: word}, nil
		default:
		}
		word, err := textParser.ParseWord([]byte(d.Text))
		return Datum{Word: word}, err
	}
}

// FormatDatum formats d as PostgreSQL's cast to text does.
func FormatDatum(d Datum, t vector.Type, zone *time.Location) string {
	switch {
	case t.IsText():
		return d.Text
	case d.Big != nil:
		return d.toRational(int(t.Scale)).FloatString(int(t.Scale))
	case t == Timestamp:
		return strings.TrimSuffix(time.UnixMicro(d.Word).In(zone).Format("2006-01-02 15:04:05.999999-07:00"), ":00")
	case t == Float:
		if size := math.Abs(d.DecodeFloat()); size != 0 && (size < 1e-4 || size >= 1e15) {
			return strconv.FormatFloat(d.DecodeFloat(), 'e', -1, 64)
		}
	}
	return string(t.FormatWord(nil, d.Word, zone))
}

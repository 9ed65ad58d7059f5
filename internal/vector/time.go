package vector

import (
	"bytes"
	"cmp"
	"math"
	"time"
)

// Durations in microseconds, the unit of a timestamp's word.
const (
	Second int64 = 1e6
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Dates and timestamps are limited to the years 1 to 9999, which RFC 3339 can represent. timestampLimit is exclusive.
const (
	minTimestamp   = -719162 * Day
	timestampLimit = 2932897 * Day
)

// IsValidEpoch reports whether n * unit microseconds since 1970 is in the years 1 to 9999.
func IsValidEpoch(n, unit int64) bool { return minTimestamp/unit <= n && n < timestampLimit/unit }

// EpochUnits lists the valid values of Parser.Unit.
var EpochUnits = []string{"s", "ms", "us", "ns", "d"}

// parsedTime is a wall-clock time with an optional UTC offset.
type parsedTime struct {
	wallMicros int64 // microseconds since 1970-01-01 00:00 local time
	offset     int64 // microseconds ahead of UTC, if hasOffset is set
	hasOffset  bool
}

type timeParser struct {
	Parser
	iso        isoScanner
	layouts    layoutParser
	zones      map[string]*time.Location // see loadZone
	normalized []byte
	// cachedOffset is the zone's offset for the wall-clock times in [offsetValidFrom, offsetValidTo).
	cachedOffset, offsetValidFrom, offsetValidTo int64
}

func newTimeParser(p Parser) *timeParser {
	p.Zone = cmp.Or(p.Zone, time.UTC)
	return &timeParser{Parser: p, layouts: newLayoutParser(p.Format)}
}

func (p *timeParser) parseTimestamp(text []byte) (int64, error) {
	r, err := p.parseTime(text)
	if err != nil {
		return 0, err
	}
	if !r.hasOffset {
		r.offset = p.resolveWallOffset(r.wallMicros)
	}
	return r.wallMicros - r.offset, nil
}

// parseDate returns the date part of text, and ignores its time and offset.
func (p *timeParser) parseDate(text []byte) (int64, error) {
	r, err := p.parseTime(text)
	return FloorDiv(r.wallMicros, Day), err
}

func (p *timeParser) parseTime(text []byte) (parsedTime, error) {
	if p.Format == "" {
		if r, ok := p.iso.scanTime(text); ok {
			return r, nil
		}
		if n, ok := scanNumber(text); ok {
			return p.parseEpoch(n, text)
		}
		if r, ok := p.parseAnnotated(text); ok {
			return r, nil
		}
	}
	r, ok := p.parseByLayout(text)
	switch {
	case ok && r.wallMicros >= minTimestamp:
		return r, nil
	case p.Format != "":
		return parsedTime{}, newConversionError(text, "is not a "+p.Kind.String()+" in the format "+QuotePrefix([]byte(p.Format)))
	}
	return parsedTime{}, newConversionError(text, "is not a "+p.Kind.String()+` with the year first, as in 2026-03-01 or 2026-03-01T09:30:00Z; `+
		`for another order give the column a format, such as "%d/%m/%Y %H:%M"`)
}

func (p *timeParser) parseByLayout(text []byte) (parsedTime, bool) {
	const maxLength = 100
	switch {
	case len(text) > maxLength:
		return parsedTime{}, false
	case p.Format != "":
		return p.layouts.parseTime(replaceUnicodeSpaces(string(bytes.TrimSpace(text))))
	}
	p.normalized = appendNormalizedTime(p.normalized[:0], text)
	return p.layouts.parseTime(string(p.normalized))
}

func (p *timeParser) parseEpoch(n decimalLiteral, text []byte) (parsedTime, error) {
	if p.Kind == Date && p.Unit == "" {
		return parsedTime{}, newConversionError(text, `is a number: give the date column a unit (d for days since 1970) or a format, such as "%Y%m%d"`)
	}
	micros, fits := toEpochMicros(n, cmp.Or(p.Unit, inferEpochUnit(n)))
	switch {
	case p.Unit == "" && (!fits || !IsPlausibleEpoch(micros)):
		return parsedTime{}, newImplausibleEpochError(n, text)
	case !fits || !IsValidEpoch(micros, 1):
		return parsedTime{}, newConversionError(text, "is not a time in the years 1 to 9999")
	case p.Unit == "d":
		return parsedTime{wallMicros: micros}, nil
	case p.Kind == Date:
		offset := GetZoneOffset(micros, p.Zone)
		return parsedTime{wallMicros: micros + offset, offset: offset, hasOffset: true}, nil
	}
	return parsedTime{wallMicros: micros, hasOffset: true}, nil
}

// IsPlausibleEpoch reports whether an instant is in the years 1990 to 2099, where a number with no
// Unit must fall. Outside them it is more likely a date such as 20260301, or a placeholder.
func IsPlausibleEpoch(micros int64) bool {
	const year1990, year2100 = 631152000 * Second, 4102444800 * Second
	return year1990 <= micros && micros < year2100
}

// newImplausibleEpochError returns the error for a number that needs a Unit or a Format to be a time.
func newImplausibleEpochError(n decimalLiteral, text []byte) error {
	if n.pointPosition == len("46082") {
		return newConversionError(text, "may be a spreadsheet's count of days since 1899: save it with a date format, or if it counts from 1970, give the column a unit")
	}
	return newConversionError(text, `is not a count since 1970 that falls in the years 1990 to 2099: `+
		`give the column a format, such as "%Y%m%d" or "%Y%m%d%H%M%S", or a unit (s, ms, us, ns or d)`)
}

// inferEpochUnit returns the unit that puts n between the years 1973 and 5138.
func inferEpochUnit(n decimalLiteral) string {
	switch {
	case n.pointPosition <= 11:
		return "s"
	case n.pointPosition <= 14:
		return "ms"
	case n.pointPosition <= 17:
		return "us"
	}
	return "ns"
}

func toEpochMicros(n decimalLiteral, unit string) (micros int64, fits bool) {
	switch unit {
	case "d":
		nanodays, fits := n.shiftPoint(9).roundDown()
		const limit = math.MaxInt64 / 864
		return FloorDiv(nanodays*864, 10), fits && -limit < nanodays && nanodays < limit
	case "s":
		n = n.shiftPoint(6)
	case "ms":
		n = n.shiftPoint(3)
	case "ns":
		n = n.shiftPoint(-3)
	}
	return n.roundDown()
}

// resolveWallOffset returns the UTC offset of a wall-clock time as PostgreSQL does: an ambiguous time
// is the later instant, and a nonexistent time has the offset from before the transition.
func (p *timeParser) resolveWallOffset(wall int64) int64 {
	if p.offsetValidFrom <= wall && wall < p.offsetValidTo {
		return p.cachedOffset
	}
	before, after := GetZoneOffset(wall-Day, p.Zone), GetZoneOffset(wall+Day+Hour, p.Zone)
	if before == after {
		p.cachedOffset, p.offsetValidFrom, p.offsetValidTo = before, wall, wall+Hour
	} else if GetZoneOffset(wall-after, p.Zone) == after {
		return after
	}
	return before
}

// GetZoneOffset returns the UTC offset of zone at the instant micros, in microseconds.
func GetZoneOffset(micros int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(micros).In(zone).Zone()
	return int64(seconds) * Second
}

// FloorDiv divides n by a positive divisor and rounds down, as times before 1970 require.
func FloorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

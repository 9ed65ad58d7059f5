package infer

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"streamcube/ingest/decode"
	"streamcube/internal/vector"
)

var (
	// A leading zero or plus sign marks a code, such as a postcode or a telephone number.
	plainNumberPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)(?:\.(\d+))?([eE][+-]?\d+)?$`)
	// Day and month in either order, then the year, and perhaps a time of day.
	yearLastDatePattern = regexp.MustCompile(`^\d\d?([/.-])\d\d?[/.-]\d{4}(,? |T|$)`)
	timeOfDayFormats    = []string{"", "%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S%z", "%H:%M:%S %z"}
	// compactFormats has the format of a date that is written as a number, by its length.
	compactFormats = map[int]string{8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

	timestampType = vector.Type{Kind: vector.Timestamp}
)

// inferType sets the narrowest type to which a load can convert all of c's texts.
func (p *proposer) inferType(c *column) {
	texts := c.distinctTexts
	if p.table.CSV != nil {
		texts = slices.DeleteFunc(slices.Clone(texts), decode.IsMissing)
	}
	nonFinite := slices.DeleteFunc(slices.Clone(texts), func(text []byte) bool { return !isNonFinite(text) })
	texts = slices.DeleteFunc(slices.Clone(texts), isNonFinite)
	switch isText := c.field.IsTyped && c.field.Kind == vector.String; {
	case len(texts) == 0:
	case c.inferTime(texts), p.inferDayAndMonth(c, texts), isText:
	case matchAll(texts, isBool):
		c.Type.Kind = vector.Bool
	case c.field.IsTyped && c.field.Kind == vector.Float && matchAll(texts, isNumber):
		c.Type.Kind = vector.Float
	default:
		p.inferNumberType(c, texts)
	}
	if c.Type.IsText() {
		return
	}
	if c.retainTexts(texts); len(nonFinite) > 0 {
		p.AddNote("%s has values such as %s, which its type cannot hold: those events are rejected, so `load` needs --skip-bad.",
			c.Name, vector.QuotePrefix(nonFinite[0]))
	}
}

func matchAll(texts [][]byte, predicate func([]byte) bool) bool {
	return !slices.ContainsFunc(texts, func(text []byte) bool { return !predicate(text) })
}

func newParsePredicate(p vector.Parser) func([]byte) bool {
	convert := p.NewConversion()
	return func(text []byte) bool { _, err := convert(text); return err == nil }
}

func isBool(text []byte) bool {
	return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
}

// inferTime treats numbers as times only if the column has a time's name.
func (c *column) inferTime(texts [][]byte) bool {
	parser := vector.Parser{Type: timestampType}
	if slices.ContainsFunc(texts, isNumber) {
		parser.Format = compactFormats[len(texts[0])]
		if parser.Format != "" && !matchAll(texts, newEpochPredicate(parser)) {
			parser.Format = ""
		}
		if !c.hasTimeName() || !matchAll(texts, newEpochPredicate(parser)) {
			return false
		}
	} else if !matchAll(texts, newParsePredicate(parser)) {
		return false
	}
	c.setTime(parser.Format, parser.Format != "%Y%m%d" && slices.ContainsFunc(texts, hasTimeOfDay))
	return true
}

var (
	isNumber     = newParsePredicate(vector.Parser{Type: vector.Type{Kind: vector.Float}})
	isNonFinite  = regexp.MustCompile(`^(?i)[+-]?(nan|inf|infinity)$`).Match
	hasTimeOfDay = regexp.MustCompile(`:|\d{6}`).Match

	hasCurrencySign  = regexp.MustCompile(`^[-(]?\p{Sc} ?-?\d[\d.,]*\)?$|^-?\d[\d.,\pZ]*\p{Sc}$`).Match
	isSpreadsheetDay = regexp.MustCompile(`^4\d{4}([.,]\d+)?$`).Match // from 2009 to 2036
)

func newEpochPredicate(p vector.Parser) func([]byte) bool {
	convert := p.NewConversion()
	return func(text []byte) bool {
		micros, err := convert(text)
		return err == nil && vector.IsPlausibleEpoch(micros)
	}
}

func (c *column) setTime(format string, includesTime bool) {
	if c.Type.Kind, c.Format = vector.Date, format; includesTime {
		c.Type.Kind = vector.Timestamp
	}
}

// inferDayAndMonth selects day-first or month-first order only if the sample excludes the other.
func (p *proposer) inferDayAndMonth(c *column, texts [][]byte) bool {
	parts := yearLastDatePattern.FindStringSubmatch(string(texts[0]))
	if parts == nil {
		return false
	}
	var formats []string
	for _, order := range []string{"%d/%m/%Y", "%m/%d/%Y"} {
		for _, timeFormat := range timeOfDayFormats {
			format := strings.ReplaceAll(order, "/", parts[1]) + parts[2] + timeFormat
			if matchAll(texts, newParsePredicate(vector.Parser{Type: timestampType, Format: format})) {
				formats = append(formats, format)
				break
			}
		}
	}
	if len(formats) == 1 {
		c.setTime(formats[0], parts[2] != "")
	} else if len(formats) == 2 {
		p.AddNote("%s stays text, since the sample does not show whether %s has the day or the month first. "+
			"To make it a time, give it `type: timestamp` with `format: %q` or `format: %q`.",
			c.Name, vector.QuotePrefix(texts[0]), formats[0], formats[1])
	}
	return len(formats) > 0
}

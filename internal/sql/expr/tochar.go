package expr

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// formatPart is a part of to_char's format.
type formatPart struct {
	unit     string
	width    int // padded width: numbers are padded with zeros, and names with spaces
	getValue func(t time.Time) any
}

func newNumericPart(field string, width int) formatPart {
	return formatPart{timeFields[field].unit, width, func(t time.Time) any { return timeFields[field].read(t) }}
}

func newLayoutPart(unit string, width int, layout string) formatPart {
	return formatPart{unit, width, func(t time.Time) any { return t.Format(layout) }}
}

var hour12Part = formatPart{"hour", 2, func(t time.Time) any { return (t.Hour()+11)%12 + 1 }}

var formatParts = map[string]formatPart{
	"YYYY": newNumericPart("year", 4), "IYYY": newNumericPart("isoyear", 4), "Q": newNumericPart("quarter", 1), "MM": newNumericPart("month", 2),
	"IW": newNumericPart("week", 2), "DDD": newNumericPart("doy", 3), "DD": newNumericPart("day", 2), "ID": newNumericPart("isodow", 1),
	"HH24": newNumericPart("hour", 2), "HH12": hour12Part, "HH": hour12Part, "MI": newNumericPart("minute", 2),
	"YY":    {"year", 2, func(t time.Time) any { return t.Year() % 100 }},
	"D":     {"day", 1, func(t time.Time) any { return int(t.Weekday()) + 1 }},
	"SS":    {"second", 2, func(t time.Time) any { return t.Second() }},
	"MONTH": newLayoutPart("month", 9, "January"), "MON": newLayoutPart("month", 3, "Jan"),
	"DAY": newLayoutPart("day", 9, "Monday"), "DY": newLayoutPart("day", 3, "Mon"),
	"AM": newLayoutPart("hour", 2, "PM"), "PM": newLayoutPart("hour", 2, "PM"),
}

// formatToken matches quoted text, a pattern, an unsupported word, or any other character.
var formatToken = regexp.MustCompile(`(?is)"[^"]*"|` +
	`(FM)?(YYYY|IYYY|YY|MONTH|MON|MM|MI|IW|ID|DAY|DY|DDD|DD|D|HH24|HH12|HH|SS|AM|PM|Q)|([a-z]+|["\\])|.`)

func (b *Binder) bindToChar(args []*Expr) (*Expr, error) {
	if !matchesKinds(args, vector.Timestamp, text) {
		return nil, newArgumentTypeError("to_char", args)
	}
	if isNullConstant(args[1]) {
		return NewConstant(Text, Null), nil
	}
	layout, err := getConstantText(args[1], "the format of to_char")
	if err != nil {
		return nil, err
	}
	var parts []func(time.Time) string
	var units []string
	for _, token := range formatToken.FindAllStringSubmatch(layout, -1) {
		input, unpadded, name := token[0], token[1] != "", token[2]
		if token[3] != "" {
			return nil, parser.NewUnsupportedError(fmt.Sprintf("the pattern %q of to_char (put plain text in double quotes)", input))
		}
		if p, ok := formatParts[strings.ToUpper(name)]; ok {
			parts, units = append(parts, p.newFormatter(name, unpadded)), append(units, p.unit)
		} else {
			parts = append(parts, func(time.Time) string { return strings.Trim(input, `"`) })
		}
	}
	return b.bindLocalTimeFunction("to_char", args[0], layout, units, Text, func(t time.Time) Datum {
		var input strings.Builder
		for _, part := range parts {
			input.WriteString(part(t))
		}
		return Datum{Text: input.String()}
	})
}

// newFormatter returns the part's formatter. Names follow the letter case of pattern.
func (p formatPart) newFormatter(pattern string, unpadded bool) func(time.Time) string {
	if unpadded {
		p.width = 0
	}
	return func(t time.Time) string {
		name, isName := p.getValue(t).(string)
		switch {
		case !isName:
			return fmt.Sprintf("%0*d", p.width, p.getValue(t))
		case pattern == strings.ToUpper(pattern):
			name = strings.ToUpper(name)
		case pattern == strings.ToLower(pattern):
			name = strings.ToLower(name)
		}
		return fmt.Sprintf("%-*s", p.width, name)
	}
}

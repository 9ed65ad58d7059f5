package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// digitsByPattern has the regular expression for each pattern of to_date and to_timestamp.
var digitsByPattern = map[string]string{
	"YYYY": `\d{4}`, "MM": `\d\d?`, "DD": `\d\d?`, "HH24": `\d\d?`, "MI": `\d\d?`, "SS": `\d\d?`, "MS": `\d{1,3}`, "US": `\d{1,6}`,
}

// timeFormatTokenRegexp matches quoted text, a pattern, an unsupported word, or any other character.
var timeFormatTokenRegexp = regexp.MustCompile(`(?is)"[^"]*"|(YYYY|MM|DD|HH24|MI|SS|MS|US)|([a-z]+|["\\])|.`)

// bindTimeParsing binds to_date(text, format) and to_timestamp(text, format). The text must follow the format exactly.
func (b *Binder) bindTimeParsing(name string, args []*Expr) (*Expr, error) {
	if name == "to_timestamp" && len(args) == 1 {
		return b.resolveOverload(name, args)
	} else if !matchesKinds(args, text, text) {
		return nil, newArgumentTypeError(name, args)
	}
	args, err := b.coerceArguments(args, text, text)
	if err != nil {
		return nil, err
	}
	result := map[string]vector.Type{"to_date": Date, "to_timestamp": Timestamp}[name]
	if isNullConstant(args[1]) {
		return NewConstant(result, Null), nil
	}
	format, err := getConstantText(args[1], "the format of "+name)
	if err != nil {
		return nil, err
	}
	formatRegexp, err := compileTimeFormat(name, format)
	if err != nil {
		return nil, err
	}
	return b.newOperation(result, newStrictEvaluator(func(e *Expr, a operands) (Datum, error) {
		wall, ok := parseWallClock(formatRegexp, a[0].Text)
		switch {
		case !ok:
			return Null, fmt.Errorf("%s is not a time in the format %s", vector.QuotePrefix([]byte(a[0].Text)), vector.QuotePrefix([]byte(format)))
		case result == Date:
			return Datum{Word: vector.FloorDiv(wall, vector.Day)}, nil
		}
		return newTimestampDatum(vector.ResolveWallClock(wall, e.zone))
	}), args), nil
}

// compileTimeFormat returns a regular expression with a named group for each pattern of format.
func compileTimeFormat(function, format string) (*regexp.Regexp, error) {
	var parts []string
	for _, token := range timeFormatTokenRegexp.FindAllStringSubmatch(format, -1) {
		switch input, pattern := token[0], strings.ToUpper(token[1]); {
		case token[2] != "":
			return nil, parser.NewUnsupportedError(fmt.Sprintf("the pattern %q of %s", input, function))
		case pattern != "" && strings.Contains(strings.Join(parts, ""), "(?P<"+pattern+">"):
			return nil, fmt.Errorf("the format %q of %s has %s twice: MM is the month, and MI the minute", format, function, pattern)
		case pattern != "":
			parts = append(parts, "(?P<"+pattern+">"+digitsByPattern[pattern]+")")
		default:
			parts = append(parts, regexp.QuoteMeta(strings.Trim(input, `"`)))
		}
	}
	return regexp.Compile(`^\s*` + strings.Join(parts, "") + `\s*$`)
}

// parseWallClock returns the wall-clock time in input, as microseconds since 1970-01-01 00:00 local time.
func parseWallClock(formatRegexp *regexp.Regexp, input string) (wall int64, ok bool) {
	groups := formatRegexp.FindStringSubmatch(input)
	if groups == nil {
		return 0, false
	}
	digits := func(pattern, defaultValue string) string {
		if i := formatRegexp.SubexpIndex(pattern); i >= 0 {
			return groups[i]
		}
		return defaultValue
	}
	clock, err := time.Parse("2006 1 2 15 4 5", strings.Join([]string{
		digits("YYYY", "0001"), digits("MM", "1"), digits("DD", "1"), digits("HH24", "0"), digits("MI", "0"), digits("SS", "0"),
	}, " "))
	micros, _ := strconv.ParseInt((cmp.Or(digits("US", ""), digits("MS", "")) + "000000")[:6], 10, 64)
	return clock.UnixMicro() + micros, err == nil && clock.Year() > 0
}

package vector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-strftime"
)

var (
	// A field that is followed by a separator needs no leading zero.
	delimitedField = regexp.MustCompile(`%([dmI])([^%]|$)`)
	// Package time parses a fraction of any length after the seconds without a layout element.
	fractionField = regexp.MustCompile(`[.,]%[fLN]`)
	directive     = regexp.MustCompile(`%[-:]?[EO]?(.)`)
	literalUTC    = regexp.MustCompile(`(Z|UTC|GMT)\W*$|\b(UTC|GMT)\b`)

	// compositeDirectives has the expansion of each composite directive.
	compositeDirectives = map[string]string{
		"F": "Ymd", "D": "mdy", "x": "mdy", "v": "ebY", "T": "HMS", "X": "HMS", "R": "HM", "r": "IMSp", "c": "beHMSY", "+": "beHMSZY",
	}
	// timeFields has the directives that read each field, from the largest field to the smallest.
	timeFields = []struct{ name, directives string }{
		{"year", "Yy"}, {"month", "mbBhj"}, {"day", "dej"}, {"hour", "HI"}, {"minute", "M"}, {"second", "S"},
	}
)

// translateFormat converts a strptime format to time.Parse layouts.
func translateFormat(format string) ([]string, error) {
	format = delimitedField.ReplaceAllString(fractionField.ReplaceAllString(replaceUnicodeSpaces(format), ""), "%-$1$2")
	layout, err := strftime.Layout(format)
	if err != nil {
		return nil, err
	}
	list := []string{layout}
	if before, after, zoned := strings.Cut(strings.Replace(layout, "-07:00", "-0700", 1), "-0700"); zoned {
		list = []string{before + "Z07:00" + after, before + "Z0700" + after, before + "Z07" + after}
	}
	for _, layout := range list { // accept AM and PM in either case, as strptime does
		if other := strings.NewReplacer("PM", "pm", "pm", "PM").Replace(layout); other != layout {
			list = append(list, other)
		}
	}
	return list, nil
}

// listDirectives returns the letters of a format's directives, in order, with abbreviations expanded.
func listDirectives(format string) (letters string) {
	for _, match := range directive.FindAllStringSubmatch(format, -1) {
		if expanded, ok := compositeDirectives[match[1]]; ok {
			letters += expanded
		} else {
			letters += match[1]
		}
	}
	return letters
}

// CheckFormat returns an error if a Parser's Format is unsupported, or would misread times.
func CheckFormat(format string) error {
	_, err := translateFormat(format)
	if err == nil {
		err = checkDirectives(listDirectives(format))
	}
	if err != nil {
		return fmt.Errorf("invalid format %q: %w", format, err)
	}
	return nil
}

func checkDirectives(letters string) error {
	const hint = "%m is the month, %d the day, %H the hour, %M the minute and %S the second"
	if !strings.ContainsAny(letters, timeFields[0].directives) {
		return errors.New(`it has no year: write it as for strptime, such as "%d/%m/%Y %H:%M:%S"`)
	}
	if i := strings.IndexByte(letters, 'M'); i == 0 || i > 0 && !strings.ContainsAny(letters[i-1:i], "HI") {
		return fmt.Errorf("%%M does not follow the hour: %s", hint)
	}
	previousCount := 1
	for i, field := range timeFields {
		count := len(slices.DeleteFunc([]rune(letters), func(letter rune) bool { return !strings.ContainsRune(field.directives, letter) }))
		switch {
		case count > 1:
			return fmt.Errorf("it has the %s twice: %s", field.name, hint)
		case count > previousCount:
			return fmt.Errorf("it has the %s but no %s: %s", field.name, timeFields[i-1].name, hint)
		}
		previousCount = count
	}
	if strings.Contains(letters, "I") && !strings.ContainsAny(letters, "pP") {
		return errors.New("%I is the hour from 1 to 12, which needs %p for AM or PM: add that, or use %H for the hour from 0 to 23")
	}
	return nil
}

// HasLiteralUTC reports whether a format has Z, UTC or GMT as plain text and no directive for the
// zone. Such a format reads a UTC time as if it were in the Parser's Zone.
func HasLiteralUTC(format string) bool {
	return !strings.ContainsAny(listDirectives(format), "zZ") && literalUTC.MatchString(directive.ReplaceAllString(format, " "))
}

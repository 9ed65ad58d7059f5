package vector

import (
	"bytes"
	"strings"
	"unicode"
)

// replaceUnicodeSpaces replaces non-ASCII spaces with U+0020, such as U+00A0, and the U+202F that ICU writes before AM and PM.
func replaceUnicodeSpaces(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, text)
}

// appendNormalizedTime appends text in the form that defaultLayouts expects: in upper case, with one space
// between words, and with no weekday, "at", comma after a word, or zone name in parentheses after an offset.
func appendNormalizedTime(dst, text []byte) []byte {
	if before, _, found := bytes.Cut(text, []byte(" (")); found && text[len(text)-1] == ')' && bytes.Contains(before, []byte(" GMT")) {
		text = before
	}
	for word := range bytes.FieldsSeq(text) {
		start := len(dst)
		for _, c := range word {
			if 'a' <= c && c <= 'z' {
				c -= 'a' - 'A'
			}
			dst = append(dst, c)
		}
		if last := dst[len(dst)-1]; last == ',' || last == '.' && dst[start] >= 'A' {
			dst = dst[:len(dst)-1]
		}
		switch string(dst[start:]) {
		case "", "AT", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN",
			"MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY":
			dst = dst[:start]
			continue
		case "A.M", "P.M":
			dst = append(dst[:start+1], 'M')
		case "SEPT":
			dst = dst[:start+len("SEP")]
		}
		dst = append(dst, ' ')
	}
	return bytes.TrimSuffix(dst, []byte(" "))
}

package decode

import (
	"bytes"
	"iter"
)

// nonFiniteTokens are not JSON, but Python's json module and Gson write them for floats.
var nonFiniteTokens = [...]string{"NaN", "Infinity", "-Infinity"}

// matchNonFinite returns the length of the token that text starts with, or 0.
func matchNonFinite(text []byte) int {
	for _, token := range nonFiniteTokens {
		if len(text) >= len(token) && string(text[:len(token)]) == token {
			return len(token)
		}
	}
	return 0
}

// findNonFinite yields the start and end offsets of each token in a value position.
func findNonFinite(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(text); i++ {
			switch text[i] {
			case '"':
				for i++; i < len(text) && text[i] != '"'; i++ {
					if text[i] == '\\' {
						i++
					}
				}
			case ':', ',', '[':
				rest := bytes.TrimLeft(text[i+1:], whitespace)
				start, length := len(text)-len(rest), matchNonFinite(rest)
				if length > 0 && !yield(start, start+length) {
					return
				}
			}
		}
	}
}

// quoteNonFinite returns a copy of text with each token as a string, or nil if it has none.
func quoteNonFinite(text []byte) (quoted []byte) {
	copied := 0
	for start, end := range findNonFinite(text) {
		quoted = append(append(quoted, text[copied:start]...), '"')
		quoted, copied = append(append(quoted, text[start:end]...), '"'), end
	}
	if quoted == nil {
		return nil
	}
	return append(quoted, text[copied:]...)
}

// MaskNonFinite returns a copy of text with a string of the same length in place of each NaN and
// Infinity, so that a strict parser finds where its values end.
func MaskNonFinite(text []byte) []byte {
	masked := bytes.Clone(text)
	for start, end := range findNonFinite(text) {
		masked[start], masked[end-1] = '"', '"'
	}
	return masked
}

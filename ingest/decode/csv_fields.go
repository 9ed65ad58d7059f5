package decode

import (
	"bytes"
	"errors"
)

var (
	errUnclosedQuote  = errors.New(`a field starts with a quote that has no closing quote: if it is part of the value, quote the field and write it as ""`)
	errTextAfterQuote = errors.New(`text follows a closing quote: write a quote inside quotes as ""`)
)

// FieldScanner iterates over the fields of an RFC 4180 row, with two extensions: spaces around a field are
// ignored, and a quote that does not start a field is an ordinary character. Unlike package encoding/csv it
// does not allocate, and distinguishes an empty field from an empty string.
type FieldScanner struct {
	Text   []byte // without the enclosing quotes; inner quotes are still doubled
	Quoted bool
	Err    error

	hasEscapedQuotes bool
	rest             []byte
	separator        byte
	done             bool
}

// NewFieldScanner returns a scanner that is positioned before the first field of row.
func NewFieldScanner(row []byte, separator byte) *FieldScanner {
	return &FieldScanner{rest: trimLineEnd(row), separator: separator}
}

// Next moves to the next field. It reports false after the last, or when Err is set.
func (f *FieldScanner) Next() bool {
	if f.done {
		return false
	}
	text := trimLeadingSpaces(f.rest)
	if f.Quoted, f.hasEscapedQuotes = len(text) > 0 && text[0] == '"', false; f.Quoted {
		return f.readQuotedField(text)
	}
	end := bytes.IndexByte(text, f.separator)
	if f.done = end < 0; f.done {
		end = len(text)
	} else {
		f.rest = text[end+1:]
	}
	f.Text = trimTrailingSpaces(text[:end])
	return true
}

func (f *FieldScanner) readQuotedField(text []byte) bool {
	end, escaped := findQuoteEnd(text, 0)
	if end < 0 {
		f.Err, f.done = errUnclosedQuote, true
		return false
	}
	f.Text, f.hasEscapedQuotes = text[1:end-1], escaped
	switch rest := trimLeadingSpaces(text[end:]); {
	case len(rest) == 0:
		f.done = true
	case rest[0] == f.separator:
		f.rest = rest[1:]
	default:
		f.Err, f.done = errTextAfterQuote, true
	}
	return f.Err == nil
}

// AppendText appends the field's value to dst.
func (f *FieldScanner) AppendText(dst []byte) []byte {
	for i := 0; i < len(f.Text); i++ {
		if dst = append(dst, f.Text[i]); f.hasEscapedQuotes && f.Text[i] == '"' {
			i++
		}
	}
	return dst
}

// findQuoteEnd returns the position after the quote that closes the one at start, or -1.
func findQuoteEnd(text []byte, start int) (end int, escaped bool) {
	for end = start + 1; ; end, escaped = end+1, true {
		i := bytes.IndexByte(text[end:], '"')
		if i < 0 {
			return -1, false
		}
		if end += i + 1; end == len(text) || text[end] != '"' {
			return end, escaped
		}
	}
}

func trimLeadingSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

func trimTrailingSpaces(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}

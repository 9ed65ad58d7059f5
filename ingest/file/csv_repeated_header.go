package file

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"streamcube/ingest/decode"
)

var (
	errDifferentHeader = errors.New("the row is a header whose fields differ from the first header's: load the files that were concatenated separately")
	errHeaderAndTitle  = errors.New("the header is repeated, and the file has title rows, which would be read as data if they are repeated too: " +
		"delete the titles, or load the files that were concatenated separately")
	errHeaderOrValue = errors.New("the row equals the header: delete it, or if it is a value, quote only one of the two")
)

type rowClass int

const (
	dataRow rowClass = iota
	repeatedHeader
	ambiguousHeader
	differentHeader
)

// headerMatcher recognizes the headers that concatenating files leaves among the rows.
type headerMatcher struct {
	dialect *decode.CSVLayout
	text    []byte // of the header, from its first name on
	// ambiguityError, if not nil, is why a repeated header is rejected instead of skipped.
	ambiguityError error
	// nameLengths has, for the first byte of each name in either case, the bit of its length modulo 64.
	nameLengths [256]uint64
}

func newHeaderMatcher(dialect *decode.CSVLayout, titleRowCount int) *headerMatcher {
	m := &headerMatcher{dialect: dialect, text: bytes.TrimLeft(dialect.Header.Text, `" `)}
	for _, name := range dialect.Header.Names {
		first, _ := utf8.DecodeRuneInString(name)
		for _, variant := range []string{name, string(unicode.ToLower(first)), string(unicode.ToUpper(first))} {
			if name != "" {
				m.nameLengths[variant[0]] |= 1 << (len(name) % 64)
			}
		}
	}
	if len(dialect.Header.Names) == 1 {
		m.ambiguityError = errHeaderOrValue
	} else if titleRowCount > 0 {
		m.ambiguityError = errHeaderAndTitle
	}
	return m
}

// mayMatch is a cheap test of whether the first non-empty field of a row can be one of the header's names.
func (m *headerMatcher) mayMatch(row []byte) bool {
	separator := m.dialect.Separator
	for len(row) > 1 && (row[0] == '"' || row[0] == ' ' || row[0] == separator) {
		row = row[1:]
	}
	lengths := m.nameLengths[row[0]]
	if lengths == 0 {
		return false
	}
	if bytes.HasPrefix(row, m.text) { // the name may contain the separator
		return true
	}
	end := bytes.IndexByte(row, separator)
	if end < 0 {
		end = len(row)
	}
	for end > 0 && (row[end-1] <= ' ' || row[end-1] == '"') {
		end--
	}
	return lengths&(1<<(end%64)) != 0 && slices.ContainsFunc(m.dialect.Header.Names, func(name string) bool {
		return len(name) == end && strings.EqualFold(name, string(row[:end]))
	})
}

func (m *headerMatcher) classifyRow(row []byte) rowClass {
	first, other := m.dialect.Header, decode.ParseCSVHeader(row, m.dialect.Separator)
	switch {
	case len(first.Names) == 1 && !bytes.Equal(first.Text, other.Text):
		return dataRow
	case !slices.EqualFunc(first.Names, other.Names, strings.EqualFold):
		sharedCount := 0
		for _, name := range first.Names {
			if name != "" && decode.FindName(other.Names, name) >= 0 {
				sharedCount++
			}
		}
		if _, missingCount := other.CountColumns(m.dialect.Cube); missingCount == 0 && sharedCount > 1 {
			return differentHeader
		}
		return dataRow
	case m.ambiguityError != nil:
		return ambiguousHeader
	}
	return repeatedHeader
}

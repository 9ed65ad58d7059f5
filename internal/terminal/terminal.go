// Package terminal writes tables and progress bars, and escapes control characters in untrusted text.
package terminal

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// EscapeText replaces control characters and invalid UTF-8 bytes with Go escape sequences.
func EscapeText(text string) string {
	if isPrintableASCII(text) || utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if isControl(r) || r == utf8.RuneError && size == 1 {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		escaped.WriteString(character)
		text = text[size:]
	}
	return escaped.String()
}

// EscapeLines is like EscapeText, but preserves line breaks.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = EscapeText(line)
	}
	return strings.Join(lines, "\n")
}

// isPrintableASCII reports whether text is printable ASCII, whose display width equals its length.
func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Column is the name and alignment of a table column.
type Column struct {
	Name       string
	AlignRight bool // for numbers
}

// NewLeftColumn and NewRightColumn return a column with that alignment.
func NewLeftColumn(name string) Column  { return Column{Name: name} }
func NewRightColumn(name string) Column { return Column{Name: name, AlignRight: true} }

// WriteTable writes a header, a separator line and rows. It escapes every cell.
func WriteTable(w io.Writer, columns []Column, rows [][]string) error {
	heading, separator := make([]string, len(columns)), make([]string, len(columns))
	widths := make([]int, len(columns))
	for i, column := range columns {
		widths[i] = measureWidth(column.Name)
		for _, row := range rows {
			widths[i] = max(widths[i], measureWidth(row[i]))
		}
		heading[i], separator[i] = column.Name, strings.Repeat("-", widths[i])
	}
	out := bufio.NewWriter(w)
	for _, row := range append([][]string{heading, separator}, rows...) {
		if _, err := out.WriteString(formatRow(columns, widths, row)); err != nil {
			return err
		}
	}
	return out.Flush()
}

func formatRow(columns []Column, widths []int, row []string) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		padding := strings.Repeat(" ", widths[i]-measureWidth(row[i]))
		if column.AlignRight {
			cells[i] = padding + EscapeText(row[i])
		} else {
			cells[i] = EscapeText(row[i]) + padding
		}
	}
	return strings.TrimRight(strings.Join(cells, "  "), " ") + "\n"
}

func measureWidth(cell string) int {
	if isPrintableASCII(cell) {
		return len(cell)
	}
	return uniseg.StringWidth(EscapeText(cell))
}

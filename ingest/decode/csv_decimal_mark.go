package decode

import (
	"bytes"
	"cmp"
	"iter"
	"regexp"

	"streamcube/internal/vector"
)

// A field's decimal mark is '.', ',', 0 if it is unknown, or one of these. Rejects store them.
const (
	// mixedMarks means that the field has unambiguous numbers with each mark.
	mixedMarks byte = 'm'
	// assumedPoint means that no number determines the mark, and the field has numbers such as 1.234 that default
	// to a point.
	assumedPoint byte = 'a'
)

var isAmbiguousWithPoint = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.\d{3}$`).Match

// DetectDecimalMark sets DecimalMark to the mark that the numeric columns in rows determine, or to 0 if they
// determine none or both. It also detects the mark of each field, including the unread ones, which a replay
// may read.
func (c *CSVLayout) DetectDecimalMark(rows iter.Seq[[]byte]) {
	marks, hasAmbiguousNumber := make([]byte, len(c.ColumnsByField)), make([]bool, len(c.ColumnsByField))
	var fileMark byte
	for row := range rows {
		fields := NewFieldScanner(row, c.Separator)
		for i := 0; i < len(c.ColumnsByField) && fields.Next(); i++ {
			if !bytes.ContainsAny(fields.Text, ".,") {
				continue
			}
			marks[i] = mergeMarks(marks[i], detectUnambiguousMark(fields.Text))
			for _, column := range c.ColumnsByField[i] {
				mark := c.inferDecimalMark(fields.Text, c.Cube.Columns[column].Type)
				marks[i], fileMark = mergeMarks(marks[i], mark), mergeMarks(fileMark, mark)
			}
			hasAmbiguousNumber[i] = hasAmbiguousNumber[i] || marks[i] == 0 && isAmbiguousWithPoint(fields.Text)
		}
	}
	if c.DecimalMark, c.fieldMarks = fileMark, nil; fileMark == mixedMarks {
		c.DecimalMark = 0
	}
	for i, mark := range marks {
		if mark == 0 && c.DecimalMark == 0 && hasAmbiguousNumber[i] && c.defaultsToPoint(vector.Type{Kind: vector.Decimal}) {
			mark = assumedPoint
		}
		if mark != 0 && mark != c.DecimalMark {
			c.fieldMarks = append(append(c.fieldMarks, make([]byte, i-len(c.fieldMarks))...), mark)
		}
	}
}

func mergeMarks(a, b byte) byte {
	if a != 0 && b != 0 && a != b {
		return mixedMarks
	}
	return cmp.Or(a, b)
}

// getDecimalMark returns the mark of the field at index.
func (c *CSVLayout) getDecimalMark(index int) byte {
	if index < len(c.fieldMarks) && c.fieldMarks[index] != 0 {
		return c.fieldMarks[index]
	}
	return c.DecimalMark
}

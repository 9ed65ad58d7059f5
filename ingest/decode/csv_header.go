package decode

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"streamcube/cube"
)

// CSVHeader is a row of a delimited text, read as the names of its fields.
type CSVHeader struct {
	Text      []byte // without its line end
	Separator byte
	Names     []string // without the empty ones at the end
	// QuotesAll is set if every name is in quotes. Such a writer also quotes NULL, as "".
	QuotesAll bool
}

// ParseCSVHeader splits a row into names. The result does not refer to row.
func ParseCSVHeader(row []byte, separator byte) CSVHeader {
	h := CSVHeader{Text: bytes.Clone(trimLineEnd(row)), Separator: separator, QuotesAll: true}
	for fields := NewFieldScanner(row, separator); fields.Next(); {
		h.Names, h.QuotesAll = append(h.Names, strings.TrimSpace(string(fields.AppendText(nil)))), h.QuotesAll && fields.Quoted
	}
	for len(h.Names) > 0 && h.Names[len(h.Names)-1] == "" {
		h.Names = h.Names[:len(h.Names)-1]
	}
	return h
}

// FindColumn returns the index of a column's field, or -1.
func (h CSVHeader) FindColumn(column cube.Column) int {
	return FindName(h.Names, strings.Join(column.Path, "."))
}

// CountColumns returns how many of a cube's columns the header names, and how many required ones it lacks.
func (h CSVHeader) CountColumns(c *cube.Cube) (found, missing int) {
	for _, column := range c.Columns {
		if h.FindColumn(column) >= 0 {
			found++
		} else if !column.Optional {
			missing++
		}
	}
	return found, missing
}

// NewLayout maps the header's fields to the columns of c. An optional column that the header lacks is NULL.
func (h CSVHeader) NewLayout(c *cube.Cube) (*CSVLayout, error) {
	layout := &CSVLayout{Cube: c, Separator: h.Separator, Header: h, ColumnsByField: make([][]int, len(h.Names))}
	for i, column := range c.Columns {
		switch field := h.FindColumn(column); {
		case field < 0 && column.Optional:
			layout.absentColumns = append(layout.absentColumns, i)
		case field < 0:
			return nil, NewMissingColumnError("header", column, h.Names)
		case slices.Contains(h.Names[field+1:], h.Names[field]):
			return nil, fmt.Errorf("its header has %q twice: rename one of the two fields", h.Names[field])
		default:
			layout.ColumnsByField[field] = append(layout.ColumnsByField[field], i)
		}
	}
	return layout, nil
}

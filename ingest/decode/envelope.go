package decode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// envelopeDecoder fills the columns that come from a record's envelope, in each of its events.
type envelopeDecoder struct {
	columns     []envelopeColumn
	hasEnvelope bool // false for a record from a file, whose own fields supply those columns
}

type envelopeColumn struct {
	cube.Column
	index  int
	setter *Setter
	value  scalar.Cell
}

// newEnvelopeDecoder returns nil for a cube with no such columns.
func newEnvelopeDecoder(c *cube.Cube) *envelopeDecoder {
	var columns []envelopeColumn
	for i, column := range c.Columns {
		if column.From != "" {
			columns = append(columns, envelopeColumn{Column: column, index: i, setter: NewSetter(c, i)})
		}
	}
	if columns == nil {
		return nil
	}
	return &envelopeDecoder{columns: columns}
}

func (s *envelopeDecoder) readEnvelope(e *Envelope, timestamp time.Time) error {
	s.hasEnvelope = true
	for i := range s.columns {
		if err := s.columns[i].readValue(e, timestamp); err != nil {
			return fmt.Errorf("column %s: %w", s.columns[i].Name, err)
		}
	}
	return nil
}

func (s *envelopeDecoder) clearEnvelope() { s.hasEnvelope = false }

func (s *envelopeDecoder) fillCells(cells []scalar.Cell) {
	if s == nil || !s.hasEnvelope {
		return
	}
	for i := range s.columns {
		from, to := &s.columns[i].value, &cells[s.columns[i].index]
		to.Text, to.Word, to.Form = from.Text, from.Word, from.Form
	}
}

func (s *envelopeColumn) readValue(e *Envelope, timestamp time.Time) error {
	s.value.Form = scalar.Null
	text := e.Key
	if name, isHeader := strings.CutPrefix(s.From, cube.FromHeader); isHeader {
		text = findLastHeader(e.Headers, name)
	}
	switch {
	case s.From == cube.FromTimestamp && timestamp.Unix() >= 0: // Kafka has -1 for none
		s.setter.SetTimestamp(&s.value, timestamp.UnixMilli(), time.Millisecond, false)
	case s.From == cube.FromTimestamp, text == nil:
	case len(text) > 0 && text[0] == 0: // such as a big-endian number or Avro, which may be valid UTF-8
		return fmt.Errorf("the %s is binary, and only text is read", s.From)
	default:
		s.value.SetText(slices.Clip(text))
	}
	return nil
}

// findLastHeader returns the value of the last header with name. It prefers an exact match to a case-insensitive one.
func findLastHeader(headers []Header, name string) (text []byte) {
	for _, header := range slices.Backward(headers) {
		if header.Key == name {
			return header.Value
		} else if text == nil && strings.EqualFold(header.Key, name) {
			text = header.Value
		}
	}
	return text
}

package decode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// WirePrefixBytes is the length of the prefix in Confluent's wire format: a zero byte and the schema ID.
const WirePrefixBytes = 5

// HasWirePrefix reports whether a message may be in Confluent's wire format.
func HasWirePrefix(message []byte) bool { return len(message) >= WirePrefixBytes && message[0] == 0 }

// Envelope is the key, headers and schema of a Kafka record.
type Envelope struct {
	Key     []byte
	Headers []Header
	Schema  *Schema // nil unless the cube's format has schemas
}

// Header is a header of a Kafka record.
type Header = kgo.RecordHeader

// Schema reads a cube's columns from the messages of one writer schema. It is safe for concurrent use.
type Schema struct {
	// PrefixLength is the number of bytes before a message's data.
	PrefixLength int
	// IsFromFile is set for the schema that a cube file names, whose messages have no prefix.
	IsFromFile bool
	// MissingColumnErr, if set, names a required column that the schema does not have, and that is therefore NULL.
	MissingColumnErr error
	// Fields lists the schema's first MaxListedFields fields.
	Fields []Field

	fillCells func(data []byte, cells []scalar.Cell) error
}

// MaxListedFields limits Schema.Fields, since a recursive type has infinitely many.
const MaxListedFields = 1000

// NewRejectingSchema returns a schema that rejects every message with cause.
func NewRejectingSchema(cause error) *Schema {
	return &Schema{fillCells: func([]byte, []scalar.Cell) error { return cause }}
}

// FillCells sets cells from message, which includes the prefix.
func (s *Schema) FillCells(message []byte, cells []scalar.Cell) error {
	err := s.fillCells(message[s.PrefixLength:], cells)
	if err != nil && s.IsFromFile && HasWirePrefix(message) {
		return fmt.Errorf("%w: if the message starts with a schema id, remove `schema` and give --schema-registry", err)
	}
	return err
}

// checkRequiredColumns returns the error for the first required column of a message's value that was not found.
func checkRequiredColumns(c *cube.Cube, found map[int]bool, names []string) error {
	for i, column := range c.Columns {
		if !found[i] && column.From == "" && !column.Optional {
			return NewMissingColumnError("schema", column, names)
		}
	}
	return nil
}

// DecodeMessage is DecodeRecord for a Kafka record. If e is nil, the record is from a file.
func (d *Decoder) DecodeMessage(record []byte, timestamp time.Time, e *Envelope) (EventCounts, error) {
	if e != nil && (e.Schema != nil || d.envelope != nil || HasWirePrefix(record) || len(record) > largeRecordBytes) {
		return d.decodeWithEnvelope(record, timestamp, e)
	}
	return d.DecodeRecord(record, timestamp)
}

// largeRecordBytes is the size above which a record is released after decoding. Otherwise the decoder of each
// core would retain its last record.
const largeRecordBytes = 1 << 20

// releaseRecordMemory clears all references to the last record, so that it can be garbage collected.
func (d *Decoder) releaseRecordMemory() {
	clear(d.event.row)
	d.resetReaders()
}

func (d *Decoder) decodeWithEnvelope(record []byte, timestamp time.Time, e *Envelope) (EventCounts, error) {
	if len(record) > largeRecordBytes {
		defer d.releaseRecordMemory()
	}
	if d.envelope != nil {
		defer d.envelope.clearEnvelope()
		if err := d.envelope.readEnvelope(e, timestamp); err != nil {
			return EventCounts{}, err
		}
	}
	switch record = slices.Clip(record); {
	case len(record) > MaxRecordBytes:
		return EventCounts{}, ErrRecordTooLong
	case e.Schema != nil:
		if err := e.Schema.FillCells(record, d.event.cells); err != nil {
			return EventCounts{}, err
		}
		return d.processEvent(timestamp)
	case d.csv != nil || !HasWirePrefix(record):
		return d.DecodeRecord(record, timestamp)
	}
	// JSON Schema's messages are plain JSON after the prefix, and need no registry.
	if !strings.ContainsAny(string(record[WirePrefixBytes:min(WirePrefixBytes+1, len(record))]), "{["+whitespace) {
		return EventCounts{}, errors.New("the message starts with a schema id, and is not JSON: set the cube's format to avro or protobuf")
	}
	return d.DecodeRecord(record[WirePrefixBytes:], timestamp)
}

// newMessageCSV returns the layout of a message's row, which has no fields for the envelope's columns.
func newMessageCSV(c *cube.Cube, separator byte) *CSVLayout {
	layout := NewCSVLayout(c, separator)
	if !c.HasFieldNumbers() {
		layout.ColumnsByField = slices.DeleteFunc(layout.ColumnsByField, func(columns []int) bool { return c.Columns[columns[0]].From != "" })
	}
	return layout
}

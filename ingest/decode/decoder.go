// Package decode parses JSON, CSV, Avro and Protobuf records into a flat table, with no allocation per event.
package decode

import (
	"fmt"
	"math"
	"slices"
	"time"

	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/ingest/scalar"
	"streamcube/ingest/transform"
)

// A record that exceeds one of these limits is rejected. The JSON library limits nesting to 10,000 levels.
const (
	MaxRecordBytes = 16 << 20
	// MaxEventsInRecord limits how far one record can take a batch over its maximum size.
	MaxEventsInRecord = 100_000
)

// Decoder appends events to the current split of a flat table. A rejected record does not change the split. It
// is not safe for concurrent use.
type Decoder struct {
	// Cutoff is the event time, in microseconds, before which events are dropped as expired.
	Cutoff int64

	split
	statistics Statistics
	event      *event
	json       *jsonReader
	csv        *CSVRow // nil unless the cube's messages are delimited text

	partitions partitionFiller

	envelope   *envelopeDecoder   // nil unless a column is from a message's envelope
	shortTexts []scalar.ShortText // scratch buffer of DecodeColumns
}

// EventCounts counts the events of a record by outcome.
type EventCounts struct{ Kept, Filtered, Unmatched, Expired int64 }

// Row is a record that a file reader has already parsed, or has failed to parse.
type Row interface {
	// FillCells sets the cell of each of the cube's columns, or returns the cause of the reject.
	FillCells(cells []scalar.Cell) error
	// EncodeOriginal returns a copy of the row for its reject, in the form that DecodeOriginal accepts.
	EncodeOriginal() (format string, record []byte)
}

// New returns a decoder of a cube's records.
func New(c *cube.Cube) *Decoder {
	d := &Decoder{Cutoff: math.MinInt64, split: newSplit(c), statistics: newStatistics(c), event: newEvent(c)}
	d.resetReaders()
	return d
}

// GetCube returns the cube whose records it decodes.
func (d *Decoder) GetCube() *cube.Cube { return d.cube }

// SetLookupTables sets the snapshots of the cube's lookups, in their order, for subsequent records.
func (d *Decoder) SetLookupTables(tables []*lookup.Table) { d.event.plan.Tables = tables }

func (d *Decoder) resetReaders() {
	d.json, d.envelope = newJSONReader(d.cube, d.event.cells), newEnvelopeDecoder(d.cube)
	if separator := d.cube.GetSeparator(); separator != 0 {
		d.csv = &CSVRow{CSVLayout: newMessageCSV(d.cube, separator)}
	}
}

// DecodeRecord adds all events of record, or none if one is invalid. A Kafka message is in the cube's format,
// and its timestamp is the event time unless the cube has a time column. A record from a file has the zero
// timestamp, and is JSON.
func (d *Decoder) DecodeRecord(record []byte, timestamp time.Time) (EventCounts, error) {
	switch record = slices.Clip(record); {
	case len(record) > MaxRecordBytes:
		return EventCounts{}, ErrRecordTooLong
	case d.csv == nil || timestamp.IsZero():
		return d.decodeJSON(record, timestamp)
	}
	if err := d.csv.fillFromMessage(record, d.event.cells); err != nil {
		return EventCounts{}, err
	}
	return d.processEvent(timestamp)
}

// decodeJSON accepts an object, an array of objects, or a sequence of either.
func (d *Decoder) decodeJSON(record []byte, fallbackTime time.Time) (EventCounts, error) {
	if d.json.readWithCachedLayout(record) {
		return d.processEvent(fallbackTime)
	}
	objects, err := d.json.splitObjects(record)
	if err != nil {
		return EventCounts{}, err
	}
	if len(objects) > 1 {
		if err := d.validateObjects(objects, fallbackTime); err != nil {
			return EventCounts{}, err
		}
	}
	var total EventCounts
	for _, object := range objects {
		d.json.readObject(object)
		events, err := d.processEvent(fallbackTime)
		if err != nil {
			return EventCounts{}, err // only for a single object: several were validated above
		}
		total = EventCounts{total.Kept + events.Kept, total.Filtered + events.Filtered, total.Unmatched + events.Unmatched, total.Expired + events.Expired}
	}
	return total, nil
}

func (d *Decoder) validateObjects(objects [][]byte, fallbackTime time.Time) error {
	for i, object := range objects {
		d.json.readObject(object)
		d.envelope.fillCells(d.event.cells)
		d.partitions.fillCells(d.event.cells)
		if err := d.event.convertAndTransform(fallbackTime); err != nil {
			return fmt.Errorf("event %d of %d: %w", i+1, len(objects), err)
		}
	}
	return nil
}

// DecodeRow adds the event of a row.
func (d *Decoder) DecodeRow(row Row) (EventCounts, error) {
	if err := row.FillCells(d.event.cells); err != nil {
		return EventCounts{}, err
	}
	return d.processEvent(time.Time{})
}

func (d *Decoder) processEvent(fallbackTime time.Time) (EventCounts, error) {
	d.envelope.fillCells(d.event.cells)
	d.partitions.fillCells(d.event.cells)
	if err := d.event.convertAndTransform(fallbackTime); err != nil {
		return EventCounts{}, err
	}
	switch d.statistics.addEvent(d.event); {
	case d.event.outcome == transform.Unmatched:
		return EventCounts{Unmatched: 1}, nil
	case d.event.outcome == transform.Filtered:
		return EventCounts{Filtered: 1}, nil
	case d.event.time < d.Cutoff:
		return EventCounts{Expired: 1}, nil
	}
	d.statistics.LatestTime = max(d.statistics.LatestTime, d.event.time)
	d.appendEvent(d.event)
	return EventCounts{Kept: 1}, nil
}

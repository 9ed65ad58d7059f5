package decode

import (
	"errors"
	"fmt"
	"mime"
	"time"

	"streamcube/segment/reject"
)

// The formats that Row.EncodeOriginal returns. They are stored with rejects, so they must not change.
// The last two are followed by parameters, as a media type is: `csv; decimal=comma; separator=semicolon`.
const (
	// FormatJSON is a JSON record.
	FormatJSON = reject.FormatMessage
	// FormatOversized is the start of a record of more than MaxRecordBytes. It is always rejected again.
	FormatOversized = reject.FormatOverlong
	// FormatRow is every field of a Parquet, Avro or Arrow row, as written by RowEncoder.
	FormatRow = "row"
	// FormatPartialRow is FormatRow with some fields omitted.
	FormatPartialRow = "partial-row"
	// FormatCSV is a file's header, a line feed and a row. With the parameter `fields`, the number
	// of fields in the file's rows, there is no header.
	FormatCSV = "csv"
	// FormatNonData is a row that is always rejected again, with the parameter `cause`.
	FormatNonData = "non-data"
)

// DecodeOriginal adds the events of a record that Row.EncodeOriginal returned, using the decoder's cube.
// A Kafka message that was stored whole needs its timestamp and envelope: use DecodeMessage for it.
func (d *Decoder) DecodeOriginal(format string, record []byte) (EventCounts, error) {
	switch name, parameters, _ := mime.ParseMediaType(format); { // name is "" after an error
	case format == FormatJSON:
		return d.DecodeRecord(record, time.Time{})
	case name == FormatOversized:
		return EventCounts{}, ErrRecordTooLong
	case name == FormatRow, name == FormatPartialRow:
		return d.DecodeRow(storedRow{d.getFileCube(), format, record})
	case name == FormatNonData:
		return EventCounts{}, errors.New(parameters["cause"])
	case name == FormatCSV:
		row, err := d.parseOriginalCSV(parameters, record)
		if err != nil {
			return EventCounts{}, err
		}
		return d.DecodeRow(row)
	}
	return EventCounts{}, fmt.Errorf("the record has the unknown format %q: replay it with the version that stored it", format)
}

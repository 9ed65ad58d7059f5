package decode

import (
	"bytes"
	"fmt"

	"streamcube/ingest/scalar"
)

// maxTruncatedBytes is the length to which the reject of an oversized record is truncated.
const maxTruncatedBytes = 64 << 10

// ErrRecordTooLong rejects a record of more than MaxRecordBytes.
var ErrRecordTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecordBytes>>20)

// OversizedRecord is a Row for a record of more than MaxRecordBytes. A replay could never accept it, so its
// reject is truncated: the full record would be copied three times before it is stored.
type OversizedRecord []byte

// FillCells implements Row.
func (OversizedRecord) FillCells([]scalar.Cell) error { return ErrRecordTooLong }

// EncodeOriginal implements Row.
func (o OversizedRecord) EncodeOriginal() (format string, record []byte) {
	return FormatOversized, bytes.Clone(o[:min(len(o), maxTruncatedBytes)])
}

// Package scalar defines Cell, the value of one column in the event that is being decoded and transformed.
package scalar

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"
	"uuid"

	"streamcube/internal/vector"
)

// MaxValueBytes limits the text of a column, which dictionaries and statistics store in full.
const MaxValueBytes = 64 << 10

// ErrValueTooLong rejects a value of more than MaxValueBytes.
var ErrValueTooLong = fmt.Errorf("the value is longer than the limit of %d KiB", MaxValueBytes>>10)

// Cell is a column's value in one event. The zero Cell is NULL.
type Cell struct {
	Text []byte // borrowed until the next record; all of its capacity may be read
	Word int64
	Form Form
	// Rounded reports whether converting this value to the column's decimal scale dropped non-zero digits.
	Rounded bool

	// Short is the packed form of Text. It is set once the value of a string column has been validated.
	Short ShortText
	// Buffer is reusable memory for text that is not a slice of the record. See SetOwnedText.
	Buffer []byte
}

// Form identifies the representation of a cell's value.
type Form uint8

// The forms of a cell.
const (
	Null    Form = iota
	Text         // not yet converted, unless the column is a string
	Word         // a value of the column's own type
	Nested       // an object or a list, which no column type supports
	Invalid      // a typed value that no column type supports; Text is the cause
)

// SetWord sets a value of the column's own type.
func (c *Cell) SetWord(word int64) { c.Word, c.Form = word, Word }

// SetText sets text, which the cell borrows.
func (c *Cell) SetText(text []byte) { c.Text, c.Form = text, Text }

// SetValidText is SetText for a string that is not validated afterwards, so it also sets Short.
func (c *Cell) SetValidText(text []byte) { c.Text, c.Form, c.Short = text, Text, NewShortText(text) }

// SetOwnedText sets text that was appended to c.Buffer[:0], and retains its memory for reuse.
func (c *Cell) SetOwnedText(text []byte) { c.Text, c.Buffer, c.Form = text, text, Text }

// SetString sets a copy of text.
func (c *Cell) SetString(text string) { c.SetOwnedText(append(c.Buffer[:0], text...)) }

// SetInvalid marks the cell as Invalid. The event is rejected with cause.
func (c *Cell) SetInvalid(cause string) {
	c.SetString(cause)
	c.Form = Invalid
}

// SetUnsigned sets an integer that may be too large for an int64.
func (c *Cell) SetUnsigned(n uint64) { c.SetOwnedText(strconv.AppendUint(c.Buffer[:0], n, 10)) }

// SetBool sets true or false.
func (c *Cell) SetBool(b bool) { c.SetOwnedText(strconv.AppendBool(c.Buffer[:0], b)) }

// SetUUID sets the canonical text of a 16-byte UUID.
func (c *Cell) SetUUID(id []byte) { c.SetString(uuid.UUID(id).String()) }

// SetInterval sets a calendar interval as an ISO 8601 duration, such as P1M2DT3.5S.
func (c *Cell) SetInterval(months, days int64, elapsed time.Duration) {
	seconds := vector.InsertDecimalPoint(strconv.AppendInt(nil, int64(elapsed), 10), 0, 9)
	c.SetOwnedText(fmt.Appendf(c.Buffer[:0], "P%dM%dDT%sS", months, days, strings.TrimSuffix(strings.TrimRight(string(seconds), "0"), ".")))
}

// SetPackedInterval sets the interval of Parquet and Avro: months, days and milliseconds as little-endian uint32s.
func (c *Cell) SetPackedInterval(data []byte) {
	months, days, millis := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:])
	c.SetInterval(int64(months), int64(days), time.Duration(millis)*time.Millisecond)
}

// Package lookup implements the snapshot of a lookup table: its rows, with a hash index on their key.
package lookup

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// MaxBytes limits a table's size, because every process that reads it loads all of it into memory.
const MaxBytes = 256 << 20

// hashSeed is random, so that a crafted file cannot cause hash collisions.
var hashSeed = maphash.MakeSeed()

// Table is immutable, and safe for concurrent use.
type Table struct {
	Columns []*vector.Vector

	keys  []*vector.Vector // a subset of Columns
	slots []uint32         // a row index plus one, or 0; linear probing, with a load factor of at most 1/2

	unpadded *unpaddedIndex // nil unless a key has spaces around it
}

// DuplicateKeyError has the indexes of two rows with the same key.
type DuplicateKeyError struct{ First, Second int }

func (e *DuplicateKeyError) Error() string {
	return fmt.Sprintf("rows %d and %d have the same key", e.First+1, e.Second+1)
}

// New indexes the rows by the columns at keyIndexes, and fails with a DuplicateKeyError if a key repeats. As
// in SQL, a key with a NULL equals no other, so its row is never found.
func New(columns []*vector.Vector, keyIndexes []int) (*Table, error) {
	t := &Table{Columns: columns, slots: make([]uint32, computeSlotCount(columns[0].Len()))}
	for _, column := range keyIndexes {
		t.keys = append(t.keys, columns[column])
	}
	for first, second := range t.indexRows {
		return nil, &DuplicateKeyError{first, second}
	}
	t.unpadded = newUnpaddedIndex(t)
	return t, nil
}

// indexRows fills the slots. For each duplicate key, it yields the first row with that key and the duplicate.
func (t *Table) indexRows(yield func(first, second int) bool) {
	key := make([]expr.Datum, len(t.keys))
	for row := range t.Len() {
		for i, column := range t.keys {
			key[i] = expr.ReadDatum(column, row)
		}
		switch slot := t.findSlot(key); {
		case slot == nil:
		case *slot == 0:
			*slot = uint32(row + 1)
		case !yield(int(*slot-1), row):
			return
		}
	}
}

func computeSlotCount(rowCount int) int { return 1 << bits.Len(uint(2*rowCount)) }

// Len returns the number of rows.
func (t *Table) Len() int { return t.Columns[0].Len() }

// CountKeyedRows returns the number of rows that can match: those with no NULL in their key.
func (t *Table) CountKeyedRows() (count int) {
	for row := range t.Len() {
		if !slices.ContainsFunc(t.keys, func(key *vector.Vector) bool { return key.IsNull(row) }) {
			count++
		}
	}
	return count
}

// ComputeSize returns the memory use, in bytes, of a table with these columns.
func ComputeSize(columns []*vector.Vector) int64 {
	size := 4 * computeSlotCount(columns[0].Len())
	for _, column := range columns {
		size += column.GetByteSize()
	}
	return int64(size)
}

// FindRow returns the row with key, whose values have the types of the key columns. If there is no exact
// match, it returns the row whose key matches after trimming spaces, if exactly one does.
func (t *Table) FindRow(key []expr.Datum) (row int, found bool) {
	if slot := t.findSlot(key); slot != nil && *slot != 0 {
		return int(*slot - 1), true
	} else if t.unpadded != nil {
		return t.unpadded.findRow(key)
	}
	return 0, false
}

// findSlot returns the slot that contains key, or the empty slot for it, or nil if key has a NULL.
func (t *Table) findSlot(key []expr.Datum) *uint32 {
	var hash uint64
	for i := range key {
		switch hash *= 0x9e3779b97f4a7c15; { // so that (x, y) and (y, x) differ
		case key[i].Null:
			return nil
		case t.keys[i].Type.IsText():
			hash += maphash.String(hashSeed, key[i].Text)
		default:
			hash += maphash.Comparable(hashSeed, key[i].Word)
		}
	}
	for ; ; hash++ {
		if slot := &t.slots[hash&uint64(len(t.slots)-1)]; *slot == 0 || t.rowHasKey(int(*slot-1), key) {
			return slot
		}
	}
}

func (t *Table) rowHasKey(row int, key []expr.Datum) bool {
	for i, column := range t.keys {
		if isText := column.Type.IsText(); isText && string(column.GetText(row)) != key[i].Text || !isText && column.Words[row] != key[i].Word {
			return false
		}
	}
	return true
}

// NewValueExpr returns an expression for column's value in the row with key, or NULL if there is no such row.
func (t *Table) NewValueExpr(name string, column int, key []*expr.Expr) *expr.Expr {
	return expr.NewFunction("lookup "+name, t.Columns[column].Type, key, func(key []expr.Datum) expr.Datum {
		if row, found := t.FindRow(key); found {
			return expr.ReadDatum(t.Columns[column], row)
		}
		return expr.Null
	})
}

// Encode returns the row count as a varint, followed by each column in the encoding of vector.Vector.
func (t *Table) Encode() []byte {
	data := binary.AppendUvarint(nil, uint64(t.Len()))
	for _, column := range t.Columns {
		data = column.EncodeRange(data, 0, t.Len())
	}
	return data
}

// Decode is the inverse of Encode.
func Decode(data []byte, types []vector.Type, keyIndexes []int) (_ *Table, err error) {
	rowCount, length := binary.Uvarint(data)
	if length <= 0 || rowCount > MaxBytes {
		return nil, fmt.Errorf("invalid row count: expected a varint of at most %d", MaxBytes)
	}
	columns, data := make([]*vector.Vector, len(types)), data[length:]
	for i, t := range types {
		columns[i] = &vector.Vector{Type: t}
		if data, err = columns[i].Decode(data, int(rowCount)); err != nil {
			return nil, err
		}
	}
	return New(columns, keyIndexes)
}

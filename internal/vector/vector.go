package vector

import (
	"bytes"
	"cmp"
	"encoding/binary"
)

// Vector is a column of values of one type. The zero Vector is an empty String column.
type Vector struct {
	Type Type
	// Words has one entry per value: its word (0 for NULL) or, for text, its end offset in Text.
	Words []int64
	Text  []byte
	// Nulls marks the NULLs. It may be shorter than Words: values past its end are not NULL.
	Nulls []bool
	// High has the upper 64 bits of 128-bit decimals. It is empty if all values fit in an int64.
	High []int64
}

// Len returns the number of values.
func (v *Vector) Len() int { return len(v.Words) }

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.Nulls) && v.Nulls[i] }

// GetText returns text value i. The result aliases the vector's memory.
func (v *Vector) GetText(i int) []byte { return v.Text[v.getTextOffset(i):v.Words[i]] }

func (v *Vector) getTextOffset(i int) int64 {
	if i == 0 {
		return 0
	}
	return v.Words[i-1]
}

// AppendWord appends a value that is not text.
func (v *Vector) AppendWord(word int64) { v.Words = append(v.Words, word) }

// AppendText appends a copy of text.
func (v *Vector) AppendText(text []byte) {
	v.Text = append(v.Text, text...)
	v.Words = append(v.Words, int64(len(v.Text)))
}

// AppendNull appends a NULL.
func (v *Vector) AppendNull() {
	v.padNulls()
	v.Nulls = append(v.Nulls, true)
	v.Words = append(v.Words, int64(len(v.Text)))
}

// AppendFrom appends value i of a vector of the same type, which has no High.
func (v *Vector) AppendFrom(from *Vector, i int) {
	switch {
	case from.IsNull(i):
		v.AppendNull()
	case v.Type.IsText():
		v.AppendText(from.GetText(i))
	default:
		v.AppendWord(from.Words[i])
	}
}

// Append appends all the values of a vector of the same type.
func (v *Vector) Append(from *Vector) {
	if len(from.Nulls) > 0 {
		v.padNulls()
		v.Nulls = append(v.Nulls, from.Nulls...)
	}
	if len(v.High) > 0 || len(from.High) > 0 {
		v.High = append(v.GetHighWords(), from.GetHighWords()...)
	}
	first := v.Len()
	v.Words = append(v.Words, from.Words...)
	if shift := int64(len(v.Text)); shift > 0 {
		for i := range v.Words[first:] {
			v.Words[first+i] += shift
		}
	}
	v.Text = append(v.Text, from.Text...)
}

func (v *Vector) padNulls() { v.Nulls = append(v.Nulls, make([]bool, v.Len()-len(v.Nulls))...) }

// GetHighWords returns High or, if that is empty, the sign extensions of the words.
func (v *Vector) GetHighWords() []int64 {
	if len(v.High) > 0 {
		return v.High
	}
	uppers := make([]int64, v.Len())
	for i, word := range v.Words {
		uppers[i] = word >> 63
	}
	return uppers
}

// AppendBytes appends to dst bytes that identify value i, which is not NULL, within its type.
func (v *Vector) AppendBytes(dst []byte, i int) []byte {
	if v.Type.IsText() {
		return append(dst, v.GetText(i)...)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(v.Words[i]))
}

// ReserveCapacity grows the total capacity to at least valueCount values and textBytes bytes of text.
func (v *Vector) ReserveCapacity(valueCount, textBytes int) {
	v.Words, v.Text = ReserveSlice(v.Words, valueCount), ReserveSlice(v.Text, textBytes)
}

// TruncateRows keeps the first n values, and retains the capacity.
func (v *Vector) TruncateRows(n int) {
	if v.Type.IsText() {
		v.Text = v.Text[:v.getTextOffset(n)]
	}
	v.Words, v.Nulls, v.High = v.Words[:n], v.Nulls[:min(n, len(v.Nulls))], v.High[:min(n, len(v.High))]
}

// GatherRows returns a new vector of the values at rows.
func (v *Vector) GatherRows(rows []uint32) *Vector {
	gathered := &Vector{Type: v.Type}
	if len(v.High) > 0 {
		gathered.High = GatherItems(v.High, rows)
	}
	if !v.Type.IsText() && len(v.Nulls) == 0 {
		gathered.Words = GatherItems(v.Words, rows)
		return gathered
	}
	size := 0
	for _, row := range rows {
		size += v.GetTextSize(int(row), int(row)+1)
	}
	gathered.Words, gathered.Text = make([]int64, 0, len(rows)), make([]byte, 0, size)
	for _, row := range rows {
		gathered.AppendFrom(v, int(row))
	}
	return gathered
}

// Compare orders value i against value j of another vector of the same type, neither
// with a High. Text sorts by its bytes, and NULL last.
func (v *Vector) Compare(i int, other *Vector, j int) int {
	switch left, right := v.IsNull(i), other.IsNull(j); {
	case left && right:
		return 0
	case left:
		return 1
	case right:
		return -1
	case v.Type.IsText():
		return bytes.Compare(v.GetText(i), other.GetText(j))
	}
	return cmp.Compare(v.Words[i], other.Words[j])
}

// GetTextSize returns the number of text bytes in values [from, to).
func (v *Vector) GetTextSize(from, to int) int {
	if !v.Type.IsText() {
		return 0
	}
	return int(v.getTextOffset(to) - v.getTextOffset(from))
}

// GetByteSize returns the bytes that the values take in memory.
func (v *Vector) GetByteSize() int { return 8*(len(v.Words)+len(v.High)) + len(v.Text) + len(v.Nulls) }

// DictionaryColumn is a dictionary-encoded column: Codes are indexes into Values.
type DictionaryColumn struct {
	Codes  []uint32
	Values *Vector
}

// GatherItems returns the items at rows.
func GatherItems[T any](items []T, rows []uint32) []T {
	gathered := make([]T, len(rows))
	for i, row := range rows {
		gathered[i] = items[row]
	}
	return gathered
}

// NewIndexSequence returns the integers in [0, n).
func NewIndexSequence(n int) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}

// ResizeSlice returns a slice of length n with unspecified contents. It reuses buffer if its capacity suffices.
func ResizeSlice[T any](buffer []T, n int) []T {
	if n <= cap(buffer) {
		return buffer[:n]
	}
	return make([]T, n, max(n, cap(buffer)+cap(buffer)/4))
}

// ReserveSlice returns items with a total capacity of at least n. Unlike slices.Grow, it does not write to the new memory.
// Growth by append alone adds 25% at a time to a long slice, and so copies it about four times.
func ReserveSlice[T any](items []T, n int) []T {
	if n <= cap(items) {
		return items
	}
	return append(make([]T, 0, n), items...)
}

// ResizeZeroed returns a slice of n zero values. It reuses buffer if its capacity suffices.
func ResizeZeroed[T any](buffer []T, n int) []T { return append(buffer[:0], make([]T, n)...) }

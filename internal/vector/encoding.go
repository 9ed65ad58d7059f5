package vector

import (
	"slices"

	"streamcube/internal/bitpack"
)

// The bits of an encoded vector's first byte.
const (
	hasNulls = 1 << iota
	hasHigh
)

// EncodeRange appends values [from, to) to dst: a flags byte, the packed NULL flags and upper halves
// if present, then the packed words or, for text, the packed lengths and the bytes.
func (v *Vector) EncodeRange(dst []byte, from, to int) []byte {
	flags := len(dst)
	dst = append(dst, 0)
	if from < len(v.Nulls) && slices.Contains(v.Nulls[from:min(to, len(v.Nulls))], true) {
		nullFlags := make([]uint8, to-from)
		for i := range nullFlags {
			if v.IsNull(from + i) {
				nullFlags[i] = 1
			}
		}
		dst = bitpack.Append(dst, nullFlags)
		dst[flags] |= hasNulls
	}
	if len(v.High) > 0 {
		dst = bitpack.Append(dst, v.High[from:to])
		dst[flags] |= hasHigh
	}
	if !v.Type.IsText() {
		return bitpack.Append(dst, v.Words[from:to])
	}
	lengths := make([]int64, to-from)
	for i := range lengths {
		lengths[i] = v.Words[from+i] - v.getTextOffset(from+i)
	}
	return append(bitpack.Append(dst, lengths), v.Text[v.getTextOffset(from):v.getTextOffset(to)]...)
}

// Decode replaces the vector's values with the n values that EncodeRange wrote at the start of src.
// It returns the remaining bytes.
func (v *Vector) Decode(src []byte, n int) (rest []byte, err error) {
	if len(src) == 0 || n < 0 || n > bitpack.GetMaxValueCount(len(src)) {
		return nil, bitpack.ErrMalformed
	}
	v.TruncateRows(0)
	flags, src := src[0], src[1:]
	if flags&hasNulls != 0 {
		nullFlags := make([]uint8, n)
		if src, err = bitpack.Read(src, nullFlags); err != nil {
			return nil, err
		}
		for _, nullFlag := range nullFlags {
			v.Nulls = append(v.Nulls, nullFlag != 0)
		}
	}
	if flags&hasHigh != 0 {
		v.High = ResizeSlice(v.High, n)
		if src, err = bitpack.Read(src, v.High); err != nil {
			return nil, err
		}
	}
	v.Words = ResizeSlice(v.Words, n)
	if src, err = bitpack.Read(src, v.Words); err != nil || !v.Type.IsText() {
		return src, err
	}
	return v.decodeText(src)
}

// decodeText converts the lengths in Words to end offsets, and copies the text from src.
func (v *Vector) decodeText(src []byte) ([]byte, error) {
	var end int64
	for i, length := range v.Words {
		if length < 0 || length > int64(len(src))-end {
			v.Words = v.Words[:0]
			return nil, bitpack.ErrMalformed
		}
		end += length
		v.Words[i] = end
	}
	v.Text = append(v.Text, src[:end]...)
	return src[end:], nil
}

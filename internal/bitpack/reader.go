package bitpack

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports an invalid encoding.
var ErrMalformed = errors.New("malformed data")

// Read fills values from the start of src, and returns the bytes after them.
func Read[T Integer](src []byte, values []T) ([]byte, error) {
	r := NewReader[T](src, len(values))
	r.Read(values)
	return r.SkipRemaining()
}

// Reader unpacks the values of one Append, and can skip values without unpacking them. Callers must not read or
// skip more than the value count. SkipRemaining returns any error.
type Reader[T Integer] struct {
	src            []byte // starts at the current frame's packed bits
	remainingCount int    // values in later frames
	err            error

	minValue               T
	width                  uint
	nextIndex, frameLength int // of the current frame
}

// NewReader returns a reader of the count values at the start of src.
func NewReader[T Integer](src []byte, count int) Reader[T] {
	return Reader[T]{src: src, remainingCount: count}
}

// Read fills values with the next ones.
func (r *Reader[T]) Read(values []T) {
	for len(values) > 0 && r.enterFrame() {
		n := min(len(values), r.frameLength-r.nextIndex)
		unpackValues(values[:n], r.src, uint(r.nextIndex)*r.width, r.minValue, r.width)
		values, r.nextIndex = values[n:], r.nextIndex+n
	}
}

// SkipValues skips n values.
func (r *Reader[T]) SkipValues(n int) {
	for n > 0 && r.enterFrame() {
		step := min(n, r.frameLength-r.nextIndex)
		n, r.nextIndex = n-step, r.nextIndex+step
	}
}

// SkipRemaining skips the remaining values, and returns the bytes after them.
func (r *Reader[T]) SkipRemaining() ([]byte, error) {
	r.SkipValues(r.frameLength - r.nextIndex + r.remainingCount)
	if r.err != nil {
		return nil, r.err
	}
	return r.src[computePackedSize(r.frameLength, r.width):], nil
}

// enterFrame advances to the next frame if the current one is exhausted. It returns false after an error.
func (r *Reader[T]) enterFrame() bool {
	if r.err != nil || r.nextIndex < r.frameLength {
		return r.err == nil
	}
	src := r.src[computePackedSize(r.frameLength, r.width):]
	minValue, n := binary.Varint(src)
	if n <= 0 || n == len(src) || r.remainingCount <= 0 {
		r.err = ErrMalformed
		return false
	}
	r.minValue, r.width, r.src = T(minValue), uint(src[n]), src[n+1:]
	r.nextIndex, r.frameLength = 0, min(r.remainingCount, valuesPerFrame)
	r.remainingCount -= r.frameLength
	if r.width > maxUnalignedWidth && r.width != 64 || computePackedSize(r.frameLength, r.width) > len(r.src) {
		r.err = ErrMalformed
	}
	return r.err == nil
}

func unpackValues[T Integer](values []T, src []byte, bitOffset uint, minValue T, width uint) {
	if requiredBytes := int(bitOffset+uint(len(values))*width)/8 + paddingBytes; requiredBytes > len(src) {
		var padded [8*valuesPerFrame + paddingBytes]byte
		copy(padded[:], src)
		src = padded[:]
	}
	mask := uint64(1)<<width - 1
	for ; 2*width <= maxUnalignedWidth && len(values) >= 2; values, bitOffset = values[2:], bitOffset+2*width {
		pair := binary.LittleEndian.Uint64(src[bitOffset>>3:bitOffset>>3+8]) >> (bitOffset & 7)
		values[0], values[1] = minValue+T(pair&mask), minValue+T(pair>>(width&63)&mask)
	}
	for i := range values {
		values[i] = minValue + T(binary.LittleEndian.Uint64(src[bitOffset>>3:])>>(bitOffset&7)&mask)
		bitOffset += width
	}
}

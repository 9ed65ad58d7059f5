package bitpack

import "bytes"

// List provides random access to the packed values of one Append.
type List[T Integer] struct {
	data         []byte
	frameOffsets []uint32 // in data
	count        int
}

// NewList copies the count values at the start of src, and returns the bytes after them.
func NewList[T Integer](src []byte, count int) (*List[T], []byte, error) {
	l, r := &List[T]{count: count, frameOffsets: make([]uint32, 0, count/valuesPerFrame+1)}, NewReader[T](src, count)
	for r.remainingCount > 0 && r.err == nil {
		l.frameOffsets = append(l.frameOffsets, uint32(len(src)-len(r.src)+computePackedSize(r.frameLength, r.width)))
		r.SkipValues(min(r.remainingCount, valuesPerFrame))
	}
	rest, err := r.SkipRemaining()
	l.data = bytes.Clone(src[:len(src)-len(rest)])
	return l, rest, err
}

// NewReaderAt returns a reader that starts at index i, which must be in range.
func (l *List[T]) NewReaderAt(i int) Reader[T] {
	r := NewReader[T](l.data[l.frameOffsets[i/valuesPerFrame]:], l.count-i+i%valuesPerFrame)
	r.SkipValues(i % valuesPerFrame)
	return r
}

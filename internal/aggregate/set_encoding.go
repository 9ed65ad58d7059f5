package aggregate

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"streamcube/internal/bitpack"
	"streamcube/internal/vector"
)

// computeBitmapBytes returns the size of the bitmap that stores a set, or 0 if its IDs are bit-packed. Above a
// density of 1/16, a bitmap is at most about twice as large, and its union is many times faster.
func computeBitmapBytes(size, mask uint32) int {
	if mask < 1023 || size <= mask/16 {
		return 0
	}
	return int(mask/8) + 1
}

// EncodeRange writes one byte with the ID width, the packed set sizes, the bitmaps of the dense sets, then the
// packed ID deltas of the other sets.
func (s *SetColumn) EncodeRange(dst []byte, from, to int) []byte {
	dst = bitpack.Append(append(dst, byte(bits.Len32(s.mask))), s.ends.getSizes(from, to))
	start := s.ends.getStart(from)
	deltas, packedCount := vector.ResizeSlice(s.deltas, s.ends.getStart(to)-start), 0
	for _, end := range s.ends[from:to] {
		set := s.ids[start:end]
		if size := computeBitmapBytes(uint32(len(set)), s.mask); size > 0 {
			dst = append(dst, make([]byte, size)...)
			bitmap := dst[len(dst)-size:]
			for _, id := range set {
				bitmap[id&s.mask>>3] |= 1 << (id & 7)
			}
		} else {
			previous, setDeltas := uint32(0), deltas[packedCount:][:len(set)]
			for i, id := range set {
				setDeltas[i], previous = id-previous, id
			}
			packedCount += len(set)
		}
		start = int(end)
	}
	s.deltas = deltas
	return bitpack.Append(dst, deltas[:packedCount])
}

// storedSets is the decoded header of encoded sets. The IDs are still packed.
type storedSets struct {
	mask          uint32
	sizes         []uint32
	bitmaps       []byte // not yet read
	packedIDCount int    // at the start of rest
	rest          []byte
}

func decodeSetSizes(src []byte, cellCount int) (s storedSets, err error) {
	if len(src) == 0 || src[0] > 32 {
		return s, bitpack.ErrMalformed
	}
	s.mask, s.sizes = 1<<src[0]-1, make([]uint32, cellCount)
	if src, err = bitpack.Read(src[1:], s.sizes); err != nil {
		return s, err
	}
	bitmapBytes := 0
	for _, size := range s.sizes {
		if bytes := computeBitmapBytes(size, s.mask); bytes > 0 {
			bitmapBytes += bytes
		} else {
			s.packedIDCount += int(size)
		}
	}
	if bitmapBytes > len(src) || s.packedIDCount > bitpack.GetMaxValueCount(len(src)) {
		return s, bitpack.ErrMalformed
	}
	s.bitmaps, s.rest = src[:bitmapBytes], src[bitmapBytes:]
	return s, nil
}

// readNextBitmap advances past the next set, which has size IDs. It returns the set's bitmap, or nil if the set is
// packed.
func (s *storedSets) readNextBitmap(size uint32) (bitmap []byte) {
	if bytes := computeBitmapBytes(size, s.mask); bytes > 0 {
		bitmap, s.bitmaps = s.bitmaps[:bytes], s.bitmaps[bytes:]
	}
	return bitmap
}

func decodeBitmapWords(bitmap []byte) []uint64 {
	words := make([]uint64, len(bitmap)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(bitmap[8*i:])
	}
	return words
}

// appendBitIndexes appends the indexes of the set bits of bitmap.
func appendBitIndexes(ids []uint32, bitmap []uint64) []uint32 {
	for i, word := range bitmap {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, uint32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return ids
}

// DecodeCells implements Column.
func (s *SetColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	stored, err := decodeSetSizes(src, cellCount)
	if err != nil {
		return nil, err
	}
	s.mask |= stored.mask
	deltas, skip := bitpack.NewReader[uint32](stored.rest, stored.packedIDCount), 0
	forEachCell(cellCount, selection, func(cell int, isSelected bool) {
		size := stored.sizes[cell]
		switch bitmap := stored.readNextBitmap(size); {
		case bitmap != nil && isSelected:
			s.ids = appendBitIndexes(s.ids, decodeBitmapWords(bitmap))
			s.endSet()
		case isSelected:
			deltas.SkipValues(skip)
			s.readSet(&deltas, int(size))
			skip = 0
		case bitmap == nil:
			skip += int(size)
		}
	})
	return deltas.SkipRemaining()
}

func (s *SetColumn) readSet(deltas *bitpack.Reader[uint32], size int) {
	first := len(s.ids)
	if first+size > cap(s.ids) {
		s.ids = slices.Grow(s.ids, first+size) // append would grow a large list by only a quarter
	}
	s.ids = s.ids[:first+size]
	set, id := s.ids[first:], uint32(0)
	deltas.Read(set)
	for i, delta := range set {
		id += delta
		set[i] = id
	}
	s.endSet()
}

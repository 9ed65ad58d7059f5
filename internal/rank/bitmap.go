package rank

import (
	"math/bits"
	"slices"

	"streamcube/internal/vector"
)

// topBits is the width of the numbers that one word of a bitmap's top level covers.
const topBits = 18

// bitmap is a three-level set of small integers. Listing its members in order takes time proportional to their
// count, not their range. Each bit of a level marks a nonzero word of the level below. It is empty between uses.
type bitmap struct {
	words, middle, top []uint64
	used, usedMiddle   []uint32
}

// resizeForWidth prepares the bitmap for numbers of up to width bits.
func (b *bitmap) resizeForWidth(width int) {
	topWordCount := 1 << max(width-topBits, 0)
	if topWordCount > cap(b.top) {
		b.words, b.middle, b.top = make([]uint64, topWordCount<<12), make([]uint64, topWordCount<<6), make([]uint64, topWordCount)
	}
	b.words, b.middle, b.top = b.words[:topWordCount<<12], b.middle[:topWordCount<<6], b.top[:topWordCount]
}

// addToBitmap adds numbers, truncated to the bitmap's width.
func addToBitmap[T uint32 | uint64](b *bitmap, numbers []T) {
	words, middle, top := b.words, b.middle, b.top
	mask := T(len(words)<<6 - 1)
	for _, n := range numbers {
		n &= mask
		words[n>>6] |= 1 << (n & 63)
		middle[n>>12] |= 1 << (n >> 6 & 63)
		top[n>>18] |= 1 << (n >> 12 & 63)
	}
}

// listUsedWords returns the ascending indexes of the nonzero words, and clears the upper levels. limit must be at
// least their count.
func (b *bitmap) listUsedWords(limit int) []uint32 {
	b.usedMiddle = b.usedMiddle[:0]
	for i, word := range b.top {
		for ; word != 0; word &= word - 1 {
			b.usedMiddle = append(b.usedMiddle, uint32(i<<6+bits.TrailingZeros64(word)))
		}
		b.top[i] = 0
	}
	b.used = drainWords(vector.ResizeSlice(b.used, 0), b.middle, b.usedMiddle, min(limit, len(b.words)))
	return b.used
}

// drainWords appends the indexes of the set bits in the given words of level, and clears those words. limit must
// be at least the number of set bits.
func drainWords(dst []uint32, level []uint64, words []uint32, limit int) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, limit+4)[:n+limit+4]
	for _, i := range words {
		word, base := level[i], i<<6
		level[i] = 0
		end := n + bits.OnesCount64(word)
		// Writing four entries unconditionally costs less than a branch misprediction.
		for ; n < end; n += 4 {
			batch := dst[n : n+4]
			batch[0], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
			batch[1], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
			batch[2], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
			batch[3], word = base+uint32(bits.TrailingZeros64(word)), word&(word-1)
		}
		n = end
	}
	return dst[:n]
}

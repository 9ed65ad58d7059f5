package rank

import (
	"math/bits"

	"streamcube/internal/vector"
)

// maxDigitBits limits the write positions of a pass, so that they fit in the CPU caches.
const maxDigitBits = 11

// radixSorter is the working memory of a least-significant-digit radix sort.
type radixSorter struct {
	keys [2][]uint64
	rows [2][]uint32
}

// sortHighBits sorts keys of the given width, ignoring their lowest windowBits. It uses the fewest passes that
// leave few enough bits for a bitmap. It returns the keys and their original row indexes, valid until the next
// call.
func (r *radixSorter) sortHighBits(keys []uint64, width int) (sorted []uint64, rows []uint32, windowBits int) {
	digitBits := min(maxDigitBits, max(bits.Len(uint(len(keys))), 4))
	passCount := (width - maxWindowBits + digitBits - 1) / digitBits
	windowBits = max(topBits, width-passCount*digitBits)
	for pass := range passCount {
		bufferIndex := pass & 1
		r.keys[bufferIndex], r.rows[bufferIndex] = vector.ResizeSlice(r.keys[bufferIndex], len(keys)), vector.ResizeSlice(r.rows[bufferIndex], len(keys))
		sortByDigit(r.keys[bufferIndex], r.rows[bufferIndex], keys, rows, uint(windowBits+pass*digitBits), digitBits)
		keys, rows = r.keys[bufferIndex], r.rows[bufferIndex]
	}
	return keys, rows, windowBits
}

// sortByDigit sorts stably by one digit. A nil rows means the identity permutation.
func sortByDigit(toKeys []uint64, toRows []uint32, keys []uint64, rows []uint32, shift uint, digitBits int) {
	var offsets [1 << maxDigitBits]uint32
	mask := uint64(1)<<digitBits - 1
	for _, key := range keys {
		offsets[key>>(shift&63)&mask]++
	}
	var offset uint32
	for d, count := range offsets[:mask+1] {
		offsets[d], offset = offset, offset+count
	}
	for i, key := range keys {
		row, offset := uint32(i), &offsets[key>>(shift&63)&mask]
		if rows != nil {
			row = rows[i]
		}
		toKeys[*offset], toRows[*offset] = key, row
		*offset++
	}
}

// Package rank sorts and ranks integers without comparisons: a bitmap orders the low bits, and a radix sort the
// remaining bits.
package rank

import (
	"math/bits"
	"slices"

	"streamcube/internal/vector"
)

const (
	// maxWindowBits bounds the bitmap that ranks keys: past 2 MiB a radix pass is faster.
	maxWindowBits = 24
	// maxSetBits bounds the bitmap that sorts sets, at 16 MiB.
	maxSetBits = 27
	// maxComparisonSortIDs is the size up to which a comparison sort is used for IDs too sparse for a bitmap.
	maxComparisonSortIDs = 64
)

// Ranker has reusable buffers for its methods. It is not safe for concurrent use.
type Ranker struct {
	bitmap      bitmap
	wordRanks   []uint32 // by bitmap word, the number of distinct keys below it
	radix       radixSorter
	sortedRanks []uint32
	wideIDs     []uint64
	wideIDRanks []uint32
}

// RankKeys sets ranks[i] to the number of distinct keys below keys[i], and returns the number of distinct keys.
// keys must already be sorted except in their lowest unsortedBits. It is faster when unsortedBits is small.
func (r *Ranker) RankKeys(keys []uint64, unsortedBits int, ranks []uint32) int {
	switch {
	case len(keys) == 0:
		return 0
	case unsortedBits == 0:
		return rankSorted(keys, ranks)
	case unsortedBits <= maxWindowBits:
		return r.rankWindows(keys, max(unsortedBits, topBits), ranks)
	}
	width := bits.Len64(slices.Max(keys))
	if width <= maxWindowBits {
		return r.rankWindows(keys, max(width, topBits), ranks)
	}
	sorted, rows, windowBits := r.radix.sortHighBits(keys, width)
	r.sortedRanks = vector.ResizeSlice(r.sortedRanks, len(keys))
	count := r.rankWindows(sorted, windowBits, r.sortedRanks)
	for i, row := range rows {
		ranks[row] = r.sortedRanks[i]
	}
	return count
}

func rankSorted(keys []uint64, ranks []uint32) int {
	var rank uint32
	previous := keys[0]
	for i, key := range keys {
		if key != previous {
			rank++
		}
		ranks[i], previous = rank, key
	}
	return int(rank) + 1
}

// rankWindows ranks keys that are sorted except in their lowest width bits. It processes one run with equal upper
// bits at a time.
func (r *Ranker) rankWindows(keys []uint64, width int, ranks []uint32) int {
	r.bitmap.resizeForWidth(width)
	r.wordRanks = vector.ResizeSlice(r.wordRanks, len(r.bitmap.words))
	var count uint32
	for len(keys) > 0 {
		n, last := 1, keys[0]|(1<<width-1)
		for n < len(keys) && keys[n] <= last {
			n++
		}
		if n == 1 {
			ranks[0] = count
			count++
		} else {
			count = r.rankWindow(keys[:n], ranks[:n], count)
		}
		keys, ranks = keys[n:], ranks[n:]
	}
	return int(count)
}

func (r *Ranker) rankWindow(keys []uint64, ranks []uint32, count uint32) uint32 {
	addToBitmap(&r.bitmap, keys)
	words, wordRanks, used := r.bitmap.words, r.wordRanks, r.bitmap.listUsedWords(len(keys))
	for _, w := range used {
		wordRanks[w] = count
		count += uint32(bits.OnesCount64(words[w]))
	}
	mask := uint64(len(words) - 1)
	for i, key := range keys {
		w := key >> 6 & mask
		ranks[i] = wordRanks[w] + uint32(bits.OnesCount64(words[w]&(1<<(key&63)-1)))
	}
	for _, w := range used {
		words[w] = 0
	}
	return count
}

// AppendUnion appends the sorted union of sets to dst. Every ID must fit in width bits.
func (r *Ranker) AppendUnion(dst []uint32, sets [][]uint32, width int) []uint32 {
	total := 0
	for _, set := range sets {
		total += len(set)
	}
	if width <= maxSetBits && total<<3 >= 1<<max(width-topBits, 0) {
		r.bitmap.resizeForWidth(width)
		for _, set := range sets {
			addToBitmap(&r.bitmap, set)
		}
		return drainWords(dst, r.bitmap.words, r.bitmap.listUsedWords(total), min(total, 64*len(r.bitmap.words)))
	}
	first := len(dst)
	for _, set := range sets {
		dst = append(dst, set...)
	}
	return dst[:first+r.sortUnique(dst[first:])]
}

// sortUnique moves the distinct ids to the front, in order, and returns their number.
func (r *Ranker) sortUnique(ids []uint32) int {
	if len(ids) <= maxComparisonSortIDs {
		slices.Sort(ids)
		return len(slices.Compact(ids))
	}
	r.wideIDs, r.wideIDRanks = vector.ResizeSlice(r.wideIDs, len(ids)), vector.ResizeSlice(r.wideIDRanks, len(ids))
	for i, id := range ids {
		r.wideIDs[i] = uint64(id)
	}
	count := r.RankKeys(r.wideIDs, 32, r.wideIDRanks)
	for i, rank := range r.wideIDRanks {
		ids[rank] = uint32(r.wideIDs[i])
	}
	return count
}

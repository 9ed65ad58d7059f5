package aggregate

import (
	"cmp"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"streamcube/internal/bitpack"
	"streamcube/internal/rank"
	"streamcube/internal/vector"
)

// minBytesPerWorker is the size of sets that justifies one more goroutine.
const minBytesPerWorker = 256 << 10

// lazyUnionColumn replaces SetColumn in a query, which needs only cardinalities. A cell is a list of stored sets,
// still packed, so a cell with a single set is never unpacked. When a cell's sets exceed the size of a bitmap of
// all IDs, they are merged into that bitmap. It is not a StoredColumn.
type lazyUnionColumn struct {
	ends endOffsets
	sets []packedSet
	mask uint32 // see computeIDMask
}

// packedSet is a range of a source's IDs, or the source's bitmap if it has one. size is 0 if not yet counted.
type packedSet struct {
	*setSource
	first, size uint32
}

// setSource is the storage behind packed sets. It is immutable after CombineGroups.
type setSource struct {
	deltas    *bitpack.List[uint32]
	globalIDs []uint32 // by local ID; empty if the IDs need no mapping
	bitmap    []uint64
}

// readIDs unpacks the set's IDs into buffer, and calls visit for each batch.
func (s packedSet) readIDs(buffer *[256]uint32, visit func(ids []uint32)) {
	deltas, id := s.deltas.NewReaderAt(int(s.first)), uint32(0)
	for remaining := int(s.size); remaining > 0; remaining -= len(buffer) {
		ids := buffer[:min(remaining, len(buffer))]
		deltas.Read(ids)
		for i, delta := range ids {
			id += delta
			ids[i] = id
		}
		visit(s.mapIDs(ids))
	}
}

// mapIDs replaces local IDs with global IDs, in place.
func (s *setSource) mapIDs(ids []uint32) []uint32 {
	if last := uint32(len(s.globalIDs) - 1); len(s.globalIDs) > 0 {
		for i, id := range ids {
			ids[i] = s.globalIDs[min(id, last)]
		}
	}
	return ids
}

func (u *lazyUnionColumn) getCellSets(i int) []packedSet { return u.sets[u.ends.getStart(i):u.ends[i]] }

func (u *lazyUnionColumn) Len() int { return len(u.ends) }

func (u *lazyUnionColumn) NewEmpty(cellCapacity int) Column {
	return &lazyUnionColumn{ends: make(endOffsets, 0, cellCapacity), sets: make([]packedSet, 0, cellCapacity)}
}

func (u *lazyUnionColumn) GetMemorySize(from, to int) int {
	size := 8 * (to - from)
	for _, set := range u.sets[u.ends.getStart(from):u.ends.getStart(to)] {
		size += 16 + cmp.Or(8*len(set.bitmap), 2*int(set.size))
	}
	return size
}

func (u *lazyUnionColumn) AppendCells(from Column) {
	other := from.(*lazyUnionColumn)
	u.ends, u.sets, u.mask = u.ends.appendShifted(other.ends), append(u.sets, other.sets...), u.mask|other.mask
}

func (u *lazyUnionColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	stored, err := decodeSetSizes(src, cellCount)
	if err != nil {
		return nil, err
	}
	from, firstSet := new(setSource), len(u.sets)
	if from.deltas, src, err = bitpack.NewList[uint32](stored.rest, stored.packedIDCount); err != nil {
		return nil, err
	}
	var next uint32
	forEachCell(cellCount, selection, func(cell int, isSelected bool) {
		size := stored.sizes[cell]
		if bitmap := stored.readNextBitmap(size); bitmap != nil && isSelected {
			u.sets = append(u.sets, packedSet{setSource: &setSource{bitmap: decodeBitmapWords(bitmap)}, size: size})
		} else if bitmap == nil {
			if isSelected && size > 0 {
				u.sets = append(u.sets, packedSet{from, next, size})
			}
			next += size
		}
		if isSelected {
			u.ends = append(u.ends, int64(len(u.sets)))
		}
	})
	if u.mask |= stored.mask; 4*countPackedIDs(u.sets[firstSet:]) < stored.packedIDCount {
		err = from.compactTo(u.sets[firstSet:])
	}
	return src, err
}

// compactTo repacks the source with only the IDs of sets, to free the memory of the others.
func (s *setSource) compactTo(sets []packedSet) (err error) {
	deltas, next := make([]uint32, countPackedIDs(sets)), uint32(0)
	for i, set := range sets {
		if set.isBitmap() {
			continue
		}
		r := s.deltas.NewReaderAt(int(set.first))
		r.Read(deltas[next:][:set.size])
		sets[i].first, next = next, next+set.size
	}
	s.deltas, _, err = bitpack.NewList[uint32](bitpack.Append(nil, deltas), len(deltas))
	return err
}

func countPackedIDs(sets []packedSet) (idCount int) {
	for _, set := range sets {
		if !set.isBitmap() {
			idCount += int(set.size)
		}
	}
	return idCount
}

// estimateUnionCost sums, over sets, the ID count or the bitmap size in 32-bit words, whichever is larger. A
// bitmap of a few local IDs therefore costs little relative to a bitmap of a large global dictionary.
func estimateUnionCost(sets []packedSet) (idCount int) {
	for _, set := range sets {
		idCount += max(int(set.size), 2*len(set.bitmap))
	}
	return idCount
}

func (u *lazyUnionColumn) RemapIDs(idMap IDMap) {
	for _, set := range u.sets {
		set.globalIDs = idMap.ids
	}
	u.mask = idMap.mask
}

func (u *lazyUnionColumn) countBitmapWords() int { return int(u.mask/64) + 1 }

func (u *lazyUnionColumn) CombineGroups(from Column, groups *Groups) {
	cells := from.(*lazyUnionColumn)
	u.ends, u.sets, u.mask = u.ends[:0], slices.Grow(u.sets[:0], len(cells.sets)), cells.mask
	var bitmapTasks []func(*unionWorker)
	for group := range groups.Count {
		first := len(u.sets)
		for _, cell := range groups.GetMembers(group) {
			u.sets = append(u.sets, cells.getCellSets(int(cell))...)
		}
		if sets := u.sets[first:]; len(sets) > 1 && estimateUnionCost(sets) >= 2*u.countBitmapWords() {
			sets, merged := slices.Clone(sets), &setSource{bitmap: make([]uint64, u.countBitmapWords())}
			bitmapTasks, u.sets = append(bitmapTasks, func(w *unionWorker) { w.addToBitmap(merged.bitmap, sets) }), append(u.sets[:first], packedSet{setSource: merged})
		}
		u.ends = append(u.ends, int64(len(u.sets)))
	}
	runUnionTasks(len(bitmapTasks), cells.GetMemorySize(0, cells.Len()), func(w *unionWorker, i int) { bitmapTasks[i](w) })
}

func (s packedSet) isBitmap() bool { return s.bitmap != nil }

func (u *lazyUnionColumn) ComputeResults() (*vector.Vector, error) {
	sizes := make([]int64, u.Len())
	var multiSetCells []int
	for cell := range sizes {
		if sets := u.getCellSets(cell); len(sets) > 1 {
			multiSetCells = append(multiSetCells, cell)
		} else if len(sets) == 1 {
			if sizes[cell] = int64(sets[0].size); sizes[cell] == 0 {
				sizes[cell] = countOnes(sets[0].bitmap)
			}
		}
	}
	runUnionTasks(len(multiSetCells), u.GetMemorySize(0, u.Len()), func(w *unionWorker, i int) {
		sizes[multiSetCells[i]] = w.countUnion(u.getCellSets(multiSetCells[i]), u.countBitmapWords())
	})
	return &vector.Vector{Type: intType, Words: sizes}, nil
}

func countOnes(bitmap []uint64) (ones int64) {
	for _, word := range bitmap {
		ones += int64(bits.OnesCount64(word))
	}
	return ones
}

// unionWorker has the buffers of one goroutine that computes unions of packed sets.
type unionWorker struct {
	buffer     [256]uint32
	ranker     rank.Ranker
	ids, union []uint32
	bitmap     []uint64
}

var unionWorkerPool = sync.Pool{New: func() any { return new(unionWorker) }}

// runUnionTasks calls runTask for each task in [0, taskCount), on one goroutine per minBytesPerWorker of
// totalBytes.
func runUnionTasks(taskCount, totalBytes int, runTask func(w *unionWorker, task int)) {
	var next atomic.Int64
	work := func() {
		w := unionWorkerPool.Get().(*unionWorker)
		defer unionWorkerPool.Put(w)
		for task := int(next.Add(1)) - 1; task < taskCount; task = int(next.Add(1)) - 1 {
			runTask(w, task)
		}
	}
	var workers sync.WaitGroup
	for range min(taskCount, totalBytes/minBytesPerWorker, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// addToBitmap adds sets to a bitmap whose length is a power of two.
func (w *unionWorker) addToBitmap(bitmap []uint64, sets []packedSet) {
	last := uint32(len(bitmap) - 1)
	for _, set := range sets {
		switch {
		case !set.isBitmap():
			set.readIDs(&w.buffer, func(ids []uint32) {
				for _, id := range ids {
					bitmap[id>>6&last] |= 1 << (id & 63)
				}
			})
		case len(set.globalIDs) == 0:
			for i, word := range set.bitmap {
				bitmap[i] |= word
			}
		default:
			w.ids = appendBitIndexes(w.ids[:0], set.bitmap)
			for _, localID := range w.ids {
				id := set.globalIDs[min(int(localID), len(set.globalIDs)-1)]
				bitmap[id>>6&last] |= 1 << (id & 63)
			}
		}
	}
}

// countUnion returns the cardinality of the union of sets, whose IDs fit in a bitmap of wordCount words.
func (w *unionWorker) countUnion(sets []packedSet, wordCount int) int64 {
	if 8*estimateUnionCost(sets) >= wordCount { // clearing and counting then cost less than sorting
		w.bitmap = vector.ResizeZeroed(w.bitmap, wordCount)
		w.addToBitmap(w.bitmap, sets)
		return countOnes(w.bitmap)
	}
	w.ids = w.ids[:0]
	for _, set := range sets {
		if first := len(w.ids); set.isBitmap() {
			w.ids = appendBitIndexes(w.ids, set.bitmap)
			set.mapIDs(w.ids[first:])
		} else {
			set.readIDs(&w.buffer, func(ids []uint32) { w.ids = append(w.ids, ids...) })
		}
	}
	w.union = w.ranker.AppendUnion(w.union[:0], [][]uint32{w.ids}, bits.Len(uint(64*wordCount-1)))
	return int64(len(w.union))
}

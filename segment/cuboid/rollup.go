package cuboid

import (
	"math/bits"
	"sync"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// RollUp replaces t's rows with those of parent, grouped by dimensions, which are ascending indexes into the
// parent's. t must be new or have the same measures as parent. Its memory is reused.
func (t *Table) RollUp(parent *Table, dimensions []int) {
	t.Dictionaries = t.Dictionaries[:0]
	for _, d := range dimensions {
		t.Dictionaries = append(t.Dictionaries, parent.Dictionaries[d])
	}
	t.Layout = newDictionaryLayout(t.Dictionaries)

	k := acquireKernel()
	defer k.returnToPool()
	keys := k.resetKeys(t.Layout, parent.Len())
	for _, m := range parent.Layout.planBitCopies(dimensions, t.Layout) {
		m.copyBits(keys, parent.Keys)
	}
	sortedBits := 0
	for _, f := range parent.Layout.fields[:parent.Layout.countSortedDimensions(dimensions)] {
		sortedBits += f.width
	}
	k.groupRows(t, sortedBits)
	for m, column := range parent.Measures {
		if m == len(t.Measures) {
			t.Measures = append(t.Measures, column.NewEmpty(0))
		}
		t.Measures[m].CombineGroups(column, &k.groups)
	}
}

// kernel is the working memory of a roll-up.
type kernel struct {
	keys        Keys // each input row's key in the output
	refinedKeys []uint64
	groups      aggregate.Groups
}

var kernelPool = sync.Pool{New: func() any { return new(kernel) }}

func acquireKernel() *kernel { return kernelPool.Get().(*kernel) }

func (k *kernel) returnToPool() { kernelPool.Put(k) }

func (k *kernel) resetKeys(layout Layout, rowCount int) Keys {
	k.keys = k.keys.ResizeKeys(layout.GetWordCount(), rowCount)
	for _, words := range k.keys {
		clear(words)
	}
	return k.keys
}

// groupRows assigns each input row to a group, and sets t.Keys to the groups' keys. The input must be sorted by
// the leading sortedBits of the key.
func (k *kernel) groupRows(t *Table, sortedBits int) {
	g, widths := &k.groups, t.Layout.widths
	g.Reset(k.keys.Len())
	g.Count = g.Ranker.RankKeys(k.keys[0], max(widths[0]-sortedBits, 0), g.GroupByCell)
	sortedBits -= widths[0]
	for w := 1; w < len(widths); w++ {
		for remainingBits := widths[w]; remainingBits > 0 && g.Count < len(g.GroupByCell); {
			bitCount := min(remainingBits, 64-bits.Len(uint(g.Count)))
			remainingBits -= bitCount
			k.refineGroups(bitField{word: w, shift: remainingBits, width: bitCount}, sortedBits)
			sortedBits -= bitCount
		}
	}

	t.Keys = t.Keys.ResizeKeys(len(widths), g.Count)
	for w, words := range k.keys {
		unique := t.Keys[w]
		for row, group := range g.GroupByCell {
			unique[group] = words[row]
		}
	}
}

// refineGroups subdivides the groups by the key bits in f, by ranking (group, bits) pairs. The leading sortedBits
// of f are already sorted. A negative sortedBits means that the group numbers are unsorted too.
func (k *kernel) refineGroups(f bitField, sortedBits int) {
	g := &k.groups
	k.refinedKeys = vector.ResizeSlice(k.refinedKeys, len(g.GroupByCell))
	for row, word := range k.keys[f.word] {
		k.refinedKeys[row] = uint64(g.GroupByCell[row])<<f.width | word>>f.shift&f.getMask()
	}
	unsortedBits := max(f.width-sortedBits, 0)
	if sortedBits < 0 {
		unsortedBits = 64
	}
	g.Count = g.Ranker.RankKeys(k.refinedKeys, unsortedBits, g.GroupByCell)
}

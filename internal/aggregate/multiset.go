package aggregate

import (
	"encoding/json"
	"math/bits"
	"slices"
	"time"

	"streamcube/internal/bitpack"
	"streamcube/internal/vector"
)

// multisetColumn is the common base of measures that store weighted items per cell. Combining sums the weights of
// equal items, and sorts each cell's items.
type multisetColumn struct {
	ends endOffsets
	// If codes is nil, entry i has items[i]. Otherwise it has items[codes[i]], and items is sorted.
	items   *vector.Vector
	codes   []uint32
	weights StoredColumn // by entry
}

// newMultisetColumn returns one multiset per event: with one item if the event is in rows, otherwise empty.
func newMultisetColumn(eventCount int, rows []uint32, items *vector.Vector, weights StoredColumn) multisetColumn {
	b := multisetColumn{items: items, weights: weights}
	entryCount := int64(0)
	forEachCell(eventCount, rows, func(_ int, isSelected bool) {
		if isSelected {
			entryCount++
		}
		b.ends = append(b.ends, entryCount)
	})
	return b
}

// listNonNullRows returns the rows in which none of the vectors has NULL. It is never nil.
func listNonNullRows(vectors ...*vector.Vector) []uint32 {
	return slices.DeleteFunc(vector.NewIndexSequence(vectors[0].Len()), func(row uint32) bool {
		return slices.ContainsFunc(vectors, func(v *vector.Vector) bool { return v.IsNull(int(row)) })
	})
}

func (b *multisetColumn) getMultisets() *multisetColumn { return b }

func asMultisetColumn(c Column) *multisetColumn {
	return c.(interface{ getMultisets() *multisetColumn }).getMultisets()
}

func (b *multisetColumn) newEmpty(cellCapacity int) multisetColumn {
	return multisetColumn{ends: make(endOffsets, 0, cellCapacity), items: &vector.Vector{Type: b.items.Type}, weights: newStoredLike(b.weights, cellCapacity)}
}

func (b *multisetColumn) Len() int { return len(b.ends) }

func (b *multisetColumn) GetMemorySize(from, to int) int {
	first, end := b.ends.getStart(from), b.ends.getStart(to)
	return 8*(to-from) + (end-first)*b.items.GetByteSize()/max(b.items.Len(), 1) + b.weights.GetMemorySize(first, end)
}

// getItems returns the items of the entries in [first, end).
func (b *multisetColumn) getItems(first, end int) *vector.Vector {
	if b.codes != nil {
		return b.items.GatherRows(b.codes[first:end])
	}
	rows := vector.NewIndexSequence(end - first)
	for i := range rows {
		rows[i] += uint32(first)
	}
	return b.items.GatherRows(rows)
}

func (b *multisetColumn) AppendCells(from Column) {
	other := asMultisetColumn(from)
	b.ends = b.ends.appendShifted(other.ends)
	b.items.Append(other.getItems(0, other.weights.Len()))
	b.weights.AppendCells(other.weights)
}

func (b *multisetColumn) CombineGroups(from Column, groups *Groups) {
	cells := asMultisetColumn(from)
	items, codes := cells.dictionaryEncodeItems(groups)
	width, keys := bits.Len(uint(items.Len())), make([]uint64, len(codes))
	for cell, group := range groups.GroupByCell {
		for entry := cells.ends.getStart(cell); entry < int(cells.ends[cell]); entry++ {
			keys[entry] = uint64(group)<<width | uint64(codes[entry])
		}
	}
	var entries Groups
	entries.Reset(len(keys))
	entries.Count = groups.Ranker.RankKeys(keys, 64, entries.GroupByCell)
	b.items, b.codes, b.ends = items, make([]uint32, entries.Count), vector.ResizeZeroed(b.ends, groups.Count)
	for entry, index := range entries.GroupByCell {
		end := &b.ends[keys[entry]>>width]
		b.codes[index], *end = codes[entry], max(*end, int64(index)+1)
	}
	for group := 1; group < groups.Count; group++ {
		b.ends[group] = max(b.ends[group], b.ends[group-1])
	}
	b.weights.CombineGroups(cells.weights, &entries)
}

// dictionaryEncodeItems returns the sorted distinct items, and each entry's index into them.
func (b *multisetColumn) dictionaryEncodeItems(groups *Groups) (*vector.Vector, []uint32) {
	if b.codes != nil {
		return b.items, b.codes
	}
	codes := make([]uint32, b.items.Len())
	var representatives []uint32 // one entry per distinct item
	if b.items.Type.IsText() {
		order := vector.NewIndexSequence(len(codes))
		compare := func(i, j uint32) int { return b.items.Compare(int(i), b.items, int(j)) }
		slices.SortFunc(order, compare)
		for i, entry := range order {
			if i == 0 || compare(order[i-1], entry) != 0 {
				representatives = append(representatives, entry)
			}
			codes[entry] = uint32(len(representatives) - 1)
		}
	} else if len(codes) > 0 {
		keys, minWord := make([]uint64, len(codes)), slices.Min(b.items.Words)
		for entry, word := range b.items.Words {
			keys[entry] = uint64(word - minWord)
		}
		representatives = make([]uint32, groups.Ranker.RankKeys(keys, 64, codes))
		for entry, code := range codes {
			representatives[code] = uint32(entry)
		}
	}
	return b.items.GatherRows(representatives), codes
}

// EncodeRange writes the packed sizes of the multisets, their items, then their weights.
func (b *multisetColumn) EncodeRange(dst []byte, from, to int) []byte {
	first, end := b.ends.getStart(from), b.ends.getStart(to)
	dst = b.getItems(first, end).EncodeRange(bitpack.Append(dst, b.ends.getSizes(from, to)), 0, end-first)
	return b.weights.EncodeRange(dst, first, end)
}

func (b *multisetColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	sizes, total, items := make([]uint32, cellCount), 0, vector.Vector{Type: b.items.Type}
	src, err := bitpack.Read(src, sizes)
	for _, size := range sizes {
		total += int(size)
	}
	if err == nil {
		src, err = items.Decode(src, total)
	}
	if err != nil {
		return nil, err
	}
	entries, next := make([]uint32, 0, total), uint32(0)
	forEachCell(cellCount, selection, func(cell int, isSelected bool) {
		if isSelected {
			for i := range sizes[cell] {
				entries = append(entries, next+i)
			}
			b.ends = append(b.ends, int64(b.items.Len()+len(entries)))
		}
		next += sizes[cell]
	})
	b.items.Append(items.GatherRows(entries))
	return b.weights.DecodeCells(src, total, entries)
}

// computeEachResult calls appendResult with the items and the first entry index of each cell, and returns the
// results. An empty cell's result is NULL.
func (b *multisetColumn) computeEachResult(t vector.Type, appendResult func(results *vector.Vector, items *vector.Vector, cell, first int) error) (*vector.Vector, error) {
	results := &vector.Vector{Type: t}
	for cell, end := range b.ends {
		if first := b.ends.getStart(cell); first == int(end) {
			results.AppendNull()
		} else if err := appendResult(results, b.getItems(first, int(end)), cell, first); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// appendJSON appends value i of v, formatted as in a JSON query result.
func appendJSON(dst []byte, v *vector.Vector, i int, zone *time.Location) []byte {
	if v.Type.IsNumber() || v.Type.Kind == vector.Bool {
		return v.FormatValue(dst, i, zone)
	}
	quoted, _ := json.Marshal(string(v.FormatValue(nil, i, zone))) // any string marshals
	return append(dst, quoted...)
}

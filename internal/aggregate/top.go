package aggregate

import (
	"cmp"
	"math"
	"slices"

	"streamcube/internal/rank"
	"streamcube/internal/vector"
)

const (
	defaultTopKeys, maxTopKeys = 100, 10_000
	// A cell stores keyCapacityFactor times the keys that a query can request, because a key just outside the top
	// of one cell may be in the top of several cells combined.
	keyCapacityFactor = 20
)

var topFunction = functionSpec{
	isNumeric: true, isWeighted: true, parseDefinition: parseTopSize, parseRequest: parseTopRequest,
	newColumn: newTopColumn, getResultType: returnFixedType(jsonType), bytesPerValue: 28,
}

func parseTopSize(m *Measure, parameters []float64) (err error) {
	m.Size, err = parseIntParameter(m, parameters, "a number of keys", 1, defaultTopKeys, maxTopKeys)
	return err
}

func parseTopRequest(m *Measure, parameters []float64) error {
	err := parseTopSize(m, parameters)
	m.Request.Parameter = float64(m.Size)
	return err
}

// topColumn stores the keys with the largest sums in each cell, like a merged Space-Saving summary.
//
// missingKeyBounds limits the absolute sum of any key that a cell lacks. The error of a key's sum is therefore at
// most the total bound of the cells that lacked it. Each entry stores its sum and a correction: its cell's bound
// minus that error. Sums, corrections and bounds all combine by addition.
type topColumn struct {
	multisetColumn                // weights is a compositeColumn of sums and corrections
	missingKeyBounds StoredColumn // by cell
	measure          Measure
}

func newTopColumn(m Measure, eventCount int, arguments []*vector.Vector) Column {
	rows := listNonNullRows(arguments...)
	weights := compositeColumn{newSumColumn(arguments[1].GatherRows(rows)), newZeroFloatColumn(len(rows))}
	return &topColumn{newMultisetColumn(eventCount, rows, arguments[0].GatherRows(rows), weights), newZeroFloatColumn(eventCount), m}
}

func (t *topColumn) NewEmpty(cellCapacity int) Column {
	return &topColumn{t.newEmpty(cellCapacity), newStoredLike(t.missingKeyBounds, cellCapacity), t.measure}
}

func (t *topColumn) GetMemorySize(from, to int) int {
	return t.multisetColumn.GetMemorySize(from, to) + t.missingKeyBounds.GetMemorySize(from, to)
}

func (t *topColumn) AppendCells(from Column) {
	t.multisetColumn.AppendCells(from)
	t.missingKeyBounds.AppendCells(from.(*topColumn).missingKeyBounds)
}

func (t *topColumn) EncodeRange(dst []byte, from, to int) []byte {
	return t.missingKeyBounds.EncodeRange(t.multisetColumn.EncodeRange(dst, from, to), from, to)
}

func (t *topColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	src, err := t.multisetColumn.DecodeCells(src, cellCount, selection)
	if err != nil {
		return nil, err
	}
	return t.missingKeyBounds.DecodeCells(src, cellCount, selection)
}

func (t *topColumn) CombineGroups(from Column, groups *Groups) {
	t.multisetColumn.CombineGroups(from, groups)
	t.missingKeyBounds.CombineGroups(from.(*topColumn).missingKeyBounds, groups)
	if slices.Max(append(t.ends.getSizes(0, t.Len()), 0)) > int64(keyCapacityFactor*t.measure.Size) {
		t.evictExcessKeys()
	}
}

func (t *topColumn) getSumsAndCorrections() (sums, corrections *vector.Vector) {
	return getScalarVector(asCompositeColumn(t.weights)[0]), getScalarVector(asCompositeColumn(t.weights)[1])
}

// evictExcessKeys removes the keys that exceed a cell's capacity, and raises the cell's bound to cover them.
func (t *topColumn) evictExcessKeys() {
	sums, corrections := t.getSumsAndCorrections()
	bounds, capacity := getScalarVector(t.missingKeyBounds), keyCapacityFactor*t.measure.Size
	all := vector.NewIndexSequence(len(t.codes))
	retained, first := all[:0], 0
	var upperBounds []float64
	for cell, end := range t.ends {
		entries := all[first:end]
		if bound := bounds.GetFloat(cell); len(entries) > capacity {
			upperBounds = upperBounds[:0]
			for _, e := range entries {
				upperBounds = append(upperBounds, math.Abs(sums.GetFloat(int(e)))+bound-corrections.GetFloat(int(e)))
			}
			var dropped float64
			entries, dropped = selectLargest(entries, upperBounds, capacity)
			newBound := max(bound, dropped)
			bounds.Words[cell] = vector.EncodeFloat(newBound)
			for _, e := range entries {
				corrections.Words[e] = vector.EncodeFloat(newBound - (bound - corrections.GetFloat(int(e))))
			}
		}
		retained, first = append(retained, entries...), int(end)
		t.ends[cell] = int64(len(retained))
	}
	t.codes, *sums, *corrections = vector.GatherItems(t.codes, retained), *sums.GatherRows(retained), *corrections.GatherRows(retained)
}

// selectLargest retains, in their original order, the n entries with the largest sizes. Ties go to the earlier
// entry. threshold is the largest size of the other entries.
func selectLargest(entries []uint32, sizes []float64, n int) (retained []uint32, threshold float64) {
	threshold = rank.SelectNth(slices.Clone(sizes), len(sizes)-1-n)
	for _, size := range sizes {
		if size > threshold {
			n--
		}
	}
	retained = entries[:0]
	for i, size := range sizes {
		if size == threshold {
			n--
		}
		if size > threshold || size == threshold && n >= 0 {
			retained = append(retained, entries[i])
		}
	}
	return retained, threshold
}

// ComputeResults returns JSON arrays of {"key", "sum", "error"}, largest sum first. A key's exact sum differs from
// "sum" by at most "error".
func (t *topColumn) ComputeResults() (*vector.Vector, error) {
	sums, corrections := t.getSumsAndCorrections()
	if _, err := t.weights.ComputeResults(); err != nil {
		return nil, err
	}
	var text []byte
	return t.computeEachResult(jsonType, func(results, keys *vector.Vector, cell, first int) error {
		order := vector.NewIndexSequence(keys.Len())
		slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(sums.GetFloat(first+int(b)), sums.GetFloat(first+int(a))) })
		text = append(text[:0], '[')
		for _, i := range order[:min(len(order), cmp.Or(int(t.measure.Request.Parameter), t.measure.Size))] {
			errorBound := max(getScalarVector(t.missingKeyBounds).GetFloat(cell)-corrections.GetFloat(first+int(i)), 0)
			text = appendJSON(append(text, `{"key":`...), keys, int(i), t.measure.Request.Zone)
			text = sums.FormatValue(append(text, `,"sum":`...), first+int(i), nil)
			text = append(floatType.FormatWord(append(text, `,"error":`...), vector.EncodeFloat(errorBound), nil), "},"...)
		}
		results.AppendText(append(text[:len(text)-1], ']'))
		return nil
	})
}

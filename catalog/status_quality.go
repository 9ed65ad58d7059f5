package catalog

import (
	"fmt"
	"maps"
	"slices"

	"streamcube/cube"
)

const (
	// Health is computed from the last recentSampleCount samples. A sample is one batch, or consecutive batches
	// that total at least minSampleSize records.
	recentSampleCount = 5
	minSampleSize     = 20

	// The reject rate is a problem above maxRejectRate, with at least minRejectCount rejects.
	maxRejectRate  = 0.1
	minRejectCount = 10

	// A column is missing if it has none of at least minExpectedValues, or less than half of them
	// after a value rate of at least denseValueRate.
	minExpectedValues = 20
	denseValueRate    = 0.9
)

// innerJoinKey is the name under which samples count the matches of the inner joins, as if they were a column's values.
const innerJoinKey = ""

// ValueCounts counts the events in which a column had a value, had none, and had one that its scale rounded.
type ValueCounts struct {
	Present int64 `json:"present,omitempty"`
	Missing int64 `json:"missing,omitempty"`
	Rounded int64 `json:"rounded,omitempty"`
}

// Add returns the sum of two counts.
func (v ValueCounts) Add(other ValueCounts) ValueCounts {
	return ValueCounts{v.Present + other.Present, v.Missing + other.Missing, v.Rounded + other.Rounded}
}

// ColumnCounts has the counts of each column, by name.
type ColumnCounts map[string]ValueCounts

// Add adds other counts to these, which may be nil.
func (c *ColumnCounts) Add(other ColumnCounts) {
	if *c == nil {
		*c = ColumnCounts{}
	}
	for name, counts := range other {
		(*c)[name] = (*c)[name].Add(counts)
	}
}

// ListUnseenColumns returns the sorted names of the columns that no event had a value for.
func (c ColumnCounts) ListUnseenColumns() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(name string) bool { return c[name].Present > 0 || c[name].Missing == 0 })
}

// qualityStats is the reject and missing-value statistics of a cube's records. It is stored as JSON.
type qualityStats struct {
	// Totals counts each column's values since its source last changed.
	Totals ColumnCounts `json:"totals,omitempty"`
	// Baseline counts those before Recent, except while the column was missing.
	Baseline ColumnCounts    `json:"baseline,omitempty"`
	Recent   []qualitySample `json:"recent,omitempty"` // oldest first
}

type qualitySample struct {
	Read     int64        `json:"read"`
	Rejected int64        `json:"rejected,omitempty"`
	Columns  ColumnCounts `json:"columns,omitempty"`
}

func (t *tx) getQuality(cube string) (q qualityStats) {
	t.queryRow(`SELECT quality FROM cubes WHERE name = $1`, cube).scanColumns(jsonScanner{&q})
	return q
}

func (t *tx) updateQuality(cube string, update func(*qualityStats)) {
	q := t.getQuality(cube)
	update(&q)
	t.execSQL(`UPDATE cubes SET quality = $1 WHERE name = $2`, t.encodeJSON(q), cube)
}

func (q *qualityStats) addEdit(e Edit) {
	q.Totals.Add(e.Columns)
	if len(e.Replayed) > 0 { // replayed records are not a sample of the input
		q.clearRejectCounts()
		return
	}
	if len(q.Recent) == 0 || q.Recent[len(q.Recent)-1].Read >= minSampleSize {
		q.Recent = append(q.Recent, qualitySample{})
	}
	last := &q.Recent[len(q.Recent)-1]
	last.Read, last.Rejected = last.Read+e.Counters.Read, last.Rejected+e.Counters.Rejected
	last.Columns.Add(e.Columns)
	if c := e.Counters; slices.ContainsFunc(e.Definition.Lookups, func(l cube.Lookup) bool { return l.Inner }) {
		last.Columns.Add(ColumnCounts{innerJoinKey: {Present: c.Kept + c.Expired, Missing: c.Unmatched}})
	}
	if len(q.Recent) > recentSampleCount {
		oldest := maps.Clone(q.Recent[0].Columns)
		maps.DeleteFunc(oldest, func(name string, counts ValueCounts) bool { return isColumnMissing(q.Baseline[name], counts) })
		q.Baseline.Add(oldest)
		q.Recent = q.Recent[1:]
	}
}

func (q *qualityStats) clearRejectCounts() {
	for i := range q.Recent {
		q.Recent[i].Rejected = 0
	}
}

// resetChangedColumns deletes the counts of the columns that next lacks, or reads differently.
func (q *qualityStats) resetChangedColumns(previous, next *cube.Cube) {
	isChanged := func(name string, _ ValueCounts) bool {
		return name != innerJoinKey && !cube.HasSameSource(previous, next, name)
	}
	maps.DeleteFunc(q.Totals, isChanged)
	maps.DeleteFunc(q.Baseline, isChanged)
	for _, sample := range q.Recent {
		maps.DeleteFunc(sample.Columns, isChanged)
	}
}

// isColumnMissing reports whether a column has far fewer values in recent than baseline predicts.
func isColumnMissing(baseline, recent ValueCounts) bool {
	rate := float64(baseline.Present) / float64(max(baseline.Present+baseline.Missing, 1))
	expected := rate * float64(recent.Present+recent.Missing)
	return expected >= minExpectedValues && (recent.Present == 0 || rate >= denseValueRate && float64(recent.Present) < expected/2)
}

// findRejectProblem returns "" unless the newest n samples exceed maxRejectRate, for some n.
func (q *qualityStats) findRejectProblem(cube string) string {
	var readCount, rejectCount int64
	for _, sample := range slices.Backward(q.Recent) {
		readCount, rejectCount = readCount+sample.Read, rejectCount+sample.Rejected
		if rejectCount >= minRejectCount && float64(rejectCount) > maxRejectRate*float64(readCount) {
			return fmt.Sprintf("%d of the last %d records were rejected: see `streamcube rejects %s`", rejectCount, readCount, cube)
		}
	}
	return ""
}

// findColumnProblem returns "" unless a column has never had a value, or has stopped having one.
func (q *qualityStats) findColumnProblem(name string) string {
	const advice = "check its name and path in the cube file, or add `optional: true` to it"
	if total := q.Totals[name]; total.Present == 0 && total.Missing > 0 {
		return fmt.Sprintf("no event has had a value for column %s: %s", name, advice)
	}
	if recent, ok := q.findRecentMissingCounts(name); ok {
		return fmt.Sprintf("column %s, which used to have values, had none in %d of the last %d events: %s",
			name, recent.Missing, recent.Present+recent.Missing, advice)
	}
	return ""
}

// findJoinProblem returns "" unless the inner joins have stopped matching.
func (q *qualityStats) findJoinProblem() string {
	if recent, ok := q.findRecentMissingCounts(innerJoinKey); ok {
		return fmt.Sprintf("an inner join, which used to match, had no row for %d of the last %d events: check its lookup's file",
			recent.Missing, recent.Present+recent.Missing)
	}
	return ""
}

// findRecentMissingCounts returns the counts of the fewest newest samples in which a column is missing.
func (q *qualityStats) findRecentMissingCounts(name string) (recent ValueCounts, found bool) {
	for start := len(q.Recent) - 1; start >= 0 && !found; start-- {
		recent = sumColumnCounts(q.Recent[start:], name)
		found = isColumnMissing(q.Baseline[name].Add(sumColumnCounts(q.Recent[:start], name)), recent)
	}
	return recent, found
}

func sumColumnCounts(samples []qualitySample, name string) (sum ValueCounts) {
	for _, sample := range samples {
		sum = sum.Add(sample.Columns[name])
	}
	return sum
}

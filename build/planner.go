package build

import (
	"cmp"
	"slices"

	"streamcube/cube"
	"streamcube/internal/vector"
)

const (
	// maxReadAmplification limits the rows that a query reads for an omitted cuboid, as a multiple of that
	// cuboid's rows. It is 3, minus a margin for the error of two estimates.
	maxReadAmplification = 2.75
	// maxCandidates bounds the planner's work on a large lattice.
	maxCandidates = 32
)

// planner indexes cuboids in descending order of row count.
type planner struct {
	ids       []cube.CuboidID
	rowCounts []float64
	covered   []bool // by a selected cuboid, within maxReadAmplification
}

// selectCuboids returns a mask of the cuboids to build, which includes the base. It is greedy: for the largest
// uncovered cuboid, it selects the covering candidate with the highest ratio of saved rows to own rows.
func selectCuboids(ids []cube.CuboidID, rowCounts []float64) []bool {
	order := vector.NewIndexSequence(len(ids))
	slices.SortStableFunc(order[1:], func(a, b uint32) int { return cmp.Compare(rowCounts[b], rowCounts[a]) })
	p := planner{vector.GatherItems(ids, order), vector.GatherItems(rowCounts, order), make([]bool, len(ids))}
	selected := make([]bool, len(ids))
	for next := range order {
		if p.covered[next] {
			continue
		}
		best := p.findBestCandidate(next)
		selected[order[best]] = true
		p.forEachNewlyCovered(best, next, func(i int) { p.covered[i] = true })
	}
	return selected
}

func (p planner) findBestCandidate(target int) (best int) {
	maxBenefit, candidateCount := 0.0, 0
	for c := target; c >= 0 && p.rowCounts[c] <= maxReadAmplification*p.rowCounts[target] && candidateCount < maxCandidates; c-- {
		if !p.ids[c].ContainsAll(p.ids[target]) {
			continue
		}
		savedRows := 0.0
		p.forEachNewlyCovered(c, target, func(i int) { savedRows += p.rowCounts[i] })
		if candidateCount++; savedRows/p.rowCounts[c] > maxBenefit {
			best, maxBenefit = c, savedRows/p.rowCounts[c]
		}
	}
	return best
}

// forEachNewlyCovered visits the uncovered cuboids, from index first, that candidate would cover.
func (p planner) forEachNewlyCovered(candidate, first int, visit func(i int)) {
	for i := first; i < len(p.ids) && p.rowCounts[candidate] <= maxReadAmplification*p.rowCounts[i]; i++ {
		if !p.covered[i] && p.ids[candidate].ContainsAll(p.ids[i]) {
			visit(i)
		}
	}
}

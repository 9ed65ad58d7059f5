package advise

import (
	"slices"

	"streamcube/internal/vector"
)

// minExpectedViolations is the number of violations that independent dimensions must be expected to show, for their
// absence to be significant.
const minExpectedViolations = 20

// Rules are the joints and hierarchies that hold in a sample. No two share a dimension.
type Rules struct {
	Joints      [][]int
	Hierarchies [][]int // coarsest first
}

// FindRules finds the functional dependencies among the dimensions whose indexes are in candidates. Every value of a
// dimension's dictionary must be in use.
func FindRules(dimensions []vector.DictionaryColumn, candidates []int) (rules Rules) {
	unassigned := slices.Clone(candidates)
	slices.SortStableFunc(unassigned, func(a, b int) int { return dimensions[b].Values.Len() - dimensions[a].Values.Len() })
	rules.Joints, unassigned = findChains(unassigned, func(a, b int) bool {
		return dimensions[a].Values.Len() == dimensions[b].Values.Len() && hasFunctionalDependency(dimensions[a], dimensions[b])
	})
	rules.Hierarchies, _ = findChains(unassigned, func(a, b int) bool { return hasFunctionalDependency(dimensions[a], dimensions[b]) })
	for _, levels := range rules.Hierarchies {
		slices.Reverse(levels)
	}
	return rules
}

// findChains links each item to the first later one for which isLinked is true. It also returns the items in no chain.
func findChains(items []int, isLinked func(from, to int) bool) (chains [][]int, unlinked []int) {
	for len(items) > 0 {
		chain, rest := []int{items[0]}, []int{}
		for _, item := range items[1:] {
			if isLinked(chain[len(chain)-1], item) {
				chain = append(chain, item)
			} else {
				rest = append(rest, item)
			}
		}
		if items = rest; len(chain) > 1 {
			chains = append(chains, chain)
		} else {
			unlinked = append(unlinked, chain[0])
		}
	}
	return chains, unlinked
}

// hasFunctionalDependency reports whether each value of a occurs with only one value of b. It is false if that could be
// chance, because a's values rarely repeat or b's rarely differ.
func hasFunctionalDependency(a, b vector.DictionaryColumn) bool {
	dependentCodes, counts := make([]uint32, a.Values.Len()), make([]float64, b.Values.Len())
	for row, code := range a.Codes {
		dependentCode := b.Codes[row] + 1
		if dependentCodes[code] != 0 && dependentCodes[code] != dependentCode {
			return false
		}
		dependentCodes[code] = dependentCode
		counts[dependentCode-1]++
	}
	rowCount, mismatchProbability := float64(len(a.Codes)), 1.0
	for _, n := range counts {
		mismatchProbability -= (n / rowCount) * (n / rowCount)
	}
	return (rowCount-float64(len(dependentCodes)))*mismatchProbability >= minExpectedViolations
}

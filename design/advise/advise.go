// Package advise recommends changes to a cube's design, based on a sample of its events.
package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/build"
	"streamcube/cube"
	"streamcube/cube/cubefile"
)

const (
	// A cube is oversized above maxRowsPerEvent. Even a small cube exceeds that for a few events, so the event count is
	// taken to be at least minEventCount.
	maxRowsPerEvent, minEventCount = 20, 1000
	// A dimension is unique if its cardinality is at least minUniqueRatio of the event count, and at least
	// minUniqueValueCount.
	minUniqueRatio, minUniqueValueCount = 0.9, 100
)

// Advice is one recommended change.
type Advice struct {
	Kind       string   `json:"kind"` // unique, joint, hierarchy or explosion
	Dimensions []string `json:"dimensions"`
	Text       string   `json:"text"`
}

// AnalyzeCube returns the recommended changes to c. The result is never nil.
func AnalyzeCube(c *cube.Cube, f build.SegmentEstimate) []Advice {
	advice := []Advice{}
	var columns []int // grains have their own hierarchy
	for d, dimension := range c.Dimensions {
		switch valueCount := f.Dimensions[d].Values.Len(); {
		case dimension.Grain != 0:
		case valueCount >= minUniqueValueCount && float64(valueCount) >= minUniqueRatio*float64(f.EventCount):
			advice = append(advice, newUniqueAdvice(dimension.Name, valueCount, f.EventCount))
		default:
			columns = append(columns, d)
		}
	}
	rules := FindRules(f.Dimensions, columns)
	for _, members := range rules.Joints {
		advice = appendJointAdvice(advice, c, members)
	}
	for _, levels := range rules.Hierarchies {
		advice = appendHierarchyAdvice(advice, c, levels)
	}
	if IsOversized(f) {
		advice = append(advice, newExplosionAdvice(c, f))
	}
	return advice
}

// IsOversized reports whether the cube has more than maxRowsPerEvent rows per event.
func IsOversized(f build.SegmentEstimate) bool {
	rowCount, _ := f.SumSizes()
	return rowCount > maxRowsPerEvent*int64(max(f.EventCount, minEventCount))
}

func newUniqueAdvice(name string, valueCount, eventCount int) Advice {
	return Advice{"unique", []string{name}, fmt.Sprintf(
		"%s has %s values in %s events, so no cuboid with it is much smaller than the events. "+
			"Remove it from the dimensions; to count its values, add the measure count(distinct %s).",
		name, humanize.Comma(int64(valueCount)), humanize.Comma(int64(eventCount)), cubefile.QuoteIdentifier(name))}
}

func newExplosionAdvice(c *cube.Cube, f build.SegmentEstimate) Advice {
	rowCount, _ := f.SumSizes()
	fix := "Give the groups a lower `cap`, or `joints` of dimensions that are queried together"
	if !c.Build.Planner {
		fix += ", or set `build: {planner: true}`"
	}
	return Advice{"explosion", []string{}, fmt.Sprintf(
		"The cube explodes: it has %s rows for each event of the sample. %s. None of these changes a query result.",
		humanize.Comma(rowCount/int64(f.EventCount)), fix)}
}

func appendJointAdvice(advice []Advice, c *cube.Cube, members []int) []Advice {
	slices.Sort(members)
	names, jointID := getDimensionNames(c, members), computeCuboidID(c, members)
	redundantCount := countRedundantCuboids(c, func(id cube.CuboidID) cube.CuboidID {
		if id&jointID == 0 {
			return id
		}
		return id | jointID
	})
	if redundantCount == 0 {
		return advice
	}
	return append(advice, Advice{"joint", names, fmt.Sprintf("%s determine each other. `joints: [%s]` removes %s with the same rows as another.",
		english.WordSeries(names, "and"), cubefile.FormatList(names), english.Plural(redundantCount, "cuboid", ""))})
}

func appendHierarchyAdvice(advice []Advice, c *cube.Cube, levels []int) []Advice {
	redundantCount := countRedundantCuboids(c, func(id cube.CuboidID) cube.CuboidID {
		for i, level := range slices.Backward(levels) {
			if id.ContainsAll(cube.GetDimensionBit(level, len(c.Dimensions))) {
				return id | computeCuboidID(c, levels[:i])
			}
		}
		return id
	})
	if redundantCount == 0 {
		return advice
	}
	names := getDimensionNames(c, levels)
	finestFirst := slices.Clone(names)
	slices.Reverse(finestFirst)
	return append(advice, Advice{"hierarchy", names, fmt.Sprintf("%s determines %s. `hierarchies: [%s]` removes %s with the same rows as another.",
		finestFirst[0], strings.Join(finestFirst[1:], ", which determines "), cubefile.FormatList(names), english.Plural(redundantCount, "cuboid", ""))})
}

// countRedundantCuboids returns how many cuboids become duplicates when addDependents adds the dimensions that each one
// determines.
func countRedundantCuboids(c *cube.Cube, addDependents func(cube.CuboidID) cube.CuboidID) int {
	distinctIDs := map[cube.CuboidID]bool{}
	for _, id := range c.GetLattice().Cuboids {
		distinctIDs[addDependents(id)] = true
	}
	return len(c.GetLattice().Cuboids) - len(distinctIDs)
}

func getDimensionNames(c *cube.Cube, dimensions []int) (names []string) {
	for _, d := range dimensions {
		names = append(names, c.Dimensions[d].Name)
	}
	return names
}

func computeCuboidID(c *cube.Cube, dimensions []int) (id cube.CuboidID) {
	for _, d := range dimensions {
		id |= cube.GetDimensionBit(d, len(c.Dimensions))
	}
	return id
}

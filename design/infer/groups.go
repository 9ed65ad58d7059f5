package infer

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/build"
	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/cube/flattable"
	"streamcube/design/advise"
	"streamcube/internal/vector"
)

// maxCuboids keeps the build of a small batch fast, regardless of the sampled cardinalities.
const maxCuboids = 256

// setDimensions sets the dimensions and their group. The first grainCount dimensions are grains.
func (p *proposer) setDimensions(dimensions []*column, grainCount int) {
	var values []vector.DictionaryColumn
	var nonGrainIndexes []int
	for d, c := range dimensions {
		item := cubefile.Item{Text: c.Name}
		if values = append(values, c.values); d >= grainCount {
			item.Comment, nonGrainIndexes = c.formatCardinality(), append(nonGrainIndexes, d)
		}
		p.Dimensions = append(p.Dimensions, item)
	}
	rules := advise.FindRules(values, nonGrainIndexes)
	getName := func(d int) string { return dimensions[d].Name }
	group := cubefile.Group{Hierarchies: mapRulesToNames(rules.Hierarchies, getName), Joints: mapRulesToNames(rules.Joints, getName)}
	if grainCount > 1 {
		rules.Hierarchies = append(rules.Hierarchies, []int{0, 1})
	}
	if group.Cap = chooseGroupCap(values, rules); group.Cap > 0 || len(group.Hierarchies)+len(group.Joints) > 0 {
		p.Groups = []cubefile.Group{group}
	}
}

func mapRulesToNames(rules [][]int, getName func(int) string) [][]string {
	names := make([][]string, len(rules))
	for i, rule := range rules {
		for _, d := range rule {
			names[i] = append(names[i], getName(d))
		}
	}
	return names
}

// chooseGroupCap returns the highest cap at which the cube is within maxCuboids and not oversized, or 0 if it needs no
// cap.
func chooseGroupCap(values []vector.DictionaryColumn, rules advise.Rules) int {
	for groupCap := 2; ; groupCap++ {
		c := newTrialCube(len(values), rules, groupCap)
		if c.Groups[0].Cap < groupCap {
			return 0
		}
		if len(c.GetLattice().Cuboids) > maxCuboids || advise.IsOversized(estimateCubeSize(c, values)) {
			return groupCap - 1
		}
	}
}

// newTrialCube returns a cube of string dimensions, since the sample holds text.
func newTrialCube(dimensionCount int, rules advise.Rules, groupCap int) *cube.Cube {
	getName := func(d int) string { return fmt.Sprint("d", d) }
	group := cubefile.Group{Hierarchies: mapRulesToNames(rules.Hierarchies, getName), Joints: mapRulesToNames(rules.Joints, getName), Cap: groupCap}
	trial := cubefile.Draft{Name: "trial", Groups: []cubefile.Group{group}}
	for d := range dimensionCount {
		trial.Columns = append(trial.Columns, cubefile.Column{Name: getName(d)})
		trial.Dimensions = append(trial.Dimensions, cubefile.Item{Text: getName(d)})
	}
	c, _ := trial.Parse() // the names are generated, and chooseGroupCap stops far below the limits
	return c
}

func estimateCubeSize(c *cube.Cube, values []vector.DictionaryColumn) build.SegmentEstimate {
	copies := slices.Clone(values)
	for d := range copies {
		copies[d].Codes = slices.Clone(copies[d].Codes)
	}
	return build.EstimateCuboidSizes(c, []arrow.Record{flattable.NewSplit(c, copies, nil)})
}

package cube_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

func parseCube(text string) (*cube.Cube, error) {
	return cubefile.Parse("t.yaml", []byte("name: t\n"+text))
}

func mustParseCube(t *testing.T, text string) *cube.Cube {
	t.Helper()
	c, err := parseCube(text)
	require.NoError(t, err)
	return c
}

// formatCubeWithDimensions returns the start of a cube file with dimensions d0, d1 and so on.
func formatCubeWithDimensions(n int) string {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprint("d", i))
	}
	return fmt.Sprintf("columns: {%s: int}\ndimensions: [%s]\n", strings.Join(names, ": int, "), strings.Join(names, ", "))
}

// naiveGroup is a reference implementation of Group that checks a cuboid against each rule in turn.
type naiveGroup struct {
	mandatory, hierarchy, joint, others, excluded []int
	limit                                         int
}

func (g naiveGroup) String() string {
	list := func(dimensions ...[]int) string {
		var names []string
		for _, d := range slices.Concat(dimensions...) {
			names = append(names, fmt.Sprint("d", d))
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	return fmt.Sprintf("{include: %s, mandatory: %s, hierarchies: [%s], joints: [%s], cap: %d}",
		list(g.mandatory, g.hierarchy, g.joint, g.others), list(g.mandatory), list(g.hierarchy), list(g.joint), g.limit)
}

func (g naiveGroup) containsCuboid(dimensions []int) bool {
	count := func(rule []int) int {
		return len(slices.DeleteFunc(slices.Clone(rule), func(d int) bool { return !slices.Contains(dimensions, d) }))
	}
	levels, joint := count(g.hierarchy), count(g.joint)
	return count(g.excluded) == 0 && count(g.mandatory) == len(g.mandatory) && count(g.hierarchy[:levels]) == levels &&
		(joint == 0 || joint == len(g.joint)) && min(levels, 1)+min(joint, 1)+count(g.others) <= g.limit
}

func TestLatticeMatchesBruteForce(t *testing.T) {
	const n = 7
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		groups, text := make([]naiveGroup, 1+random.IntN(3)), formatCubeWithDimensions(n)+"groups:\n"
		for i := range groups {
			g := &groups[i]
			rules := []*[]int{&g.mandatory, &g.hierarchy, &g.hierarchy, &g.joint, &g.others, &g.others, &g.excluded}
			for _, d := range random.Perm(n) {
				rule := rules[random.IntN(len(rules))]
				*rule = append(*rule, d)
			}
			g.limit = 1 + random.IntN(5)
			text += fmt.Sprintf("  - %s\n", g)
		}
		c := mustParseCube(t, text)
		expected := &cube.Lattice{Cuboids: []cube.CuboidID{c.GetBaseCuboid()}}
		for id := c.GetBaseCuboid() - 1; id < c.GetBaseCuboid(); id-- {
			if slices.ContainsFunc(groups, func(g naiveGroup) bool { return g.containsCuboid(id.ListDimensions(n)) }) {
				expected.Cuboids = append(expected.Cuboids, id)
			}
		}
		for i, id := range expected.Cuboids {
			var parents []int
			for p, parent := range expected.Cuboids[:i] {
				between := func(other cube.CuboidID) bool { return parent.ContainsAll(other) && other.ContainsAll(id) }
				if parent.ContainsAll(id) && !slices.ContainsFunc(expected.Cuboids[p+1:i], between) {
					parents = append(parents, p)
				}
			}
			expected.Parents = append(expected.Parents, parents)
		}
		require.Equal(t, expected, c.GetLattice(), text)
	}
}

func TestGrainsFormAHierarchy(t *testing.T) {
	for text, expected := range map[string]int{
		"[hour_start, month_start, day_start]":                        4,
		"[week_start, day_start]":                                     3,
		"[month_start, week_start, day_start]":                        6,
		"[day_start, hour_start]\ngroups: [{joints: [[hour_start]]}]": 4,
	} {
		require.Len(t, mustParseCube(t, "columns: {a: int}\ndimensions: "+text).GetLattice().Cuboids, expected, text)
	}
}

func TestLatticeLimits(t *testing.T) {
	require.Len(t, mustParseCube(t, formatCubeWithDimensions(15)).GetLattice().Cuboids, cube.MaxCuboids)
	require.Len(t, mustParseCube(t, formatCubeWithDimensions(63)+"groups: [{cap: 1}]").GetLattice().Cuboids, 65)
	for text, expected := range map[string]string{
		formatCubeWithDimensions(16): "65536 cuboids",
		formatCubeWithDimensions(63): "9223372036854775808 cuboids",
		formatCubeWithDimensions(64): "at most 63 dimensions",
		formatCubeWithDimensions(16) + "groups: [{mandatory: [d0]}, {mandatory: [d1]}]": "groups together",
	} {
		_, err := parseCube(text)
		require.ErrorContains(t, err, expected)
	}
}

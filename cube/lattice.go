package cube

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

const (
	// MaxDimensions keeps a cuboid's id a positive 64-bit integer.
	MaxDimensions = 63
	// MaxCuboids limits the build work and the statistics of each segment.
	MaxCuboids = 32768
)

// CuboidID is a set of a cube's dimensions. The highest of its bits is the first dimension.
type CuboidID uint64

// GetDimensionBit returns the cuboid that has only the dimension at that index, in a cube of dimensionCount dimensions.
func GetDimensionBit(dimension, dimensionCount int) CuboidID {
	return 1 << (dimensionCount - 1 - dimension)
}

// ListDimensions returns the indexes of the cuboid's dimensions, in a cube of dimensionCount dimensions.
func (id CuboidID) ListDimensions(dimensionCount int) []int {
	dimensions := make([]int, 0, id.Len())
	for i := range dimensionCount {
		if id.ContainsAll(GetDimensionBit(i, dimensionCount)) {
			dimensions = append(dimensions, i)
		}
	}
	return dimensions
}

// Len returns the number of the cuboid's dimensions.
func (id CuboidID) Len() int { return bits.OnesCount64(uint64(id)) }

// ContainsAll reports whether the cuboid has all of other's dimensions.
func (id CuboidID) ContainsAll(other CuboidID) bool { return id&other == other }

// GetBaseCuboid returns the cuboid of every dimension.
func (c *Cube) GetBaseCuboid() CuboidID { return 1<<len(c.Dimensions) - 1 }

// Lattice is the cuboids of a cube, and which of them each can be rolled up from.
type Lattice struct {
	// Cuboids is in descending order, so the base is first and parents precede their children.
	Cuboids []CuboidID
	// Parents has, for each cuboid, the indexes of its minimal supersets, ascending.
	Parents [][]int
}

// GetLattice returns the union of the groups' cuboids and the base cuboid.
func (c *Cube) GetLattice() *Lattice {
	c.latticeOnce.Do(func() {
		l := &Lattice{Cuboids: slices.SortedFunc(maps.Keys(c.enumerateCuboids()), compareDescending)}
		for _, id := range l.Cuboids {
			l.Parents = append(l.Parents, l.findIndexes(c.findParents(id)))
		}
		c.lattice = l
	})
	return c.lattice
}

func compareDescending(a, b CuboidID) int { return cmp.Compare(b, a) }

// ExceedsMaxCuboids reports whether the groups together have more than MaxCuboids cuboids.
func (c *Cube) ExceedsMaxCuboids() bool { return len(c.enumerateCuboids()) > MaxCuboids }

// enumerateCuboids returns the set of cuboids. It skips the remaining groups once the set exceeds MaxCuboids.
func (c *Cube) enumerateCuboids() map[CuboidID]bool {
	set := map[CuboidID]bool{c.GetBaseCuboid(): true}
	for _, group := range c.Groups {
		if len(set) <= MaxCuboids {
			addUnitCombinations(group.Mandatory, group.Units, group.Cap, set)
		}
	}
	return set
}

// findParents collects the minimal supersets from each group, which avoids comparing all pairs of cuboids.
func (c *Cube) findParents(id CuboidID) []CuboidID {
	if id == c.GetBaseCuboid() {
		return nil
	}
	candidates := []CuboidID{c.GetBaseCuboid()}
	for _, group := range c.Groups {
		candidates = append(candidates, group.findMinimalSupersets(id)...)
	}
	slices.Sort(candidates) // a subset comes before its supersets
	var minimal []CuboidID
	for _, candidate := range candidates {
		if !slices.ContainsFunc(minimal, candidate.ContainsAll) {
			minimal = append(minimal, candidate)
		}
	}
	return minimal
}

func (l *Lattice) findIndexes(ids []CuboidID) []int {
	var indexes []int
	for _, id := range slices.Backward(ids) {
		i, _ := slices.BinarySearchFunc(l.Cuboids, id, compareDescending)
		indexes = append(indexes, i)
	}
	return indexes
}

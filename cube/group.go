package cube

import "slices"

// Group is an aggregation group. Its cuboids are the mandatory dimensions together with
// one level each of up to Cap of its units.
type Group struct {
	Mandatory CuboidID
	Units     []Unit
	Cap       int
}

// Unit lists the levels of a hierarchy. Each level includes the dimensions of the preceding levels.
// A joint or a single dimension has one level.
type Unit []CuboidID

// CountCuboids returns the number of the group's cuboids without listing them. It is at most 2^63.
func (g Group) CountCuboids() uint64 {
	combinationCounts := make([]uint64, g.Cap+1) // indexed by the number of units chosen
	combinationCounts[0] = 1
	for _, unit := range g.Units {
		for unitCount := g.Cap; unitCount > 0; unitCount-- {
			combinationCounts[unitCount] += combinationCounts[unitCount-1] * uint64(len(unit))
		}
	}
	var total uint64
	for _, n := range combinationCounts {
		total += n
	}
	return total
}

// addUnitCombinations adds to set every extension of id by up to limit of the units.
func addUnitCombinations(id CuboidID, units []Unit, limit int, set map[CuboidID]bool) {
	set[id] = true
	if limit == 0 {
		return
	}
	for i, unit := range units {
		for _, level := range unit {
			addUnitCombinations(id|level, units[i+1:], limit-1, set)
		}
	}
}

// findMinimalSupersets returns the group's smallest cuboids that are proper supersets of id.
func (g Group) findMinimalSupersets(id CuboidID) []CuboidID {
	smallest, unitCount := g.Mandatory, 0
	for _, unit := range g.Units {
		if needed := id & unit[len(unit)-1]; needed != 0 {
			smallest |= unit[slices.IndexFunc(unit, func(level CuboidID) bool { return level.ContainsAll(needed) })]
			unitCount++
		}
	}
	switch {
	case !smallest.ContainsAll(id) || unitCount > g.Cap:
		return nil
	case smallest != id:
		return []CuboidID{smallest}
	}
	var next []CuboidID
	for _, unit := range g.Units {
		step := slices.IndexFunc(unit, func(level CuboidID) bool { return !id.ContainsAll(level) })
		if step > 0 || step == 0 && unitCount < g.Cap {
			next = append(next, id|unit[step])
		}
	}
	return next
}

package aggregate

import (
	"streamcube/internal/rank"
	"streamcube/internal/vector"
)

// Groups assigns input cells to output groups. It also has buffers that columns reuse, so it is not safe for
// concurrent use.
type Groups struct {
	GroupByCell []uint32
	Count       int // no group is empty
	Ranker      rank.Ranker

	starts, members []uint32 // see buildMemberIndex
	hasMemberIndex  bool
}

// Reset prepares for cellCount cells. The caller then sets GroupByCell and Count.
func (g *Groups) Reset(cellCount int) {
	g.GroupByCell, g.Count, g.hasMemberIndex = vector.ResizeSlice(g.GroupByCell, cellCount), 0, false
}

// GetMembers returns the cells of a group, in ascending order.
func (g *Groups) GetMembers(group int) []uint32 {
	if !g.hasMemberIndex {
		g.buildMemberIndex()
	}
	return g.members[g.starts[group]:g.starts[group+1]]
}

// buildMemberIndex sorts the cells by group with a counting sort.
func (g *Groups) buildMemberIndex() {
	starts, members := vector.ResizeZeroed(g.starts, g.Count+2), vector.ResizeSlice(g.members, len(g.GroupByCell))
	for _, group := range g.GroupByCell {
		starts[group+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for cell, group := range g.GroupByCell {
		members[starts[group+1]] = uint32(cell)
		starts[group+1]++
	}
	g.starts, g.members, g.hasMemberIndex = starts, members, true
}

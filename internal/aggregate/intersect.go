package aggregate

import (
	"math/bits"

	"streamcube/internal/rank"
)

// Intersector holds the working memory for intersecting the sets of an exact distinct count.
type Intersector struct {
	ranker              rank.Ranker
	intersection, union []uint32
}

// CountIntersection computes the union of the sets in each of cellLists, and returns the size of the intersection
// of those unions. cellLists must not be empty.
func (in *Intersector) CountIntersection(s *SetColumn, cellLists [][]uint32) int {
	for i, cells := range cellLists {
		in.union = in.ranker.AppendUnion(in.union[:0], s.listSets(nil, cells), bits.Len32(s.mask))
		if i == 0 {
			in.intersection, in.union = in.union, in.intersection
		} else {
			in.intersection = intersectSorted(in.intersection, in.union)
		}
	}
	return len(in.intersection)
}

// intersectSorted removes from ids, in place, the IDs that are not in others. Both must be sorted.
func intersectSorted(ids, others []uint32) []uint32 {
	intersection := ids[:0]
	for _, id := range ids {
		for len(others) > 0 && others[0] < id {
			others = others[1:]
		}
		if len(others) > 0 && others[0] == id {
			intersection = append(intersection, id)
		}
	}
	return intersection
}

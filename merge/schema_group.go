package merge

import (
	"slices"

	"streamcube/catalog"
	"streamcube/cube"
)

// schemaGroup is a set of segments that can be merged, because they store the same dimensions and measures. A
// merge across groups would lose those that only one group has.
type schemaGroup struct {
	definition catalog.Definition // of the outputs: the newest with this schema
	segments   []catalog.Segment
}

func groupBySchema(current catalog.Definition, segments []catalog.Segment) []schemaGroup {
	groups := []schemaGroup{{definition: current}}
	for _, s := range segments {
		i := slices.IndexFunc(groups, func(group schemaGroup) bool { return hasSameSchema(group.definition.Cube, s.Definition.Cube) })
		if i < 0 {
			i, groups = len(groups), append(groups, schemaGroup{})
		}
		if s.Definition.Version > groups[i].definition.Version {
			groups[i].definition = s.Definition
		}
		groups[i].segments = append(groups[i].segments, s)
	}
	return groups
}

func hasSameSchema(a, b *cube.Cube) bool {
	return hasSameElements(a.Dimensions, b.Dimensions) && hasSameElements(a.Measures, b.Measures)
}

func hasSameElements[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(item T) bool { return !slices.Contains(b, item) })
}

// hasSameCuboids reports whether a segment has the cuboids that a merge would give it, under
// the same ids.
func (group schemaGroup) hasSameCuboids(s catalog.Segment) bool {
	return s.Definition.ID == group.definition.ID || slices.Equal(s.Definition.Dimensions, group.definition.Dimensions) &&
		slices.Equal(s.Definition.GetLattice().Cuboids, group.definition.GetLattice().Cuboids)
}

// isUpToDate reports whether merging a segment alone would only copy it.
func (group schemaGroup) isUpToDate(s catalog.Segment) bool {
	return !s.HasLocalIDs && group.hasSameCuboids(s) && s.Definition.Build == group.definition.Build
}

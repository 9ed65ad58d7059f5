package build

import (
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
)

// newFlatBaseSource returns a source that builds one base cuboid table per split or, with shard_by, per shard.
func (j *job) newFlatBaseSource(splits []split) baseSource {
	partitions := make([][]split, len(splits))
	for i := range splits {
		splits[i].dimensions = j.prependShardColumn(splits[i].dimensions)
		partitions[i] = splits[i : i+1]
	}
	if shards := j.report.Shards; shards.By != 0 && shards.Count > 1 {
		partitions = partitionByShard(splits, shards.Count)
	}
	return func(add func(*cuboid.Table) error) error {
		return tryRunParallel(len(partitions), func(i int) error {
			var parts []cuboid.Part
			for _, s := range partitions[i] {
				parts = append(parts, j.newEventPart(s))
			}
			clear(partitions[i]) // to free their memory
			return add(cuboid.GroupParts(parts...))
		})
	}
}

// newEventPart converts a split to a part with one row per event.
func (j *job) newEventPart(s split) cuboid.Part {
	part := cuboid.Part{Dimensions: s.dimensions}
	for measureIndex, m := range j.Cube.Measures {
		var arguments []*vector.Vector
		for _, column := range m.ListColumns() {
			arguments = append(arguments, s.inputs[findInputIndex(j.Cube, column)])
		}
		if m.UsesIDs() {
			arguments[0] = s.localIDs[measureIndex]
		}
		part.Measures = append(part.Measures, m.NewEventColumn(s.rowCount, arguments...))
	}
	return part
}

package cubefile

import (
	"go.yaml.in/yaml/v4"

	"streamcube/cube"
)

func (p *fileParser) readBuild(node *yaml.Node) {
	keys, b := p.readFields(node, "build", "algorithm", "shard_by", "sampling_percent", "planner"), &p.cube.Build
	if algorithm := p.readEnum(keys["algorithm"], "algorithm", "auto", cube.InMemory, cube.Layered); algorithm != "auto" {
		b.Algorithm = algorithm
	}
	b.SamplingPercent = p.readPositiveInt(keys["sampling_percent"], "sampling_percent", 0, 100)
	b.Planner = p.readEnum(keys["planner"], "planner", "true", "false") == "true"
	if b.Planner && b.SamplingPercent%100 != 0 {
		p.addError(keys["sampling_percent"], "the planner needs statistics of every row: remove sampling_percent")
	}
	if name := keys["shard_by"]; p.checkScalar(name, "shard_by") {
		if d, ok := p.cube.FindDimensionIndex(name.Value); ok {
			b.ShardBy = p.cube.Dimensions[d].Name
		} else {
			p.addError(name, "shard_by must be a dimension, and %q is not: %s", name.Value, cube.SuggestChoice(name.Value, p.cube.ListDimensionNames(p.cube.GetBaseCuboid())))
		}
	}
}

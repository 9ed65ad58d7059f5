package admin

import (
	"context"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/storage"
	"streamcube/segment"
)

// CuboidNode is a stored cuboid. Its ids are strings in JSON, since JavaScript would round them.
type CuboidNode struct {
	ID         cube.CuboidID `json:"id,string"`
	Parent     cube.CuboidID `json:"parent,string"` // the base cuboid's is its own ID
	Dimensions []string      `json:"dimensions"`
	RowCount   int64         `json:"rows"`
	Bytes      int64         `json:"bytes"`
}

// GetCuboidTree returns a segment's cuboids, each after its parent. Unlike InspectSegment, it does not read
// the sketches, which are hundreds of megabytes for the largest lattice.
func GetCuboidTree(ctx context.Context, files storage.Store, s catalog.Segment) ([]CuboidNode, error) {
	reader, err := segment.Open(ctx, files, s.File)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	nodes := make([]CuboidNode, len(reader.Cuboids))
	for i, c := range reader.Cuboids {
		nodes[i] = CuboidNode{c.ID, c.Parent, s.Definition.ListDimensionNames(c.ID), c.RowCount, c.ByteCount}
	}
	return nodes, nil
}

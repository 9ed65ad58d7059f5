package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/internal/terminal"
)

type planCommand struct {
	Cube   string   `arg:"" name:"cube.yaml" help:"The cube file."`
	Sample []string `arg:"" optional:"" sep:"none" help:"Files of events, whose first records are sampled for size estimates and advice; - is standard input."`
	jsonFlag
}

const treeHeading = "dimensions, below a cuboid that they roll up from"

type plannedCuboid struct {
	ID         cube.CuboidID   `json:"id"`
	Dimensions []string        `json:"dimensions"`
	Parents    []cube.CuboidID `json:"parents"` // a build picks the one with the fewest rows
}

func (p *planCommand) Run(ctx context.Context, a *app) error {
	c, err := cubefile.Load(p.Cube)
	if err != nil {
		return err
	}
	if len(p.Sample) > 0 {
		return p.estimateSizes(ctx, a, c)
	}
	cuboids := planCuboids(c)
	if p.JSON {
		return a.printJSON(map[string]any{"cube": c.Name, "cuboids": cuboids})
	}
	fmt.Fprintf(a.stdout, "%s\n\n", describeSize(c))
	heading := []terminal.Column{terminal.NewRightColumn("id"), terminal.NewLeftColumn(treeHeading)}
	return a.printTable(heading, formatCuboidTree(cuboids))
}

func planCuboids(c *cube.Cube) (cuboids []plannedCuboid) {
	lattice := c.GetLattice()
	for i, id := range lattice.Cuboids {
		planned := plannedCuboid{id, c.ListDimensionNames(id), []cube.CuboidID{}}
		for _, parent := range lattice.Parents[i] {
			planned.Parents = append(planned.Parents, lattice.Cuboids[parent])
		}
		cuboids = append(cuboids, planned)
	}
	return cuboids
}

// formatCuboidTree has no statistics, so it puts a cuboid below its parent with the fewest dimensions.
func formatCuboidTree(cuboids []plannedCuboid) (rows [][]string) {
	children := map[cube.CuboidID][]plannedCuboid{}
	for _, child := range cuboids[1:] {
		parent := slices.MinFunc(child.Parents, func(a, b cube.CuboidID) int { return a.Len() - b.Len() })
		children[parent] = append(children[parent], child)
	}
	var appendSubtree func(c plannedCuboid, depth int)
	appendSubtree = func(c plannedCuboid, depth int) {
		rows = append(rows, []string{fmt.Sprint(c.ID), formatTreeLine(c.Dimensions, depth)})
		for _, child := range children[c.ID] {
			appendSubtree(child, depth+1)
		}
	}
	appendSubtree(cuboids[0], 0)
	return rows
}

func formatTreeLine(dimensions []string, depth int) string {
	return strings.Repeat("  ", depth) + "(" + strings.Join(dimensions, ", ") + ")"
}

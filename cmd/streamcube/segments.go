package main

import (
	"context"
	"strconv"

	"github.com/dustin/go-humanize"

	"streamcube/catalog"
	"streamcube/internal/terminal"
)

type segmentsCommand struct {
	cubeArgument
	jsonFlag
}

func (c *segmentsCommand) Run(ctx context.Context, a *app) error {
	return a.withCube(ctx, c.Cube, func(_ *catalog.Catalog, cube catalog.Snapshot) error {
		segments := catalog.DescribeSegments(cube.Segments)
		if c.JSON {
			return a.printJSON(segments)
		}
		var rows [][]string
		for _, s := range segments {
			rows = append(rows, []string{s.ID.String(), formatTime(s.Start), formatTime(s.End), humanize.Comma(s.EventCount),
				strconv.Itoa(s.CuboidCount), humanize.Comma(s.CellCount), formatBytes(s.Bytes), strconv.Itoa(s.DefinitionVersion)})
		}
		left, right := terminal.NewLeftColumn, terminal.NewRightColumn
		return a.printTable([]terminal.Column{right("id"), left("from"), left("until"), right("events"),
			right("cuboids"), right("cells"), right("size"), right("definition")}, rows)
	})
}

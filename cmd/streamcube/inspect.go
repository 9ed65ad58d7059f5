package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/terminal"
)

type inspectCommand struct {
	cubeArgument
	Segment catalog.ID `arg:"" help:"The segment's id."`
	jsonFlag
}

func (c *inspectCommand) Run(ctx context.Context, a *app) error {
	return a.withCube(ctx, c.Cube, func(cat *catalog.Catalog, cube catalog.Snapshot) error {
		i := slices.IndexFunc(cube.Segments, func(s catalog.Segment) bool { return s.ID == c.Segment })
		if i < 0 {
			return fmt.Errorf("cube %s has no segment %s: `streamcube segments %[1]s` lists its segments", cube.Name, c.Segment)
		}
		report, err := admin.InspectSegment(ctx, cat.Files.Store, cube.Segments[i])
		if err != nil {
			return err
		}
		if c.JSON {
			return a.printJSON(report)
		}
		return a.printSegmentReport(report)
	})
}

func (a *app) printSegmentReport(r admin.SegmentReport) error {
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, fmt.Sprintf("%s %.1f ms", step.Name, 1000*step.Seconds))
	}
	statistics := fmt.Sprintf("%.3g%% of the rows, in %s", r.SamplingPercent, english.Plural(r.SplitCount, "split", ""))
	if r.SplitCount == 0 {
		statistics = "the union of the merged segments' sketches"
	}
	fmt.Fprintf(a.stdout, "Segment %s: %s events, %s cells, %s.\n\n", r.ID, humanize.Comma(r.EventCount), humanize.Comma(r.CellCount), formatBytes(r.Bytes))
	fmt.Fprintf(a.stdout, "algorithm   %s: %s\nstatistics  %s; overlap %.2f\nshards      %d, by %s\nsteps       %s\n\n",
		r.Algorithm, r.Reason, statistics, r.Overlap, r.ShardCount, terminal.EscapeText(cmp.Or(r.ShardBy, "row count")), strings.Join(steps, ", "))

	left, right := terminal.NewLeftColumn, terminal.NewRightColumn
	var dimensions, cuboids [][]string
	for _, d := range r.Dimensions {
		dimensions = append(dimensions, []string{d.Name, humanize.Comma(int64(d.Cardinality)), fmt.Sprint(d.HasNull), d.Min, d.Max})
	}
	for _, c := range r.Cuboids {
		buildCells := []string{"-", "not built", "-"}
		if c.Built {
			buildCells = []string{fmt.Sprint(c.Parent), humanize.Comma(c.RowCount), formatBytes(c.Bytes)}
		}
		cuboids = append(cuboids, []string{fmt.Sprint(c.ID), buildCells[0], humanize.Comma(c.EstimatedRowCount), buildCells[1], buildCells[2], "(" + strings.Join(c.Dimensions, ", ") + ")"})
	}
	if err := a.printTable([]terminal.Column{left("dimension"), right("values"), left("has NULL"), left("min"), left("max")}, dimensions); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout)
	return a.printTable([]terminal.Column{right("cuboid"), right("parent"), right("estimated"), right("rows"), right("size"), left("dimensions")}, cuboids)
}

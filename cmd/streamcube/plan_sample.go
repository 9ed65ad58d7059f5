package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"streamcube/build"
	"streamcube/cube"
	"streamcube/design/advise"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/file"
	"streamcube/internal/terminal"
)

// A sample has at most maxSampleRecords records, and its record count times the cuboid count is at most
// maxSketchUpdates.
const maxSampleRecords, maxSketchUpdates = 250_000, 1 << 28

type estimatedCuboid struct {
	ID         cube.CuboidID  `json:"id"`
	Dimensions []string       `json:"dimensions"`
	Parent     *cube.CuboidID `json:"parent"`
	Rows       int64          `json:"rows"`
	Bytes      int64          `json:"bytes"`
}

func (p *planCommand) estimateSizes(ctx context.Context, a *app, c *cube.Cube) error {
	if err := checkEventTime(c, p.Cube); err != nil {
		return err
	}
	sample, err := a.readSample(ctx, c, p.Sample, min(maxSampleRecords, maxSketchUpdates/len(c.GetLattice().Cuboids)))
	if err != nil {
		return err
	}
	if sample.Kept == 0 {
		return errors.Join(errors.New("the sample has no event that the cube would keep"), sample.BadRecordErr)
	}
	if sample.BadRecordErr != nil {
		a.printNote("Rejected %s of the sample's records. First error: %v.", humanize.Comma(sample.Rejected), sample.BadRecordErr)
	}
	a.reportUnseenColumns(sample.UnseenColumns)
	estimate := build.EstimateCuboidSizes(c, sample.Splits)
	if p.JSON {
		return a.printJSON(newEstimateReport(c, sample, estimate))
	}
	return a.printSizeEstimate(c, sample, estimate)
}

// readSample decodes the first maxRecords records of files.
func (a *app) readSample(ctx context.Context, c *cube.Cube, files []string, maxRecords int) (ingest.Preview, error) {
	paths, err := a.expandPaths(files)
	if err != nil {
		return ingest.Preview{}, err
	}
	tables, err := file.ReadLookups(ctx, c)
	if err != nil {
		return ingest.Preview{}, err
	}
	decoder := decode.New(c)
	decoder.SetLookupTables(tables)
	source := file.NewSource(ctx, file.Options{Cube: c, Paths: paths, Stdin: a.stdin, HeadOnly: true})
	defer source.Close()
	return ingest.ReadPreview(ctx, source, decoder, maxRecords)
}

func newEstimateReport(c *cube.Cube, sample ingest.Preview, f build.SegmentEstimate) map[string]any {
	var cuboids []estimatedCuboid
	for _, e := range f.Cuboids {
		cuboids = append(cuboids, estimatedCuboid{e.ID, c.ListDimensionNames(e.ID), &e.Parent, e.RowCount, e.MemorySize})
	}
	cuboids[0].Parent = nil
	cardinalities := map[string]int{}
	for d, dimension := range c.Dimensions {
		cardinalities[dimension.Name] = f.Dimensions[d].Values.Len()
	}
	rows, bytes := f.SumSizes()
	return map[string]any{
		"cube": c.Name, "cuboids": cuboids, "rows": rows, "bytes": bytes, "cardinalities": cardinalities, "advice": advise.AnalyzeCube(c, f),
		"sample": map[string]any{"events": f.EventCount, "rejected": sample.Rejected, "whole": sample.IsComplete},
	}
}

// printSizeEstimate prints the totals and advice last, so that they remain visible after a long tree.
func (a *app) printSizeEstimate(c *cube.Cube, sample ingest.Preview, f build.SegmentEstimate) error {
	var tree [][]string
	for _, e := range f.Cuboids {
		tree = append(tree, []string{fmt.Sprint(e.ID), humanize.Comma(e.RowCount), formatBytes(e.MemorySize), formatTreeLine(c.ListDimensionNames(e.ID), e.Depth)})
	}
	heading := []terminal.Column{terminal.NewRightColumn("id"), terminal.NewRightColumn("rows"), terminal.NewRightColumn("bytes"), terminal.NewLeftColumn(treeHeading)}
	if err := a.printTable(heading, tree); err != nil {
		return err
	}
	var cardinalities []string
	for d, dimension := range c.Dimensions {
		cardinalities = append(cardinalities, dimension.Name+" "+humanize.Comma(int64(f.Dimensions[d].Values.Len())))
	}
	rows, bytes := f.SumSizes()
	scope := map[bool]string{true: "the sample's", false: "the first"}[sample.IsComplete]
	lines := []string{
		"", "Values: " + strings.Join(cardinalities, ", ") + ".",
		fmt.Sprintf("For %s %s events, %s of %s cuboids are built, with about %s rows: up to %s in memory, before packing.",
			scope, humanize.Comma(int64(f.EventCount)), humanize.Comma(int64(len(f.Cuboids))), humanize.Comma(int64(len(c.GetLattice().Cuboids))),
			humanize.Comma(rows), formatBytes(bytes)),
	}
	for _, advice := range advise.AnalyzeCube(c, f) {
		lines = append(lines, "", "Advice: "+advice.Text)
	}
	_, err := fmt.Fprintln(a.stdout, terminal.EscapeLines(strings.Join(lines, "\n")))
	return err
}

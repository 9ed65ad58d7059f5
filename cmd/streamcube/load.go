package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/ingest"
	"streamcube/ingest/file"
	"streamcube/internal/terminal"
)

type loadCommand struct {
	Cube    string   `arg:"" name:"cube.yaml" help:"The cube file."`
	Files   []string `arg:"" name:"file" sep:"none" help:"Files, directories or globs; - is standard input."`
	SkipBad bool     `help:"Store bad records as rejects instead of failing."`
	Force   bool     `help:"Load a file even if its content, or a prefix of it, was loaded before."`
	dataLossFlag
}

func (l *loadCommand) Run(ctx context.Context, a *app) error {
	startTime := time.Now()
	c, err := cubefile.Load(l.Cube)
	if err != nil {
		return err
	}
	if err := checkEventTime(c, l.Cube); err != nil {
		return err
	}
	paths, err := a.expandPaths(l.Files)
	if err != nil {
		return err
	}
	tables, err := file.ReadLookups(ctx, c)
	if err != nil {
		return err
	}
	a.catalogOptions.OnCreate = func(dir string) { a.printNote("Created the data directory %s.", getAbsolutePath(dir)) }
	cat, err := a.catalogOptions.Open(ctx, a.dataDirectory)
	if err != nil {
		return err
	}
	defer cat.Close()
	proposal, err := ingest.ProposeDefinition(ctx, cat, c, tables, l.AllowDataLoss)
	if err != nil {
		return err
	}
	edit, err := l.loadFiles(ctx, a, cat, proposal, file.Options{Cube: c, Paths: paths, Stdin: a.stdin, Force: l.Force})
	if _, isBadRecord := errors.AsType[*ingest.BadRecordError](err); isBadRecord {
		return fmt.Errorf("%w. Nothing was loaded: fix the record, or add --skip-bad to store bad records as rejects", err)
	} else if errors.Is(err, catalog.ErrRedefined) || errors.Is(err, catalog.ErrStale) {
		return fmt.Errorf("%w. Nothing was loaded: run the command again", err)
	} else if err != nil {
		return err
	}
	a.reportProposal(proposal)
	a.reportLoad(edit, c, time.Since(startTime))
	return nil
}

func checkEventTime(c *cube.Cube, cubeFile string) error {
	if i, hasTimeDimension := c.FindTimeDimension(); hasTimeDimension && c.TimeColumn == "" {
		return fmt.Errorf("%s needs an event time, and a file has no Kafka timestamp: add `time: {column: NAME}` to %s",
			c.Dimensions[i].Name, cubeFile)
	}
	return nil
}

func (l *loadCommand) loadFiles(ctx context.Context, a *app, cat *catalog.Catalog, proposal *catalog.Proposal, options file.Options) (_ catalog.Edit, err error) {
	if options.LoadedFiles, err = cat.Checkpoints.ListLoadedFiles(ctx, options.Cube.Name); err != nil {
		return catalog.Edit{}, err
	}
	source := file.NewSource(ctx, options)
	defer source.Close()
	stopProgress := terminal.StartProgressBar(a.stderr, "Loading", file.ComputeTotalSize(options.Paths), source.GetBytesRead)
	pipeline := &ingest.Pipeline{Catalog: cat, Definition: proposal.Definition, Proposal: proposal, Memory: a.memory.NewCombinedPool()}
	edit, err := pipeline.LoadSource(ctx, source, l.SkipBad)
	stopProgress()
	for _, skipped := range source.SkippedFiles {
		a.printNote("Skipped %s: the same content was loaded before, as %s. If its events are new, load it with --force, which counts all of them again.", skipped.Name, skipped.DuplicateOf)
	}
	if len(source.SkippedFiles) > 0 && proposal.RejectUsage.Count > 0 {
		a.printNote("Records that a skipped file had rejected are read again by: streamcube rejects %s --replay", l.Cube)
	}
	for _, title := range source.SkippedTitles {
		a.printNote("Skipped %s above the header of %s.", english.Plural(title.RowCount, "row", ""), title.Name)
	}
	return edit, err
}

func (a *app) reportLoad(edit catalog.Edit, c *cube.Cube, elapsed time.Duration) {
	counters := edit.Counters
	fmt.Fprintf(a.stdout, "Loaded %s into %s: %s in %.2f s.\n",
		english.Plural(int(counters.Kept), "event", ""), c.Name, english.Plural(len(edit.Add), "segment", ""), elapsed.Seconds())
	if counters.Rejected > 0 {
		a.printNote("Rejected %s. To list the causes, run: streamcube rejects %s", english.Plural(int(counters.Rejected), "bad record", ""), c.Name)
	}
	if filtered := counters.Filtered - counters.Expired - counters.Unmatched; filtered > 0 {
		a.printNote("Filtered out %s.", english.Plural(int(filtered), "event", ""))
	}
	if counters.Unmatched > 0 {
		a.printNote("Filtered out %s for which an inner join had no row.", english.Plural(int(counters.Unmatched), "event", ""))
	}
	if counters.Expired > 0 {
		a.printNote("Filtered out %s older than the cube's retention.", english.Plural(int(counters.Expired), "event", ""))
	}
	for _, name := range slices.Sorted(maps.Keys(edit.Columns)) {
		if column, _ := c.FindColumn(name); edit.Columns[name].Rounded > 0 {
			a.printNote("Rounded %s of %s to %s.", english.Plural(int(edit.Columns[name].Rounded), "value", ""), name, column.Type)
		}
	}
	a.reportUnseenColumns(slices.DeleteFunc(edit.Columns.ListUnseenColumns(), func(name string) bool { column, _ := c.FindColumn(name); return column.Optional }))
}

func (a *app) reportUnseenColumns(columns []string) {
	if len(columns) > 0 {
		a.printNote("No event had a value for %s: check the cube file's names and paths.", strings.Join(columns, ", "))
	}
}

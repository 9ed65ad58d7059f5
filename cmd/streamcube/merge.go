package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/merge"
)

type mergeCommand struct {
	cubeArgument
	Segments []catalog.ID `arg:"" optional:"" name:"segment" help:"The segments to merge, by the ids that 'segments' lists."`
	All      bool         `help:"Merge all of the cube's segments."`
}

func (c *mergeCommand) Run(ctx context.Context, a *app) error {
	if c.All == (len(c.Segments) > 0) {
		return usageError("specify either segment ids or --all, but not both")
	}
	return a.withCube(ctx, c.Cube, func(cat *catalog.Catalog, before catalog.Snapshot) error {
		// Nothing else runs in this process, so the merge gets more memory than in a daemon.
		merger := merge.Merger{Catalog: cat, Memory: memory.NewPool(a.memory.Total / 2)}
		if err := merger.MergeAndWait(ctx, before.Name, catalog.MergeRequest{All: c.All, Segments: c.Segments}); err != nil {
			return err
		}
		after, err := cat.Manifest.GetSnapshot(ctx, before.Name)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "Cube %s had %s, and now has %d.\n", after.Name, english.Plural(len(before.Segments), "segment", ""), len(after.Segments))
		if c.All && len(after.Segments) > 1 {
			a.printNote("Segments with different time windows or definitions are not merged.")
		}
		_, err = cat.Files.SweepGarbage(ctx) // Without a daemon, nothing else deletes what earlier merges retired.
		return err
	})
}

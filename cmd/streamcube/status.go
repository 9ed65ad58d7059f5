package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/catalog"
	"streamcube/internal/terminal"
)

type statusCommand struct{ jsonFlag }

func (c *statusCommand) Run(ctx context.Context, a *app) error {
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		statuses, err := cat.Statuses.ListAll(ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return a.printJSON(statuses)
		}
		columns := []terminal.Column{terminal.NewLeftColumn("cube"), terminal.NewLeftColumn("state")}
		for _, name := range []string{"read", "kept", "filtered", "rejected", "tombstones", "lag", "segments", "size"} {
			columns = append(columns, terminal.NewRightColumn(name))
		}
		var rows [][]string
		for _, s := range statuses {
			rows = append(rows, formatStatusRow(s))
		}
		if err := a.printTable(columns, rows); err != nil {
			return err
		}
		for _, s := range statuses {
			for _, note := range listStatusNotes(s) {
				fmt.Fprintln(a.stdout, terminal.EscapeText(s.Cube+": "+note))
			}
		}
		return nil
	})
}

func formatStatusRow(s catalog.Status) []string {
	row := []string{s.Cube, s.State}
	for _, n := range []int64{s.Read, s.Kept, s.Filtered, s.Rejected, s.Tombstones, s.Lag, int64(s.SegmentCount)} {
		row = append(row, humanize.Comma(n))
	}
	return append(row, formatBytes(s.Bytes))
}

func listStatusNotes(s catalog.Status) []string {
	notes := slices.Concat(s.Problems, s.Warnings)
	if s.Unmatched > 0 {
		notes = append(notes, fmt.Sprintf("an inner join had no row for %s of the filtered events", humanize.Comma(s.Unmatched)))
	}
	for _, column := range slices.Sorted(maps.Keys(s.RoundedValues)) {
		notes = append(notes, fmt.Sprintf("the scale of column %s has rounded %s", column, english.Plural(int(s.RoundedValues[column]), "value", "")))
	}
	if s.Expired+s.Dropped > 0 {
		retention := "retention is off"
		if !s.Cutoff.IsZero() {
			retention = "retention starts at " + formatTime(&s.Cutoff)
		}
		notes = append(notes, fmt.Sprintf("%s: %s events have been dropped, and %s had already expired on arrival",
			retention, humanize.Comma(s.Dropped), humanize.Comma(s.Expired)))
	}
	return notes
}

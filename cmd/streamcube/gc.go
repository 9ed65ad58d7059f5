package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/terminal"
)

type gcCommand struct {
	Delete        bool `help:"Apply each cube's retention, and delete the files that can be deleted."`
	AllowDataLoss bool `help:"With --delete: accept a clock jump, and delete files that are not in the catalog."`
	jsonFlag
}

func (c *gcCommand) Run(ctx context.Context, a *app) error {
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		run := admin.ListUnreferencedFiles
		if c.Delete {
			run = admin.CollectGarbage
		}
		unreferencedFiles, err := run(ctx, cat, c.AllowDataLoss)
		if err != nil {
			return err
		}
		if c.JSON {
			return a.printJSON(unreferencedFiles)
		}
		return c.printFiles(a, unreferencedFiles)
	})
}

func (c *gcCommand) printFiles(a *app, unreferencedFiles []admin.UnreferencedFile) error {
	action, summary := "can be deleted", "%s (%s) can be deleted with --delete.\n"
	if c.Delete {
		action, summary = "deleted", "Deleted %s (%s).\n"
	}
	var rows [][]string
	var fileCount int
	var totalBytes int64
	for _, file := range unreferencedFiles {
		row := []string{file.File, formatBytes(file.Bytes), file.Reason, action}
		switch {
		case file.Deletable:
			fileCount, totalBytes = fileCount+1, totalBytes+file.Bytes
		case file.Reason == admin.ReasonOrphan:
			row[3] = "kept: if the catalog is not an older copy, add --allow-data-loss"
		case file.Reason == admin.ReasonForeign:
			row[3] = "kept: not created by streamcube"
		default:
			row[3] = "kept for now: a query or backup may be reading it"
		}
		rows = append(rows, row)
	}
	err := a.printTable([]terminal.Column{terminal.NewLeftColumn("file"), terminal.NewRightColumn("size"), terminal.NewLeftColumn("reason"), terminal.NewLeftColumn("action")}, rows)
	fmt.Fprintf(a.stderr, summary, english.Plural(fileCount, "file", ""), formatBytes(totalBytes))
	return err
}

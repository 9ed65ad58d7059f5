package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/terminal"
)

type verifyCommand struct{ jsonFlag }

func (c *verifyCommand) Run(ctx context.Context, a *app) error {
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		report, err := admin.VerifyCatalog(ctx, cat)
		if err != nil {
			return err
		}
		if c.JSON {
			err = a.printJSON(report)
		} else {
			for _, problem := range report.Problems {
				fmt.Fprintln(a.stdout, terminal.EscapeText(problem))
			}
			fmt.Fprintf(a.stdout, "Checked the catalog and %s (%s).\n", english.Plural(report.FileCount, "file", ""), formatBytes(report.Bytes))
		}
		if err == nil && len(report.Problems) > 0 {
			err = fmt.Errorf("%s has %s: restore it from a backup, or drop the cube and read its events again",
				a.describeCatalogLocation(), english.Plural(len(report.Problems), "problem", ""))
		}
		return err
	})
}

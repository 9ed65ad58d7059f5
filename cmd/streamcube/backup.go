package main

import (
	"context"
	"fmt"

	"streamcube/admin"
	"streamcube/catalog"
)

type backupCommand struct {
	Dir string `arg:"" help:"A new or empty directory. The backup is a complete data directory."`
}

func (c *backupCommand) Run(ctx context.Context, a *app) error {
	if err := a.withCatalog(ctx, func(cat *catalog.Catalog) error { return admin.WriteBackup(ctx, cat, c.Dir) }); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "Copied. Verifying %s...\n", c.Dir)
	backup := *a
	backup.dataDirectory, backup.catalogOptions = c.Dir, catalog.Options{}
	return new(verifyCommand).Run(ctx, &backup)
}

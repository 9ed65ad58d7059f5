package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"streamcube/catalog"
)

// cubeArgument is embedded by the commands that work on one cube of the data directory.
type cubeArgument struct {
	Cube string `arg:"" help:"The cube's name."`
}

// dataLossFlag is embedded by the commands that take a cube file.
type dataLossFlag struct {
	AllowDataLoss bool `help:"Accept a retention that deletes stored events, and a lookup update that removes over half of its rows."`
}

// withCatalog opens the existing catalog, calls fn, and closes the catalog.
func (a *app) withCatalog(ctx context.Context, fn func(*catalog.Catalog) error) error {
	c, err := a.catalogOptions.OpenExisting(ctx, a.dataDirectory)
	if err != nil {
		return err
	}
	return errors.Join(fn(c), c.Close())
}

// withCube is like withCatalog, and also passes fn a snapshot of the cube name.
func (a *app) withCube(ctx context.Context, name string, fn func(*catalog.Catalog, catalog.Snapshot) error) error {
	return a.withCatalog(ctx, func(c *catalog.Catalog) error {
		cube, err := c.Manifest.GetSnapshot(ctx, name)
		if err != nil {
			return err
		}
		return fn(c, cube)
	})
}

func getAbsolutePath(path string) string {
	absolute, _ := filepath.Abs(path) // empty if there is no working directory
	return cmp.Or(absolute, path)
}

// reportProposal prints what a committed proposal has changed.
func (a *app) reportProposal(p *catalog.Proposal) {
	for _, change := range p.Changes {
		a.printNote("Changed cube %s, %s", p.Definition.Name, change)
	}
	if p.HasUnusedOffsets {
		a.printNote("%s", catalog.DescribeUnusedOffsets(p.Definition.Name))
	}
}

// describeCatalogLocation returns the catalog's location for messages. It omits a database URL, which may contain a
// password.
func (a *app) describeCatalogLocation() string {
	if a.catalogOptions.DatabaseURL != "" {
		return "the catalog"
	}
	return a.dataDirectory
}

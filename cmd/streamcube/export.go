package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/storage"
	"streamcube/internal/terminal"
	"streamcube/query"
)

type exportCommand struct {
	cubeArgument
	Dir string `arg:"" optional:"" help:"A new or empty directory for the files (default: CUBE-export)."`
	jsonFlag
}

func (c *exportCommand) Run(ctx context.Context, a *app) error {
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		return cat.Leases.RunPinned(ctx, func() error { return c.exportCube(ctx, a, cat) })
	})
}

func (c *exportCommand) exportCube(ctx context.Context, a *app, cat *catalog.Catalog) error {
	cube, err := cat.Manifest.GetSnapshot(ctx, c.Cube)
	if err != nil {
		return err
	}
	dir := cmp.Or(c.Dir, cube.Name+"-export")
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: an export needs a new or empty directory", dir)
	}
	if common := admin.FindCommonDefinition(cube); common.ID != cube.ID {
		a.printNote("Exporting version %d of the cube, because some segments lack the dimensions or measures of later versions.", common.Version)
	}
	engine := query.NewEngine(cat, a.memory.NewCombinedPool())
	defer engine.Close()
	engine.Timeout = 0
	files, err := admin.ExportCuboids(ctx, engine, cube, storage.NewDisk(dir))
	if err != nil {
		return fmt.Errorf("the export in %s is incomplete: %w", dir, err)
	}
	if c.JSON {
		return a.printJSON(files)
	}
	var rows [][]string
	for _, f := range files {
		rows = append(rows, []string{filepath.Join(dir, f.Name), humanize.Comma(int64(f.RowCount)), strings.Join(f.Dimensions, ", ")})
	}
	return a.printTable([]terminal.Column{terminal.NewLeftColumn("file"), terminal.NewRightColumn("rows"), terminal.NewLeftColumn("dimensions")}, rows)
}

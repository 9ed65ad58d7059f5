package admin

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/storage"
	"streamcube/query"
	"streamcube/query/output"
)

// maxConcurrentExports limits the cuboids in memory, since the engine does not account for a result after returning it.
const maxConcurrentExports = 2

// ExportedFile describes the file of one exported cuboid.
type ExportedFile struct {
	Name       string   `json:"file"`
	Dimensions []string `json:"dimensions"`
	RowCount   int      `json:"rows"`
}

// FindCommonDefinition returns the newest definition whose dimensions and measures all segments have.
func FindCommonDefinition(s catalog.Snapshot) catalog.Definition {
	common := s.Definition
	for _, stored := range s.Segments {
		// A later definition can only add to an earlier one.
		if d := stored.Definition; len(d.Dimensions) < len(common.Dimensions) || len(d.Measures) < len(common.Measures) {
			common = d
		}
	}
	return common
}

// ExportCuboids writes a file for each cuboid of the definition from FindCommonDefinition, with the cells of
// all the snapshot's segments combined. The caller must keep their files pinned.
func ExportCuboids(ctx context.Context, engine *query.Engine, s catalog.Snapshot, destination storage.Store) ([]ExportedFile, error) {
	c := FindCommonDefinition(s).Cube
	files := make([]ExportedFile, len(c.GetLattice().Cuboids))
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(maxConcurrentExports)
	for i, id := range c.GetLattice().Cuboids {
		writers.Go(func() error {
			cells, err := queryCuboid(ctx, engine, s, c, c.ListDimensionNames(id))
			if err != nil {
				return fmt.Errorf("cuboid %d: %w", id, err)
			}
			files[i] = ExportedFile{fmt.Sprintf("cuboid-%d.parquet", id), c.ListDimensionNames(id), cells.Len()}
			return storage.WriteFile(ctx, destination, files[i].Name, func(w io.Writer) error { return output.Formats["parquet"].Write(w, cells) })
		})
	}
	return files, writers.Wait()
}

// queryCuboid returns a cuboid's cells, with each measure's column named as in the cube file.
func queryCuboid(ctx context.Context, engine *query.Engine, s catalog.Snapshot, c *cube.Cube, dimensions []string) (*query.Result, error) {
	var names, items []string
	for _, d := range dimensions {
		names, items = append(names, d), append(items, quoteIdentifier(d))
	}
	keys := strings.Join(items, ", ")
	for _, m := range c.Measures {
		names, items = append(names, formatResolvedMeasure(m)), append(items, formatMeasureCall(m))
	}
	sql := "select " + strings.Join(items, ", ") + " from " + quoteIdentifier(c.Name)
	if keys != "" {
		sql += " group by " + keys
	}
	result, err := engine.ExecuteSQLAt(ctx, s, sql)
	if err != nil {
		return nil, err
	}
	return &query.Result{Names: names, Columns: result.Columns, Zone: result.Zone}, nil
}

func quoteIdentifier(name string) string { return pgx.Identifier{name}.Sanitize() }

// formatMeasureCall returns a measure in SQL with its columns quoted, since a name may be a keyword.
func formatMeasureCall(m aggregate.Measure) string {
	for _, argument := range []*aggregate.Argument{&m.Argument, &m.Weight} {
		if argument.Column != "" && !argument.IsExpression {
			argument.Column, argument.IsExpression = quoteIdentifier(argument.Column), true
		}
	}
	return formatResolvedMeasure(m)
}

// formatResolvedMeasure returns the SQL call that selects a measure. For a percentile measure, it selects the median.
func formatResolvedMeasure(m aggregate.Measure) string {
	if m.Function == "approx_percentile" {
		return strings.TrimSuffix(m.String(), ")") + ", 0.5)"
	}
	return m.String()
}

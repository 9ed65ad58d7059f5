package query

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// Statement is a parsed query, and the values of its parameters.
type Statement struct {
	Tree *pg.Node
	// Parameters without a type get the one that their use implies, if any.
	Parameters []expr.Parameter
}

// ExecuteStatement is ExecuteSQL for a parsed statement.
func (e *Engine) ExecuteStatement(ctx context.Context, statement Statement) (*Result, error) {
	return e.executeWithTimeout(ctx, e.catalog.Manifest.GetSnapshot, statement)
}

// DescribeStatement returns the result's columns with no rows, and reads no segment. The parameters may be NULL.
func (e *Engine) DescribeStatement(ctx context.Context, statement Statement) (*Result, error) {
	p, err := newPlan(ctx, e.catalog.Manifest.GetSnapshot, statement)
	if err != nil {
		return nil, err
	}
	var empty recordBatch
	for _, t := range p.types {
		empty.columns = append(empty.columns, &vector.Vector{Type: t})
	}
	return p.buildResult(empty), nil
}

// ListCubeColumns returns the names and types of a cube's SQL columns, dimensions first.
func ListCubeColumns(c *cube.Cube) (names []string, types []vector.Type) {
	for _, column := range listEventColumns(c) {
		names, types = append(names, column.name), append(types, column.Type)
	}
	return names, types
}

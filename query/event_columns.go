package query

import (
	"fmt"
	"slices"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// listEventColumns returns a cube's SQL columns: the dimensions, each in the slot of its index, and then
// the other event columns.
func listEventColumns(c *cube.Cube) (columns []namedExpr) {
	for _, d := range c.Dimensions {
		columns = append(columns, namedExpr{d.Name, expr.NewColumn(len(columns), d.Name, d.Type)})
	}
	for _, column := range c.ListAllColumns() {
		if _, isDimension := c.FindDimensionIndex(column.Name); !isDimension && !c.IsUnnamedColumn(column.Name) {
			columns = append(columns, namedExpr{column.Name, expr.NewColumn(len(columns), column.Name, column.Type)})
		}
	}
	return columns
}

// isNeverNull reports whether e is known to be non-NULL for every event.
func (s *scan) isNeverNull(e *expr.Expr) bool {
	return s.isTime(e) || e.IsConstant() && !e.Value.Null || e.Op == "coalesce" && slices.ContainsFunc(e.Args, s.isNeverNull)
}

// planRawEvents plans an ungrouped SELECT of event columns, which is valid only if the filter is constant false.
// Clients use such a query to get a table's columns.
func (s *scan) planRawEvents(columns []namedExpr) (relation, error) {
	if !slices.ContainsFunc(s.conditions, func(c condition) bool { return c.IsConstant() && !c.Value.IsTrue() }) {
		return relation{}, s.newGroupingRequiredError()
	}
	var none recordBatch
	for _, column := range columns {
		none.columns = append(none.columns, &vector.Vector{Type: column.Type})
	}
	s.plan.steps = append(s.plan.steps, func(*execContext, recordBatch) (recordBatch, error) { return none, nil })
	return newRelation(columns, len(columns)), nil
}

func (s *scan) newGroupingRequiredError() error {
	return fmt.Errorf("cube %s stores aggregates, not single events: "+
		"use GROUP BY, DISTINCT or an aggregate, as in select %s, count(*) from %[1]s group by 1",
		s.Name, s.Dimensions[0].Name)
}

// rewriteOverDimensions rewrites an expression of event columns to read only dimensions, using the coarsest grains
// that give the same result. It fails if no equivalent expression exists.
func (s *scan) rewriteOverDimensions(e *expr.Expr) (*expr.Expr, error) {
	return s.plan.rewriteExpr(e, func(e *expr.Expr) (*expr.Expr, error) {
		if s.isDerived(e) {
			return s.resolveDerivedColumn(e.Name)
		}
		if dimension, err := s.findComputedDimension(e); dimension != nil || err != nil {
			return dimension, err
		}
		if e.IsColumn() && e.Slot >= len(s.Dimensions) {
			return nil, s.newNotDimensionError(e, e)
		}
		if timestamp, unit := e.FindShiftedTime(); timestamp != nil && s.isTime(timestamp) && !s.isDimension(timestamp) {
			return s.rewriteShiftedTime(e, timestamp, unit)
		}
		if len(e.Args) == 0 || !s.isTime(e.Args[0]) {
			return nil, nil
		}
		rewritten, err := s.rewriteOverGrain(e)
		if err != nil {
			return nil, err
		}
		return s.addImpliedGrainBounds(rewritten)
	})
}

func (s *scan) isInAllSegments(dimension string) bool {
	return !slices.ContainsFunc(s.Segments, func(segment catalog.Segment) bool { return !hasDimension(segment, dimension) })
}

func hasDimension(segment catalog.Segment, name string) bool {
	_, has := segment.FindRange(name)
	return has
}

// newNotDimensionError returns the error for a use of a column that is not a dimension, with the suggested fix.
func (s *scan) newNotDimensionError(column, use *expr.Expr) error {
	if s.isTime(column) {
		return s.newCoarseGrainError(column, use)
	}
	fix := formatAddDimensionHint(column.Name)
	if l, _ := s.FindLookup(column.Name); l != nil {
		fix += ", or to `derived`"
	}
	return fmt.Errorf("%s is not a dimension of %s, so a query cannot filter or group by it: %s", column.Name, s.Name, fix)
}

func formatAddDimensionHint(name string) string {
	return "add " + name + " to `dimensions` in the cube file"
}

package query

import (
	"slices"
	"sync"

	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/internal/sql/expr"
)

// flatColumns is a scan's cache of the flat table's computed and lookup columns.
type flatColumns struct {
	getComputedColumns func() []computedColumn
	lookupTables       map[*cube.Lookup]*lookup.Table
	derived            map[string]*expr.Expr
}

func (s *scan) newFlatColumns() flatColumns {
	return flatColumns{sync.OnceValue(s.bindComputedColumns), map[*cube.Lookup]*lookup.Table{}, map[string]*expr.Expr{}}
}

// computedColumn is a computed column and its defining expression.
type computedColumn struct{ column, definition *expr.Expr }

// getColumnExpr returns the expression for a flat-table column. An unnamed column gets a slot that queries cannot
// reference.
func (s *scan) getColumnExpr(column cube.Column) *expr.Expr {
	if i := slices.IndexFunc(s.columns, func(known namedExpr) bool { return known.name == column.Name }); i >= 0 {
		return s.columns[i].Expr
	}
	return expr.NewColumn(len(s.columns), column.Name, column.Type)
}

// bindComputedColumns skips columns that read a derived dimension: they store its value at ingestion time, whereas a
// query uses its current value.
func (s *scan) bindComputedColumns() (computedColumns []computedColumn) {
	for i := range s.Computed {
		computed := &s.Computed[i]
		if definition, err := s.BindComputed(computed, s.getColumnExpr); err == nil && !slices.ContainsFunc(definition.ListColumns(), s.isDerived) {
			computedColumns = append(computedColumns, computedColumn{s.getColumnExpr(computed.Column), definition})
		}
	}
	return computedColumns
}

// listEquivalentExprs returns e, which may be nil, followed by the computed columns that are equivalent to it.
func (s *scan) listEquivalentExprs(e *expr.Expr) []*expr.Expr {
	all := []*expr.Expr{e}
	if e == nil {
		return all
	}
	if i := slices.IndexFunc(s.getComputedColumns(), func(f computedColumn) bool { return f.column.Equal(e) }); i >= 0 {
		e = s.getComputedColumns()[i].definition
	}
	for _, f := range s.getComputedColumns() {
		if f.definition.Equal(e) {
			all = append(all, f.column)
		}
	}
	return all
}

// findComputedDimension returns the computed dimension equivalent to e, an expression of non-dimension columns, or
// nil.
func (s *scan) findComputedDimension(e *expr.Expr) (*expr.Expr, error) {
	for _, column := range s.listEquivalentExprs(e)[1:] {
		if s.isDimension(column) && s.isInAllSegments(column.Name) && slices.ContainsFunc(e.ListColumns(), func(c *expr.Expr) bool { return !s.isDimension(c) }) {
			return s.plan.baseBinder.BindCast(column, e.Type)
		}
	}
	return nil, nil
}

func (s *scan) isDimension(column *expr.Expr) bool { return column.Slot < len(s.Dimensions) }

func (s *scan) isDerived(e *expr.Expr) bool {
	return e.IsColumn() && slices.Contains(s.Derived, e.Name)
}

// resolveDerivedColumn returns a lookup column as an expression of the dimensions that form its key.
func (s *scan) resolveDerivedColumn(name string) (*expr.Expr, error) {
	if slot, isDimension := s.FindDimensionIndex(name); isDimension {
		return s.columns[slot].Expr, nil
	}
	if known := s.derived[name]; known != nil {
		return known, nil
	}
	l, column := s.FindLookup(name)
	key, err := expr.MapSlice(l.JoinColumns, s.resolveDerivedColumn)
	if err != nil {
		return nil, err
	}
	table, err := s.loadLookupTable(l)
	if err != nil {
		return nil, err
	}
	s.derived[name] = table.NewValueExpr(name, column, key)
	return s.derived[name], nil
}

// loadLookupTable reads a lookup's snapshot on first use, and reuses it for the rest of the query.
func (s *scan) loadLookupTable(l *cube.Lookup) (*lookup.Table, error) {
	if s.lookupTables[l] == nil {
		table, err := s.GetLookupTable(s.plan.ctx, l)
		if err != nil {
			return nil, wrapStorageError(err)
		}
		s.lookupTables[l] = table
	}
	return s.lookupTables[l], nil
}

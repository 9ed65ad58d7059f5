package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
)

// relation is the input or output schema of a SELECT.
type relation struct {
	name      string
	columns   []namedExpr
	slotCount int // number of slots in its batches
	// ungrouped is true while the rows are the cube's events, which only a grouping step can read.
	ungrouped bool
}

type namedExpr struct {
	name string
	*expr.Expr
}

// newRelation returns a relation that has columns in its first slots.
func newRelation(columns []namedExpr, slots int) relation {
	r := relation{slotCount: slots}
	for slot, column := range columns {
		r.columns = append(r.columns, namedExpr{column.name, expr.NewColumn(slot, column.name, column.Type)})
	}
	return r
}

func declareCTEs(outer []*pg.CommonTableExpr, clause *pg.WithClause) ([]*pg.CommonTableExpr, error) {
	with := slices.Clone(outer)
	for _, node := range clause.Ctes {
		declared := node.GetCommonTableExpr()
		if err := parser.CheckSupportedFields(declared, "ctename", "aliascolnames", "ctematerialized", "ctequery"); err != nil {
			return nil, err
		}
		switch {
		case declared.Ctequery.GetSelectStmt() == nil:
			return nil, errNotSelect
		case len(with) == maxColumns:
			return nil, fmt.Errorf("a query may have at most %d WITH queries", maxColumns)
		case findInnermostCTE(with, declared.Ctename) >= len(outer):
			return nil, fmt.Errorf("WITH query name %q is specified twice", declared.Ctename)
		}
		with = append(with, declared)
	}
	return with, parser.CheckSupportedFields(clause, "ctes")
}

// findInnermostCTE returns the index of the last WITH query with the given name, or -1.
func findInnermostCTE(with []*pg.CommonTableExpr, name string) int {
	for i, declared := range slices.Backward(with) {
		if strings.EqualFold(declared.Ctename, name) {
			return i
		}
	}
	return -1
}

func (p *plan) planFrom(clause []*pg.Node, with []*pg.CommonTableExpr) (from relation, err error) {
	if len(clause) == 0 {
		return relation{}, nil
	} else if len(clause) > 1 {
		return relation{}, parser.NewUnsupportedError("JOIN (more than one table in FROM)")
	}
	var alias *pg.Alias
	switch table, subquery := clause[0].GetRangeVar(), clause[0].GetRangeSubselect(); {
	case table != nil:
		from, err = p.planTable(table, with)
		alias = table.Alias
	case subquery.GetLateral():
		err = parser.NewUnsupportedError("LATERAL")
	case subquery != nil:
		from, err = p.planQuery(subquery.Subquery, with)
		alias = subquery.Alias
	default:
		err = parser.NewUnsupportedNodeError(clause[0])
	}
	if err != nil || alias == nil {
		return from, err
	}
	return from.withAlias(alias.Aliasname, alias.Colnames)
}

func (p *plan) planTable(table *pg.RangeVar, with []*pg.CommonTableExpr) (relation, error) {
	if table.Catalogname != "" || table.Schemaname != "" && table.Schemaname != "public" {
		return relation{}, fmt.Errorf("there is no table %s.%s: cubes are in the schema public", table.Schemaname, table.Relname)
	}
	if i := findInnermostCTE(with, table.Relname); i >= 0 && table.Schemaname == "" {
		from, err := p.planQuery(with[i].Ctequery, with[:i])
		if err != nil {
			return relation{}, err
		}
		return from.withAlias(table.Relname, with[i].Aliascolnames)
	}
	snapshot, err := p.getSnapshot(p.ctx, table.Relname)
	if errors.Is(err, catalog.ErrNotFound) {
		return relation{}, err
	} else if err != nil {
		return relation{}, wrapStorageError(err)
	}
	p.setCalendar(snapshot.Cube)
	p.scan = &scan{Snapshot: snapshot, plan: p, columns: listEventColumns(snapshot.Cube)}
	p.scan.flatColumns = p.scan.newFlatColumns()
	p.steps = append(p.steps, p.scan.executeStep)
	return relation{name: snapshot.Name, columns: p.scan.columns, slotCount: len(p.scan.columns), ungrouped: true}, nil
}

func (r relation) withAlias(name string, columns []*pg.Node) (relation, error) {
	if len(columns) > len(r.columns) {
		return r, fmt.Errorf("table %s has %d columns, but its alias specifies %d", name, len(r.columns), len(columns))
	}
	r.name, r.columns = name, slices.Clone(r.columns)
	for i, column := range parser.ListNames(columns) {
		r.columns[i].name = column
	}
	return r, nil
}

// resolveColumn returns the column with the given name, which may be qualified by the relation's name.
func (r relation) resolveColumn(name []string) (*expr.Expr, error) {
	column, err := r.stripQualifier(name)
	if err != nil {
		return nil, err
	}
	if found, err := findColumn(r.columns, column); found != nil || err != nil {
		return found, err
	}
	if len(r.columns) == 0 {
		return nil, fmt.Errorf("there is no column %q: the query has no FROM", column)
	}
	var names []string
	for _, known := range r.columns {
		names = append(names, known.name)
	}
	return nil, fmt.Errorf("there is no column %q: %s", column, cube.SuggestChoice(column, names))
}

func (r relation) stripQualifier(name []string) (string, error) {
	last := len(name) - 1
	if table := strings.Join(name[:last], "."); table != "" && !strings.EqualFold(strings.TrimPrefix(table, "public."), r.name) {
		return "", fmt.Errorf("there is no table %q in FROM", table)
	}
	return name[last], nil
}

// findColumn returns the column that matches name case-insensitively, or nil. It fails if the name is ambiguous.
func findColumn(columns []namedExpr, name string) (found *expr.Expr, err error) {
	for _, column := range columns {
		if !strings.EqualFold(column.name, name) {
			continue
		}
		if found != nil && !found.Equal(column.Expr) {
			return nil, fmt.Errorf("the name %q is ambiguous", name)
		}
		found = column.Expr
	}
	return found, nil
}

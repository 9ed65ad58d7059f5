package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
)

// scope is a linked list of the current row of each visible table, innermost first.
type scope struct {
	outer *scope
	table string
	names []string
	row   []any // nil for the NULLs of an outer join

	// Set in a select list's scope: the row's number in its partition, and the rows that an aggregate reads.
	rowNumber int
	group     []*scope
}

// getColumnValue returns the value of the named column. The name may be qualified by a table.
func (s *scope) getColumnValue(name []string) any {
	for last := len(name) - 1; s != nil; s = s.outer {
		if i := slices.Index(s.names, name[last]); i >= 0 && (last == 0 || name[last-1] == s.table) {
			if s.row == nil {
				return nil
			}
			return s.row[i]
		}
	}
	return nil
}

// scanFrom returns the rows of a FROM clause that satisfy where.
func (in *interpreter) scanFrom(items []*pg.Node, where *pg.Node, outer *scope) (rows []*scope) {
	switch {
	case len(items) > maxTables:
		panicOnError(fmt.Errorf("a catalog query may have at most %d tables in FROM", maxTables))
	case len(items) == 0 && in.evaluateCondition(where, outer):
		in.addCost(rowCost)
		return []*scope{outer}
	case len(items) == 0 || slices.ContainsFunc(items, in.isEmptyTable):
		return nil
	}
	for _, row := range in.scanFromItem(items[0], outer) {
		rows = append(rows, in.scanFrom(items[1:], where, row)...)
	}
	return rows
}

func (in *interpreter) isEmptyTable(item *pg.Node) bool {
	table := item.GetRangeVar()
	return table != nil && isCatalogTable(table) && in.catalog[table.Relname] == nil && !in.isSampling
}

// scanFromItem returns the rows of one table, subquery, function or join, each as a scope nested in outer.
func (in *interpreter) scanFromItem(node *pg.Node, outer *scope) (rows []*scope) {
	if join := node.GetJoinExpr(); join != nil {
		return in.executeJoin(join, outer)
	}
	name, alias, table := in.resolveSource(node, outer)
	names := slices.Clone(table.Names)
	copy(names, parser.ListNames(alias.GetColnames()))
	if in.isSampling {
		table.Rows = append(slices.Clip(table.Rows), nil)[:1]
	}
	in.addCost(4 * len(table.Rows))
	for _, row := range table.Rows {
		rows = append(rows, &scope{outer: outer, table: cmp.Or(alias.GetAliasname(), name), names: names, row: row})
	}
	return rows
}

func (in *interpreter) resolveSource(node *pg.Node, outer *scope) (name string, _ *pg.Alias, table Table) {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		if !isCatalogTable(n.RangeVar) {
			panicOnError(fmt.Errorf("a catalog query cannot read %s, which is not a catalog table", n.RangeVar.Relname))
		}
		return n.RangeVar.Relname, n.RangeVar.Alias, *cmp.Or(in.catalog[n.RangeVar.Relname], &Table{})
	case *pg.Node_RangeSubselect:
		return "", n.RangeSubselect.Alias, in.executeSelect(n.RangeSubselect.Subquery.GetSelectStmt(), outer)
	case *pg.Node_RangeFunction:
		call := n.RangeFunction.Functions[0].GetList().Items[0]
		name = parser.GetResultName(call)
		values := []any{in.evaluateOrNull(call, outer)}
		if slices.Contains(setFunctions, name) {
			values, _ = values[0].([]any)
		}
		table.Names = []string{cmp.Or(n.RangeFunction.Alias.GetAliasname(), name)}
		for _, v := range values {
			table.Rows = append(table.Rows, []any{v})
		}
		return name, n.RangeFunction.Alias, table
	}
	panicOnError(parser.NewUnsupportedNodeError(node))
	return "", nil, table
}

func (in *interpreter) executeJoin(join *pg.JoinExpr, outer *scope) (rows []*scope) {
	panicOnError(parser.CheckSupportedFields(join, "jointype", "larg", "rarg", "quals", "using_clause"))
	if join.Jointype != pg.JoinType_JOIN_INNER && join.Jointype != pg.JoinType_JOIN_LEFT {
		panicOnError(parser.NewUnsupportedError("a RIGHT or FULL join in a catalog query"))
	}
	for _, left := range in.scanFromItem(join.Larg, outer) {
		previousCount := len(rows)
		for _, joined := range in.scanFromItem(join.Rarg, left) {
			differs := func(name string) bool {
				return applyOperator("=", left.getColumnValue([]string{name}), joined.getColumnValue([]string{name})) != true
			}
			if in.evaluateCondition(join.Quals, joined) && (in.isSampling || !slices.ContainsFunc(parser.ListNames(join.UsingClause), differs)) {
				in.addCost(rowCost)
				rows = append(rows, joined)
			}
		}
		if len(rows) == previousCount && join.Jointype == pg.JoinType_JOIN_LEFT {
			rows = append(rows, in.newNullRow(join.Rarg, left))
		}
	}
	return rows
}

// newNullRow returns a row of NULLs with the columns of item.
func (in *interpreter) newNullRow(item *pg.Node, outer *scope) *scope {
	wasSampling := in.isSampling
	defer func() { in.isSampling = wasSampling }()
	in.isSampling = true
	row := in.scanFromItem(item, outer)[0]
	for s := row; s != outer; s = s.outer {
		s.row = nil
	}
	return row
}

func (in *interpreter) evaluateCondition(condition *pg.Node, s *scope) bool {
	return condition == nil || in.isSampling || in.evaluateExpr(condition, s) == true
}

package pgcatalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"streamcube/internal/sql/parser"
)

// outputRow is a result row and its sort keys.
type outputRow struct{ values, keys []any }

func (in *interpreter) executeSelect(statement *pg.SelectStmt, outer *scope) Table {
	if !in.isSampling {
		panicOnError(parser.CheckSupportedFields(statement, "target_list", "from_clause", "where_clause", "group_clause", "distinct_clause",
			"sort_clause", "limit_count", "limit_offset", "limit_option", "op", "all", "larg", "rarg"))
	}
	var names []string
	var rows []outputRow
	switch statement.Op {
	case pg.SetOperation_SETOP_NONE:
		for _, s := range in.groupRows(statement, in.scanFrom(statement.FromClause, statement.WhereClause, outer), outer) {
			var values []any
			names, values = in.projectRow(statement.TargetList, s, outer)
			rows = append(rows, in.addSortKeys(statement, names, values, s))
		}
	case pg.SetOperation_SETOP_UNION:
		left, right := in.executeSelect(statement.Larg, outer), in.executeSelect(statement.Rarg, outer)
		if names = left.Names; names == nil {
			names = in.getColumnNames(statement.Larg, outer)
		}
		for _, values := range append(left.Rows, right.Rows...) {
			if len(values) != len(names) {
				panicOnError(errors.New("the sides of a UNION must have the same number of columns"))
			}
			rows = append(rows, in.addSortKeys(statement, names, values, outer))
		}
	default:
		panicOnError(parser.NewUnsupportedError("INTERSECT or EXCEPT"))
	}
	return Table{Names: names, Rows: in.sortAndLimit(statement, rows, outer)}
}

// getColumnNames returns the column names of a query, even if it has no rows.
func (in *interpreter) getColumnNames(statement *pg.SelectStmt, outer *scope) []string {
	wasSampling := in.isSampling
	defer func() { in.isSampling = wasSampling }()
	in.isSampling = true
	return in.executeSelect(statement, outer).Names
}

// groupRows returns one scope per result row, and assigns row_number() in input order.
func (in *interpreter) groupRows(statement *pg.SelectStmt, rows []*scope, outer *scope) (groups []*scope) {
	aggregated, partition := len(statement.GroupClause) > 0, []*pg.Node(nil)
	for _, target := range statement.TargetList {
		if target.GetResTarget().Val.GetColumnRef() == nil {
			aggregated = aggregated || in.hasAggregate(target)
		}
		if over := target.GetResTarget().Val.GetFuncCall().GetOver(); over != nil {
			partition = over.PartitionClause
		}
	}
	if aggregated && len(statement.GroupClause) == 0 {
		return []*scope{{outer: outer, group: rows}}
	}
	keys := slices.Concat(partition, statement.GroupClause)
	for i, key := range keys {
		if position := int(key.GetAConst().GetIval().GetIval()); position > 0 && position <= len(statement.TargetList) {
			keys[i] = statement.TargetList[position-1].GetResTarget().Val
		}
	}
	seen := map[string]*scope{}
	for _, row := range rows {
		key := fmt.Sprintf("%#v", in.evaluateAllOrNull(keys, row))
		last := cmp.Or(seen[key], &scope{})
		if !aggregated || last.rowNumber == 0 {
			seen[key] = &scope{outer: row, rowNumber: last.rowNumber + 1}
			groups = append(groups, seen[key])
		}
		seen[key].group = append(seen[key].group, row)
	}
	return groups
}

// hasAggregate reports whether an expression has an aggregate outside its subqueries.
func (in *interpreter) hasAggregate(node *pg.Node) bool {
	countAggregates := func(root proto.Message) (n int) {
		parser.WalkTree(root, func(part proto.Message) {
			in.addCost(1)
			if call, ok := part.(*pg.FuncCall); ok && aggregateFunctions[parser.GetBuiltinName(call.Funcname)] != nil {
				n++
			}
		})
		return n
	}
	outerCount := countAggregates(node)
	if outerCount > 0 {
		parser.WalkTree(node, func(part proto.Message) {
			if link, ok := part.(*pg.SubLink); ok {
				outerCount -= countAggregates(link)
			}
		})
	}
	return outerCount > 0
}

func (in *interpreter) projectRow(targets []*pg.Node, s, outer *scope) (names []string, values []any) {
	for _, node := range targets {
		target := node.GetResTarget()
		name := parser.ListNames(target.Val.GetColumnRef().GetFields())
		if len(name) == 0 || name[len(name)-1] != "*" {
			names, values = append(names, cmp.Or(target.Name, parser.GetResultName(target.Val))), append(values, in.evaluateOrNull(target.Val, s))
			continue
		}
		for index, table := len(names), s; table != outer; table = table.outer {
			if len(name) == 1 || name[len(name)-2] == table.table {
				in.addCost(len(table.names))
				row := make([]any, len(table.names))
				copy(row, table.row)
				names, values = slices.Insert(names, index, table.names...), slices.Insert(values, index, row...)
			}
		}
	}
	return names, values
}

func (in *interpreter) addSortKeys(statement *pg.SelectStmt, names []string, values []any, s *scope) outputRow {
	row := outputRow{values: values}
	for _, node := range statement.SortClause {
		key := node.GetSortBy().Node
		position := int(key.GetAConst().GetIval().GetIval()) - 1
		if name := parser.GetColumnName(key); len(name) == 1 {
			position = slices.Index(names, name[0])
		}
		if position >= 0 && position < len(values) {
			row.keys = append(row.keys, values[position])
		} else {
			row.keys = append(row.keys, in.evaluateOrNull(key, s))
		}
	}
	return row
}

// sortAndLimit applies ORDER BY, DISTINCT and LIMIT.
func (in *interpreter) sortAndLimit(statement *pg.SelectStmt, rows []outputRow, outer *scope) (result [][]any) {
	slices.SortStableFunc(rows, func(a, b outputRow) (order int) {
		for i := 0; order == 0 && i < len(a.keys); i++ {
			if order = compareValues(a.keys[i], b.keys[i]); statement.SortClause[i].GetSortBy().SortbyDir == pg.SortByDir_SORTBY_DESC {
				order = -order
			}
		}
		return order
	})
	if len(statement.DistinctClause) > 0 && statement.DistinctClause[0].Node != nil {
		panicOnError(parser.NewUnsupportedError("DISTINCT ON"))
	}
	distinct := len(statement.DistinctClause) > 0 || statement.Op == pg.SetOperation_SETOP_UNION && !statement.All
	seen := map[string]bool{}
	for _, row := range rows {
		if key := fmt.Sprintf("%#v", row.values); !distinct || !seen[key] {
			seen[key], result = true, append(result, row.values)
		}
	}
	if in.isSampling {
		return result
	}
	evaluateLimit := func(node *pg.Node, defaultValue int) int {
		if node == nil || in.evaluateExpr(node, outer) == nil {
			return defaultValue
		}
		return min(max(toInt(in.evaluateExpr(node, outer)), 0), len(result))
	}
	result = result[evaluateLimit(statement.LimitOffset, 0):]
	return result[:evaluateLimit(statement.LimitCount, len(result))]
}

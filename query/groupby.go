package query

import (
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
)

// PostgreSQL's limits.
const (
	maxGroupingSets      = 4096
	maxGroupingArguments = 31
)

var errTooManyGroupingSets = fmt.Errorf("a query may have at most %d grouping sets", maxGroupingSets)

func (s *selectPlanner) isGrouped() bool {
	return len(s.statement.GroupClause) > 0 || s.having != nil || len(s.grouping.aggregates)+len(s.grouping.masks) > 0
}

// preventConstantFolding wraps constant columns in an identity function if the query has grouping sets. Such a column
// is NULL in the sets that omit it, so expressions over it must not be folded.
func (s *selectPlanner) preventConstantFolding(columns []namedExpr) []namedExpr {
	if !slices.ContainsFunc(s.statement.GroupClause, func(node *pg.Node) bool { return node.GetGroupingSet() != nil }) {
		return columns
	}
	columns = slices.Clone(columns)
	for i, column := range columns {
		if column.IsConstant() {
			columns[i].Expr = expr.NewFunction("column "+column.name, column.Type, []*expr.Expr{column.Expr}, func(args []expr.Datum) expr.Datum { return args[0] })
		}
	}
	return columns
}

func (s *selectPlanner) bindGroupBy() (err error) {
	s.grouping.sets = [][]int{nil}
	for _, item := range s.statement.GroupClause {
		sets, err := s.expandGroupingSets(item)
		if err != nil {
			return err
		}
		if s.grouping.sets, err = computeCrossProduct(s.grouping.sets, sets); err != nil {
			return err
		}
	}
	return nil
}

// addMissingKeyError adds the error of an invalid GROUP BY key to a missing-measure error, so that one edit of the
// cube file fixes both.
func (s *selectPlanner) addMissingKeyError(measureErr error) error {
	if !s.source.ungrouped || !errors.Is(measureErr, errNoMeasure) {
		return measureErr
	}
	s.visibleCount = len(s.targets) // those bound so far, for GROUP BY 1
	for _, node := range s.statement.GroupClause {
		if key, err := s.bindKey(node); err == nil {
			if _, err := s.scan.rewriteOverDimensions(key); err != nil {
				return fmt.Errorf("%w. Also, %w", err, measureErr)
			}
		}
	}
	return measureErr
}

// computeCrossProduct returns the union of each set on the left with each on the right.
func computeCrossProduct(left, right [][]int) (sets [][]int, err error) {
	if len(left)*len(right) > maxGroupingSets {
		return nil, errTooManyGroupingSets
	}
	for _, a := range left {
		for _, b := range right {
			union := slices.Concat(a, b)
			slices.Sort(union)
			sets = append(sets, slices.Compact(union))
		}
	}
	return sets, nil
}

// expandGroupingSets returns the sets of key indexes that a GROUP BY item expands to.
func (s *selectPlanner) expandGroupingSets(node *pg.Node) ([][]int, error) {
	group := node.GetGroupingSet()
	if group == nil {
		keys, err := s.bindKeys(node)
		return [][]int{keys}, err
	}
	count := 0
	items, err := expr.MapSlice(group.Content, func(node *pg.Node) ([][]int, error) {
		sets, err := s.expandGroupingSets(node)
		if count += len(sets); count > maxGroupingSets {
			return nil, errTooManyGroupingSets
		}
		return sets, err
	})
	if err != nil {
		return nil, err
	}
	if group.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		return slices.Concat(items...), nil
	}
	sets := [][]int{nil}
	for _, item := range slices.Backward(items) {
		with, err := computeCrossProduct(item, sets)
		if err != nil {
			return nil, err
		}
		if group.Kind == pg.GroupingSetKind_GROUPING_SET_ROLLUP {
			sets = [][]int{nil} // in ROLLUP, a set without this item has no later item
		}
		sets = append(with, sets...)
	}
	return sets, nil
}

// bindKeys binds a GROUP BY expression, or a parenthesized list of them.
func (s *selectPlanner) bindKeys(node *pg.Node) ([]int, error) {
	nodes := []*pg.Node{node}
	if row := node.GetRowExpr(); row != nil {
		nodes = row.Args
	}
	keys, err := expr.MapSlice(nodes, s.bindKey)
	if err != nil {
		return nil, err
	} else if len(s.grouping.keys)+len(keys) > maxColumns {
		return nil, fmt.Errorf("GROUP BY may have at most %d expressions", maxColumns)
	}
	return s.addKeys(keys), nil
}

// bindKey resolves a name against the source columns first, and then against the select list.
func (s *selectPlanner) bindKey(node *pg.Node) (*expr.Expr, error) {
	key, err := s.newBinder(clause{name: "GROUP BY"}).BindValue(node)
	if err == nil && node.GetAConst() == nil {
		return key, nil
	}
	target, targetErr := s.resolveTarget(node, "GROUP BY")
	switch {
	case targetErr != nil:
		return nil, targetErr
	case target == nil:
		return nil, err
	case slices.ContainsFunc(target.ListColumns(), func(column *expr.Expr) bool { return column.Slot >= s.source.slotCount }):
		return nil, errors.New("aggregates and window functions are not allowed in GROUP BY")
	}
	return target, nil
}

// addKeys returns the indexes of keys, registering the new ones.
func (s *selectPlanner) addKeys(keys []*expr.Expr) (set []int) {
	g := &s.grouping
	for _, key := range keys {
		index := slices.IndexFunc(g.keys, key.Equal)
		if index < 0 {
			index, g.keys, g.keyColumns = len(g.keys), append(g.keys, key), append(g.keyColumns, s.newColumn(key.Type))
		}
		set = append(set, index)
	}
	return set
}

// groupingMask is a call of GROUPING: one bit per argument, set if the grouping set omits that argument.
type groupingMask struct {
	column    *expr.Expr
	arguments []*expr.Expr
	keys      []int // key index of each argument, set by planGrouping
}

func (m groupingMask) computeBits(set []int) (bits int64) {
	for _, key := range m.keys {
		if bits <<= 1; !slices.Contains(set, key) {
			bits++
		}
	}
	return bits
}

func (s *selectPlanner) bindGroupingMask(call *pg.GroupingFunc) (*expr.Expr, error) {
	arguments, err := expr.MapSlice(call.Args, s.newBinder(clause{name: "GROUPING"}).BindValue)
	if err != nil {
		return nil, err
	} else if len(arguments) > maxGroupingArguments {
		return nil, fmt.Errorf("GROUPING takes at most %d arguments", maxGroupingArguments)
	}
	for _, m := range s.grouping.masks {
		if slices.EqualFunc(m.arguments, arguments, (*expr.Expr).Equal) {
			return m.column, nil
		}
	}
	m := groupingMask{column: s.newColumn(expr.Int), arguments: arguments}
	s.grouping.masks = append(s.grouping.masks, m)
	return m.column, nil
}

// planGrouping adds the grouping step, and rewrites the expressions of later steps to read its output.
func (s *selectPlanner) planGrouping() (err error) {
	g := &s.grouping
	for i, m := range g.masks {
		for _, argument := range m.arguments {
			g.masks[i].keys = append(g.masks[i].keys, slices.IndexFunc(g.keys, argument.Equal))
		}
		if slices.Contains(g.masks[i].keys, -1) {
			return errors.New("the arguments of GROUPING must be in GROUP BY")
		}
	}
	if err := s.rewriteOverGroups(); err != nil {
		return err
	}
	if s.source.ungrouped {
		if g.keys, err = expr.MapSlice(g.keys, s.scan.requireDimensions); err != nil {
			return err
		}
	}
	s.steps = append(s.steps, g.executeStep)
	return nil
}

func (s *selectPlanner) rewriteOverGroups() (err error) {
	var dependents []**expr.Expr
	for i := range s.targets {
		dependents = append(dependents, &s.targets[i].Expr)
	}
	for i := range s.windows.inputs {
		dependents = append(dependents, &s.windows.inputs[i].value)
	}
	if s.having != nil {
		dependents = append(dependents, &s.having)
	}
	for _, e := range dependents {
		if *e, err = s.rewriteExpr(*e, s.resolveKeyColumn); err != nil {
			return err
		}
	}
	return nil
}

// resolveKeyColumn returns the output column of e if e is a group key. It fails for any other source column.
func (s *selectPlanner) resolveKeyColumn(e *expr.Expr) (*expr.Expr, error) {
	if key := slices.IndexFunc(s.grouping.keys, e.Equal); key >= 0 && !e.IsConstant() {
		return s.grouping.keyColumns[key], nil
	}
	if e.IsColumn() && e.Slot < s.source.slotCount {
		return nil, fmt.Errorf("column %q must appear in GROUP BY or be used in an aggregate", e.Name)
	}
	return nil, nil
}

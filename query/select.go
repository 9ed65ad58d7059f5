package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// selectPlanner plans one SELECT. Its expressions read the source's slots, and the slots that it allocates for group
// keys, aggregates and window functions.
type selectPlanner struct {
	*plan
	statement *pg.SelectStmt
	source    relation
	slotCount int

	targets      []namedExpr // the select list, then the expressions that only ORDER BY uses
	visibleCount int         // length of the select list
	having       *expr.Expr
	grouping     groupingStep
	windows      windowStep
	order        []sortKey
	limit        limit
}

// clause is an SQL clause's name, and whether it allows aggregates and window functions.
type clause struct {
	name                string
	aggregates, windows bool
}

var selectList = clause{name: "SELECT", aggregates: true, windows: true}

func (s *selectPlanner) newBinder(in clause) *expr.Binder {
	binder := *s.baseBinder
	binder.ResolveColumn = s.source.resolveColumn
	binder.BindOverride = func(node *pg.Node) (*expr.Expr, error) {
		switch call := node.GetFuncCall(); {
		case s.ctx.Err() != nil:
			return nil, s.ctx.Err()
		case call.GetOver() != nil && in.windows:
			return s.bindWindowCall(call)
		case call.GetOver() != nil:
			return nil, fmt.Errorf("window functions are not allowed in %s", in.name)
		case needsWindow(call):
			return nil, fmt.Errorf("%s needs an OVER clause", parser.GetBuiltinName(call.Funcname))
		case !isAggregate(call) && node.GetGroupingFunc() == nil:
			return nil, nil
		case !in.aggregates:
			return nil, fmt.Errorf("aggregates are not allowed in %s", in.name)
		case call != nil:
			return s.bindAggregate(call)
		}
		return s.bindGroupingMask(node.GetGroupingFunc())
	}
	return &binder
}

// newColumn allocates a slot and returns its column.
func (s *selectPlanner) newColumn(t vector.Type) *expr.Expr {
	s.slotCount++
	return expr.NewColumn(s.slotCount-1, "", t)
}

func (s *selectPlanner) planSelect() (relation, error) {
	s.source.columns = s.preventConstantFolding(s.source.columns)
	for _, bind := range []func() error{s.bindWhere, s.bindTargets, s.bindGroupBy, s.bindHaving, s.bindOrder, s.bindLimit} {
		if err := bind(); err != nil {
			return relation{}, s.addMissingKeyError(err)
		}
	}
	distinct := len(s.statement.DistinctClause) > 0
	if distinct && s.statement.DistinctClause[0].Node != nil {
		return relation{}, parser.NewUnsupportedError("DISTINCT ON")
	}
	switch {
	case s.isGrouped():
	case !s.source.ungrouped:
		return s.planOutputSteps(distinct)
	case len(s.windows.functions) > 0:
		return relation{}, s.scan.newGroupingRequiredError()
	case distinct:
		s.grouping.sets = [][]int{s.addKeys(listExprs(s.targets))}
	case len(s.order) > 0 || s.limit != noLimit:
		if s.limit.count == 0 {
			s.scan.conditions = addConditions(s.scan.conditions, falseExpr)
		}
		return s.scan.planRawEvents(s.targets[:s.visibleCount])
	default: // a view of the events, for the next SELECT to group
		return relation{columns: s.targets, slotCount: s.slotCount, ungrouped: true}, nil
	}
	if err := s.planGrouping(); err != nil {
		return relation{}, err
	}
	return s.planOutputSteps(distinct)
}

// planOutputSteps plans the steps that follow the grouping.
func (s *selectPlanner) planOutputSteps(distinct bool) (relation, error) {
	if s.having != nil {
		s.steps = append(s.steps, newFilterStep(s.having))
	}
	if len(s.windows.functions) > 0 {
		s.steps = append(s.steps, s.windows.executeStep)
	}
	s.steps = append(s.steps, newProjectStep(listExprs(s.targets)))
	if distinct {
		s.steps = append(s.steps, executeDistinct)
	}
	if len(s.order) > 0 || s.limit != noLimit {
		s.steps = append(s.steps, newSortLimitStep(s.order, s.limit))
	}
	return newRelation(s.targets[:s.visibleCount], len(s.targets)), nil
}

func listExprs(columns []namedExpr) []*expr.Expr {
	all := make([]*expr.Expr, len(columns))
	for i, column := range columns {
		all[i] = column.Expr
	}
	return all
}

func (s *selectPlanner) bindWhere() error {
	if s.statement.WhereClause == nil {
		return nil
	}
	condition, err := s.newBinder(clause{name: "WHERE"}).BindCondition(s.statement.WhereClause, "WHERE")
	if err != nil {
		return err
	}
	if s.source.ungrouped {
		return s.scan.addFilter(condition)
	}
	s.steps = append(s.steps, newFilterStep(condition))
	return nil
}

func (s *selectPlanner) bindHaving() (err error) {
	if s.statement.HavingClause != nil {
		s.having, err = s.newBinder(clause{name: "HAVING", aggregates: true}).BindCondition(s.statement.HavingClause, "HAVING")
	}
	return err
}

func (s *selectPlanner) bindTargets() error {
	for _, node := range s.statement.TargetList {
		columns, err := s.bindTarget(node.GetResTarget())
		if err != nil {
			return err
		}
		if s.targets = append(s.targets, s.preventConstantFolding(columns)...); len(s.targets) > maxColumns {
			return fmt.Errorf("a select list may have at most %d columns", maxColumns)
		}
	}
	if s.visibleCount = len(s.targets); s.visibleCount == 0 {
		return errors.New("the select list is empty")
	}
	return nil
}

func (s *selectPlanner) bindTarget(target *pg.ResTarget) ([]namedExpr, error) {
	if fields := target.Val.GetColumnRef().GetFields(); len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil {
		_, err := s.source.stripQualifier(parser.ListNames(fields))
		return s.source.columns, err
	}
	e, err := s.newBinder(selectList).BindValue(target.Val)
	return []namedExpr{{cmp.Or(target.Name, parser.GetResultName(target.Val)), e}}, err
}

// resolveTarget returns the select-list column that a position or an unqualified name refers to, or nil.
func (s *selectPlanner) resolveTarget(node *pg.Node, clauseName string) (*expr.Expr, error) {
	if name := parser.GetColumnName(node); len(name) == 1 {
		return findColumn(s.targets[:s.visibleCount], name[0])
	}
	if node.GetAConst() == nil {
		return nil, nil
	}
	position := int(node.GetAConst().GetIval().GetIval())
	if position < 1 || position > s.visibleCount {
		return nil, fmt.Errorf("a constant in %s must be a position in the select list, from 1 to %d", clauseName, s.visibleCount)
	}
	return s.targets[position-1].Expr, nil
}

func (s *selectPlanner) bindOrder() (err error) {
	s.order, err = bindSortKeys(s.statement.SortClause, func(node *pg.Node) (int, error) {
		e, err := s.resolveTarget(node, "ORDER BY")
		if e == nil && err == nil {
			e, err = s.newBinder(selectList).BindValue(node)
		}
		if err != nil {
			return 0, err
		}
		if slot := slices.IndexFunc(listExprs(s.targets), e.Equal); slot >= 0 {
			return slot, nil
		} else if len(s.statement.DistinctClause) > 0 {
			return 0, errors.New("with SELECT DISTINCT, the expressions of ORDER BY must be in the select list")
		}
		s.targets = append(s.targets, namedExpr{Expr: e})
		return len(s.targets) - 1, nil
	})
	return err
}

func (s *selectPlanner) bindLimit() (err error) {
	if s.statement.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		return parser.NewUnsupportedError("WITH TIES")
	}
	if s.limit.count, err = s.bindNonNegativeInt(s.statement.LimitCount, "LIMIT", noLimit.count); err != nil {
		return err
	}
	s.limit.offset, err = s.bindNonNegativeInt(s.statement.LimitOffset, "OFFSET", 0)
	return err
}

// bindNonNegativeInt returns the value of a non-negative integer constant, or defaultValue if node is nil or NULL.
func (s *selectPlanner) bindNonNegativeInt(node *pg.Node, clauseName string, defaultValue int) (int, error) {
	if node == nil {
		return defaultValue, nil
	}
	e, err := s.newBinder(clause{name: clauseName}).BindNode(node)
	if err == nil {
		e, err = s.baseBinder.BindCast(e, expr.Int)
	}
	switch {
	case err != nil:
		return 0, err
	case !e.IsConstant() || e.Value.Word < 0:
		return 0, fmt.Errorf("%s must be a non-negative constant", clauseName)
	case e.Value.Null:
		return defaultValue, nil
	}
	return int(min(e.Value.Word, int64(noLimit.count))), nil
}

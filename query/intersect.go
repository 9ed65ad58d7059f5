package query

import (
	"cmp"
	"errors"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

const (
	intersectCount    = "intersect_count"
	maxIntersectSteps = 1000
)

var errIntersectArguments = errors.New("intersect_count takes a cube's column, a dimension and a list of at most 1000 of its values, " +
	"as in intersect_count(user_id, step, array['view', 'buy'])")

// planIntersectCount plans intersect_count(x, dimension, array[…]): how many distinct x occur with every one of the values.
func (s *selectPlanner) planIntersectCount(node *pg.FuncCall) (*expr.Expr, error) {
	if len(node.Args) != 3 || node.AggDistinct || !s.source.ungrouped {
		return nil, errIntersectArguments
	}
	in := clause{name: "an aggregate's arguments"}
	c, err := s.bindCall(&pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode("count")}, Args: node.Args[:1], AggDistinct: true, AggFilter: node.AggFilter}, in)
	if err = cmp.Or(parser.CheckSupportedFields(node, "funcname", "funcformat", "args", "agg_filter"), err); err != nil {
		return nil, err
	}
	m, stored := s.scan.findMeasure(c)
	if !stored && c.argument.IsColumn() {
		return nil, s.scan.newMissingMeasureError(c)
	}
	steps, err := s.bindSteps(s.newBinder(in), node.Args[1], node.Args[2].GetAArrayExpr().GetElements())
	if err != nil || !stored {
		return nil, cmp.Or(err, errIntersectArguments)
	}
	cases := []*expr.Expr{}
	for step, condition := range steps {
		selected, err := s.baseBinder.BindCall("and", c.filter, condition)
		if err != nil {
			return nil, err
		}
		cases = append(cases, selected, expr.NewConstant(expr.Int, expr.Datum{Word: int64(step)}))
	}
	step, err := s.baseBinder.BindCall("case", append(cases, expr.NewConstant(expr.Int, expr.Datum{Word: int64(len(steps))}))...)
	if err == nil {
		step, err = s.scan.requireDimensions(step)
	}
	if err != nil {
		return nil, err
	}
	return s.addAggregate(aggregateCall{input: step, stateIndex: s.scan.requireMeasure(m.WithoutRequest()), stepCount: len(steps)}, expr.Int)
}

// bindSteps returns the condition dimension = value for each distinct value.
func (s *selectPlanner) bindSteps(binder *expr.Binder, dimension *pg.Node, values []*pg.Node) (steps []*expr.Expr, err error) {
	if len(values) == 0 || len(values) > maxIntersectSteps {
		return nil, errIntersectArguments
	}
	operands, err := expr.MapSlice(append([]*pg.Node{dimension}, values...), binder.BindNode)
	if err == nil {
		operands, err = s.baseBinder.UnifyTypes(intersectCount, operands...)
	}
	if err != nil {
		return nil, err
	}
	for _, v := range operands[1:] {
		condition, err := s.baseBinder.BindCall("=", operands[0], v)
		if err != nil || !v.IsConstant() {
			return nil, cmp.Or(err, errIntersectArguments)
		}
		if !slices.ContainsFunc(steps, condition.Equal) {
			steps = append(steps, condition)
		}
	}
	return steps, nil
}

// countIntersections counts, for each group, the IDs that occur in every step. A row that matches no step has the
// step index a.stepCount.
func (a aggregateCall) countIntersections(exec *execContext, cells *aggregate.SetColumn, rowSteps *vector.Vector, groups rowGroups) (*vector.Vector, error) {
	if err := exec.checkLimits(int64(cells.GetMemorySize(0, cells.Len()))); err != nil {
		return nil, err
	}
	var intersector aggregate.Intersector
	return exec.buildColumn(expr.Int, groups.countGroups(), func(group int) expr.Datum {
		byStep := make([][]uint32, a.stepCount+1)
		for _, row := range groups.getRows(group) {
			byStep[rowSteps.Words[row]] = append(byStep[rowSteps.Words[row]], row)
		}
		return expr.Datum{Word: int64(intersector.CountIntersection(cells, byStep[:a.stepCount]))}
	})
}

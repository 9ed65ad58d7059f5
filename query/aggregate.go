package query

import (
	"cmp"
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

var (
	trueExpr  = expr.NewConstant(expr.Bool, expr.Datum{Word: 1})
	falseExpr = expr.NewConstant(expr.Bool, expr.Datum{})
	zeroExpr  = expr.NewConstant(expr.Int, expr.Datum{})
	oneExpr   = expr.NewConstant(expr.Int, expr.Datum{Word: 1})
)

// boundCall is an aggregate function call with its arguments bound.
type boundCall struct {
	name     string
	distinct bool
	argument *expr.Expr // nil for *
	weight   *expr.Expr // a second argument that is not a constant
	// parameters are the trailing constant arguments.
	parameters []float64
	filter     *expr.Expr
}

func isAggregate(node *pg.FuncCall) bool {
	name := parser.GetBuiltinName(node.GetFuncname())
	return reducers[name] != nil || aggregate.IsFunction(name) || name == intersectCount
}

func (s *selectPlanner) bindAggregate(node *pg.FuncCall) (*expr.Expr, error) {
	if parser.GetBuiltinName(node.Funcname) == intersectCount {
		return s.planIntersectCount(node)
	}
	c, err := s.bindCall(node, clause{name: "an aggregate's arguments"})
	if err != nil {
		return nil, err
	}
	if s.source.ungrouped {
		return s.planEventAggregate(c)
	}
	return s.planReducerAggregate(c)
}

func (s *selectPlanner) bindCall(node *pg.FuncCall, enclosingClause clause) (c boundCall, err error) {
	c = boundCall{name: parser.GetBuiltinName(node.Funcname), distinct: node.AggDistinct, filter: trueExpr}
	if err := parser.CheckSupportedFields(node, "funcname", "funcformat", "args", "agg_star", "agg_distinct", "agg_filter", "over"); err != nil {
		return c, err
	}
	binder := s.newBinder(enclosingClause)
	if node.AggFilter != nil {
		if c.filter, err = binder.BindCondition(node.AggFilter, "FILTER"); err != nil {
			return c, err
		}
	}
	if len(node.Args) == 0 {
		if c.name != "count" || !node.AggStar {
			return c, fmt.Errorf("%s needs an argument: only count accepts *", c.name)
		}
		return c, nil
	}
	arguments, err := expr.MapSlice(node.Args, binder.BindValue)
	if err != nil {
		return c, err
	}
	c.argument, arguments = arguments[0], arguments[1:]
	if len(arguments) > 0 && !arguments[0].IsConstant() {
		c.weight, arguments = arguments[0], arguments[1:]
	}
	c.parameters, err = expr.MapSlice(arguments, func(e *expr.Expr) (float64, error) {
		number, err := s.baseBinder.BindCast(e, expr.Float)
		if err != nil || !number.IsConstant() || number.Value.Null {
			return 0, fmt.Errorf("the last argument of %s must be a constant number", c.name)
		}
		return number.Value.DecodeFloat(), nil
	})
	return c, err
}

// hasOneArgument reports whether a call has no weight and no parameter.
func (c boundCall) hasOneArgument() bool { return c.weight == nil && len(c.parameters) == 0 }

// bindReducer returns the reducer for c and its input expression, which is NULL where c.filter is not true.
func (s *selectPlanner) bindReducer(c boundCall) (*reducer, *expr.Expr, error) {
	reducer, argument := reducers[c.name], cmp.Or(c.argument, oneExpr)
	switch {
	case reducer == nil:
		return nil, nil, parser.NewUnsupportedError(c.name + " of anything but a measure's column")
	case !c.hasOneArgument():
		return nil, nil, fmt.Errorf("%s takes one argument", c.name)
	case reducer.acceptsType != nil && !reducer.acceptsType(argument.Type):
		return nil, nil, fmt.Errorf("%s does not take (%s)", c.name, argument.Type.Kind)
	case c.filter == trueExpr:
		return reducer, argument, nil
	}
	argument, err := s.baseBinder.BindCall("case", c.filter, argument, expr.NewConstant(argument.Type, expr.Null))
	return reducer, argument, err
}

// planReducerAggregate plans an aggregate that a reducer computes from row values, without a measure.
func (s *selectPlanner) planReducerAggregate(c boundCall) (*expr.Expr, error) {
	if c.name == "approx_count_distinct" { // the values are available, so count exactly
		c.name, c.distinct, c.parameters = "count", true, nil
	}
	reducer, values, err := s.bindReducer(c)
	if err != nil {
		return nil, err
	}
	a := aggregateCall{input: values, stateIndex: noState, reducer: reducer, distinct: c.distinct}
	if s.source.ungrouped {
		if a.input, err = s.scan.requireDimensions(values); err != nil {
			return nil, err
		}
		if !c.distinct {
			a.stateIndex = s.scan.requireMeasure(s.scan.Measures[0])
		}
	}
	return s.addAggregate(a, reducer.getResultType(values.Type))
}

func (s *selectPlanner) addAggregate(a aggregateCall, resultType vector.Type) (*expr.Expr, error) {
	for _, existing := range s.grouping.aggregates {
		if existing.stateIndex == a.stateIndex && existing.reducer == a.reducer && existing.distinct == a.distinct && existing.stepCount == a.stepCount && existing.input.Equal(a.input) {
			return existing.column, nil
		}
	}
	if len(s.grouping.aggregates) == maxColumns {
		return nil, fmt.Errorf("a SELECT may have at most %d aggregates", maxColumns)
	}
	a.column = s.newColumn(resultType)
	s.grouping.aggregates = append(s.grouping.aggregates, a)
	return a.column, nil
}

// planEventAggregate plans an aggregate over a cube's events: from a measure, from the dimensions, or as an
// expression of simpler aggregates.
func (s *selectPlanner) planEventAggregate(c boundCall) (*expr.Expr, error) {
	if c.name == "count" && !c.distinct && c.argument != nil && s.scan.isNeverNull(c.argument) {
		c.argument = nil
	}
	if m, stored := s.scan.findMeasure(c); stored {
		selection, err := s.scan.requireDimensions(c.filter)
		if err != nil {
			return nil, err
		}
		return s.addAggregate(aggregateCall{input: selection, stateIndex: s.scan.requireMeasure(m), measure: m}, m.GetResultType())
	}
	_, rewriteErr := s.scan.rewriteOverDimensions(cmp.Or(c.argument, oneExpr))
	if rewriteErr == nil && (reducers[c.name] != nil || c.name == "approx_count_distinct") {
		return s.planReducerAggregate(c)
	}
	if e, err := s.decomposeAggregate(c); e != nil || err != nil {
		return e, err
	}
	if c.hasOnlyColumnArguments() {
		return nil, s.scan.newMissingMeasureError(c)
	}
	if rewriteErr == nil || slices.ContainsFunc(c.argument.ListColumns(), s.scan.isMeasureOnlyColumn) {
		return nil, fmt.Errorf("%s of this expression cannot be computed from the cube's measures: "+
			"aggregate each column separately, as in sum(a) - sum(b), or add it under `measures` in the cube file", c.name)
	}
	return nil, rewriteErr
}

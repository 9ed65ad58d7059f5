package query

import (
	"cmp"
	"fmt"
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
)

// decomposeAggregate rewrites an aggregate that has no measure in terms of other aggregates. It returns nil if no
// rule applies.
func (s *selectPlanner) decomposeAggregate(c boundCall) (*expr.Expr, error) {
	e := c.argument
	hasDefault := e != nil && e.Op == "coalesce" && len(e.Args) == 2 && e.Args[1].IsConstant()
	switch {
	case !c.hasOneArgument():
	case c.name == "avg" && !c.distinct && s.hasMeasures(e, "sum", "count"):
		return s.planAverage(c)
	case e.Op == "case" && len(listNonNullBranches(e)) == 1:
		return s.planBranchAggregate(c, listNonNullBranches(e)[0])
	case e.UnwrapWideningCast() != nil:
		return s.planUncastAggregate(c)
	case c.distinct:
	case c.name == "avg":
		return s.planAverage(c)
	case e.Op == "case" && (c.name == "min" || c.name == "max"):
		return s.planBranchMinMax(c)
	case c.name != "sum" && c.name != "count":
	case e.Op == "case":
		return s.planBranchSum(c)
	case e.Op == "cast" && e.Args[0].Type.IsNumber() && e.Type == expr.Float:
		return s.planUncastAggregate(c)
	case hasDefault && e.Args[1].Value.Null:
		return s.planEventAggregate(c.withArgument(e.Args[0]))
	case hasDefault:
		return s.planSumWithDefault(c)
	case findVariableOperand(e) < 0:
	case c.name == "count":
		if slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return arg.IsConstant() && arg.Value.Null }) {
			c.filter = falseExpr
		}
		return s.planEventAggregate(c.withArgument(e.Args[findVariableOperand(e)]))
	default:
		return s.planLinearSum(c)
	}
	return nil, nil
}

func (s *selectPlanner) hasMeasures(argument *expr.Expr, functions ...string) bool {
	return !slices.ContainsFunc(functions, func(name string) bool {
		_, stored := s.scan.findMeasure(boundCall{name: name, argument: argument})
		return !stored
	})
}

func (c boundCall) withArgument(argument *expr.Expr) boundCall {
	c.argument = argument
	return c
}

// planUncastAggregate rewrites f(cast(x)) as cast(f(x)).
func (s *selectPlanner) planUncastAggregate(c boundCall) (*expr.Expr, error) {
	result, err := s.planEventAggregate(c.withArgument(c.argument.Args[0]))
	if err != nil || reducers[c.name] == nil {
		return result, err
	}
	return s.baseBinder.BindCast(result, reducers[c.name].getResultType(c.argument.Type))
}

// planAverage rewrites avg as sum / count, if the cube has both.
func (s *selectPlanner) planAverage(c boundCall) (*expr.Expr, error) {
	parts, err := expr.MapSlice([]string{"sum", "count"}, func(name string) (*expr.Expr, error) {
		return s.planEventAggregate(boundCall{name: name, argument: c.argument, filter: c.filter})
	})
	if err != nil {
		if c.argument.IsColumn() && aggregate.IsFunction(c.name) {
			return nil, s.scan.newMissingMeasureError(c)
		}
		return nil, fmt.Errorf("avg needs a sum and a count: %w", err)
	}
	return s.baseBinder.BindCall("/", parts...) // the sum is NULL where the count is 0
}

// findVariableOperand returns the index of x in a linear expression such as -x, x + 1, 2 * x or x / 2.0, or else -1.
func findVariableOperand(e *expr.Expr) int {
	switch divides := e.Op == "/" && e.Type != expr.Int; {
	case !divides && !slices.Contains([]string{"+", "-", "*"}, e.Op), !e.Type.IsNumber() || !e.Args[0].Type.IsNumber():
	case len(e.Args) == 1, e.Args[1].IsConstant():
		return 0
	case e.Args[0].IsConstant() && !divides:
		return 1
	}
	return -1
}

// planLinearSum factors a sign or a constant out of a sum. An added constant is multiplied by count(x).
func (s *selectPlanner) planLinearSum(c boundCall) (*expr.Expr, error) {
	builder, args, x := exprBuilder{selectPlanner: s}, slices.Clone(c.argument.Args), findVariableOperand(c.argument)
	if len(args) == 2 && (c.argument.Op == "+" || c.argument.Op == "-") {
		args[1-x] = builder.multiplyByCount(args[1-x], builder.planAggregate("count", args[x], c))
	}
	args[x] = builder.planAggregate("sum", args[x], c)
	return builder.getResult(builder.callFunction(c.argument.Op, args...))
}

// planSumWithDefault plans sum(coalesce(x, constant)).
func (s *selectPlanner) planSumWithDefault(c boundCall) (*expr.Expr, error) {
	builder, x, defaultValue := exprBuilder{selectPlanner: s}, c.argument.Args[0], c.argument.Args[1]
	eventCount := builder.planAggregate("count", nil, c)
	total := builder.callFunction("coalesce", builder.planAggregate("sum", x, c), zeroExpr)
	if expr.Compare(defaultValue.Value, zeroExpr.Value) != 0 {
		total = builder.callFunction("+", total, builder.multiplyByCount(defaultValue, builder.callFunction("-", eventCount, builder.planAggregate("count", x, c))))
	}
	return builder.getResult(builder.buildNullIf(builder.callFunction("=", eventCount, zeroExpr), total))
}

// caseBranch is one result of a CASE. It applies if no preceding condition is true and condition is. For ELSE,
// condition is trueExpr.
type caseBranch struct {
	result              *expr.Expr
	precedingConditions []*expr.Expr
	condition           *expr.Expr
}

// listNonNullBranches returns the branches of a CASE whose result is not NULL. Aggregates ignore the others.
func listNonNullBranches(e *expr.Expr) (all []caseBranch) {
	var failed []*expr.Expr
	for args := range slices.Chunk(e.Args, 2) {
		b := caseBranch{result: args[len(args)-1], precedingConditions: failed, condition: trueExpr}
		if len(args) == 2 {
			b.condition, failed = args[0], append(failed, args[0])
		}
		if !b.result.IsConstant() || !b.result.Value.Null {
			all = append(all, b)
		}
	}
	return all
}

func (s *selectPlanner) planBranchAggregate(c boundCall, b caseBranch) (*expr.Expr, error) {
	var cases []*expr.Expr
	for _, condition := range b.precedingConditions {
		cases = append(cases, condition, falseExpr)
	}
	reached, err := s.baseBinder.BindCall("case", append(cases, b.condition)...)
	if err != nil {
		return nil, err
	}
	if c.filter, err = s.baseBinder.BindCall("and", c.filter, reached); err != nil {
		return nil, err
	}
	return s.planEventAggregate(c.withArgument(b.result))
}

// planBranchSum adds the sums or counts of a CASE's branches. The total is NULL only if all of them are NULL.
func (s *selectPlanner) planBranchSum(c boundCall) (*expr.Expr, error) {
	parts, err := s.planBranchAggregates(c)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	builder, total := exprBuilder{selectPlanner: s}, zeroExpr
	for _, part := range parts {
		total = builder.callFunction("+", total, builder.callFunction("coalesce", part, zeroExpr))
	}
	return builder.getResult(builder.buildNullIf(builder.callFunction("is null", builder.callFunction("coalesce", parts...)), total))
}

// planBranchMinMax rewrites min or max of a CASE as least or greatest of the per-branch aggregates.
func (s *selectPlanner) planBranchMinMax(c boundCall) (*expr.Expr, error) {
	parts, err := s.planBranchAggregates(c)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	return s.baseBinder.BindCall(map[string]string{"min": "least", "max": "greatest"}[c.name], parts...)
}

func (s *selectPlanner) planBranchAggregates(c boundCall) ([]*expr.Expr, error) {
	return expr.MapSlice(listNonNullBranches(c.argument), func(b caseBranch) (*expr.Expr, error) { return s.planBranchAggregate(c, b) })
}

// exprBuilder builds an expression of aggregates, and defers the first error to getResult.
type exprBuilder struct {
	*selectPlanner
	err error
}

func (builder *exprBuilder) recordError(e *expr.Expr, err error) *expr.Expr {
	builder.err = cmp.Or(builder.err, err)
	return cmp.Or(e, oneExpr)
}

func (builder *exprBuilder) callFunction(name string, args ...*expr.Expr) *expr.Expr {
	return builder.recordError(builder.baseBinder.BindCall(name, args...))
}

// planAggregate plans name(argument) with the filter of original.
func (builder *exprBuilder) planAggregate(name string, argument *expr.Expr, original boundCall) *expr.Expr {
	return builder.recordError(builder.planEventAggregate(boundCall{name: name, argument: argument, filter: original.filter}))
}

// multiplyByCount casts count to decimal first, because the product has the range of a sum and may overflow int64.
func (builder *exprBuilder) multiplyByCount(number, count *expr.Expr) *expr.Expr {
	return builder.callFunction("*", number, builder.recordError(builder.baseBinder.BindCast(count, expr.NewDecimalType(0))))
}

func (builder *exprBuilder) buildNullIf(condition, e *expr.Expr) *expr.Expr {
	return builder.callFunction("case", condition, expr.NewConstant(e.Type, expr.Null), e)
}

func (builder *exprBuilder) getResult(e *expr.Expr) (*expr.Expr, error) {
	if builder.err != nil {
		return nil, builder.err
	}
	return e, nil
}

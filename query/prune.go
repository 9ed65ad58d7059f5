package query

import (
	"slices"

	"streamcube/internal/sql/expr"
	"streamcube/segment"
)

// mayMatchSegment returns false only if the segment's min/max ranges prove that no event satisfies e.
func mayMatchSegment(e *expr.Expr, s segment.Summary) bool {
	switch e.Op {
	case "constant":
		return e.Value.IsTrue()
	case "and":
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !mayMatchSegment(arg, s) })
	case "or":
		return slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return mayMatchSegment(arg, s) })
	case "is null", "in", "=", "<", "<=", ">", ">=":
		subject := e.Args[0]
		if exact := subject.UnwrapWideningCast(); exact != nil && exact.Type.Scale == subject.Type.Scale {
			subject = exact
		}
		r, known := s.FindRange(subject.Name)
		if e.Op == "is null" {
			return !known || r.HasNull
		}
		return !known || slices.ContainsFunc(e.Args[1:], func(other *expr.Expr) bool { return !other.IsConstant() || mayMatchRange(r, e.Op, other.Value) })
	}
	return true
}

// mayMatchRange reports whether a value in r can satisfy the comparison with constant.
func mayMatchRange(r segment.DimensionRange, operator string, constant expr.Datum) bool {
	minOrder, maxOrder := expr.Compare(expr.Datum{Word: r.Min, Text: r.MinText}, constant), expr.Compare(expr.Datum{Word: r.Max, Text: r.MaxText}, constant)
	switch {
	case r.Cardinality == 0 || constant.Null:
		return false
	case operator == "<":
		return minOrder < 0
	case operator == "<=":
		return minOrder <= 0
	case operator == ">":
		return maxOrder > 0
	case operator == ">=":
		return maxOrder >= 0
	}
	return minOrder <= 0 && maxOrder >= 0
}

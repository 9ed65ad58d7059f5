package expr

import "strings"

func (b *Binder) bindLogicalOperator(name string, args []*Expr) (*Expr, error) {
	args, err := MapSlice(args, func(arg *Expr) (*Expr, error) { return b.coerceCondition(arg, strings.ToUpper(name)) })
	switch {
	case err != nil:
		return nil, err
	case name != "not":
		return b.newOperation(Bool, newShortCircuitEvaluator(name == "or"), args), nil
	case len(args) != 1:
		return nil, newArgumentTypeError(name, args)
	}
	return b.newOperation(Bool, newStrictEvaluator(func(_ *Expr, a operands) (Datum, error) { return newBoolDatum(!a[0].IsTrue()), nil }), args), nil
}

// newShortCircuitEvaluator evaluates AND or OR, and stops at the first argument that equals shortCircuitValue.
func newShortCircuitEvaluator(shortCircuitValue bool) evaluator {
	return func(e *Expr, row Row) (Datum, error) {
		result := newBoolDatum(!shortCircuitValue)
		for _, arg := range e.Args {
			switch d, err := arg.EvalRow(row); {
			case err != nil:
				return Null, err
			case d.Null:
				result = Null
			case d.IsTrue() == shortCircuitValue:
				return d, nil
			}
		}
		return result, nil
	}
}

package expr

import (
	"slices"
	"strings"
)

// comparisonOutcomes has the result of each operator for less, equal and greater.
var comparisonOutcomes = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true},
	"is distinct from": {true, false, true},
}

var operandSwapReplacer = strings.NewReplacer("<>", "<>", "<", ">", ">", "<")

// bindComparison moves a constant operand to the right, so that filter analysis handles only one form.
func (b *Binder) bindComparison(name string, args []*Expr) (*Expr, error) {
	if len(args) != 2 {
		return nil, newArgumentTypeError(name, args)
	}
	args, err := b.UnifyTypes(name, args...)
	if err != nil {
		return nil, err
	}
	if args[0].IsConstant() && !args[1].IsConstant() {
		return b.BindCall(operandSwapReplacer.Replace(name), args[1], args[0])
	}
	outcomes, comparesNulls := comparisonOutcomes[name], name == "is distinct from"
	return b.newOperation(Bool, func(e *Expr, row Row) (Datum, error) {
		left, err := e.Args[0].EvalRow(row)
		if err != nil {
			return Null, err
		}
		right, err := e.Args[1].EvalRow(row)
		if err != nil || (left.Null || right.Null) && !comparesNulls {
			return Null, err
		}
		return newBoolDatum(outcomes[1+Compare(left, right)]), nil
	}, args), nil
}

func evalIsNull(e *Expr, row Row) (Datum, error) {
	d, err := e.Args[0].EvalRow(row)
	return newBoolDatum(d.Null), err
}

// bindInList binds IN as a binary search if the list is constant, and otherwise as an OR.
func (b *Binder) bindInList(args []*Expr) (*Expr, error) {
	args, err := b.UnifyTypes("IN", args...)
	if err != nil {
		return nil, err
	}
	var list []Datum
	for _, item := range args[1:] {
		if !item.IsConstant() {
			return b.bindCallOverItems("or", args[1:], func(item *Expr) (*Expr, error) { return b.BindCall("=", args[0], item) })
		}
		list = append(list, item.Value)
	}
	slices.SortFunc(list, Compare)
	notFoundResult := Datum{Null: slices.Contains(list, Null)}
	return b.newOperation(Bool, func(e *Expr, row Row) (Datum, error) {
		d, err := e.Args[0].EvalRow(row)
		if err != nil || d.Null {
			return Null, err
		}
		if _, found := slices.BinarySearchFunc(list, d, Compare); found {
			return newBoolDatum(true), nil
		}
		return notFoundResult, nil
	}, args), nil
}

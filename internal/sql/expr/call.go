package expr

import (
	"fmt"
	"slices"
	"strings"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// BindCall applies an operator or a function, converting its arguments as PostgreSQL would.
func (b *Binder) BindCall(name string, args ...*Expr) (*Expr, error) {
	e, err := b.dispatchCall(name, args)
	if err != nil || e.IsConstant() || e.IsColumn() {
		return e, err
	}
	if e.Op == "" {
		e.Op = name
	}
	return e.foldConstants()
}

func (b *Binder) dispatchCall(name string, args []*Expr) (*Expr, error) {
	switch name {
	case "and", "or", "not":
		return b.bindLogicalOperator(name, args)
	case "=", "<>", "<", "<=", ">", ">=", "is distinct from":
		return b.bindComparison(name, args)
	case "is null":
		if len(args) == 1 {
			return b.newOperation(Bool, evalIsNull, args), nil
		}
	case "in":
		return b.bindInList(args)
	case "case":
		return b.bindCase(args)
	case "coalesce", "greatest", "least":
		return b.bindNonNullSelection(name, args)
	case "nullif":
		return b.bindNullIf(args)
	case "concat", "concat_ws", "||":
		return b.bindConcatenation(name, args)
	case "~~", "~~*", "~", "~*":
		return b.bindPatternMatch(name, args)
	case "now", "current_timestamp", "localtimestamp", "current_date":
		return b.bindCurrentTime(name, args)
	case "date_trunc", "extract", "date_part":
		return b.bindTimeUnitFunction(name, args)
	case "floor":
		return b.bindFloor(args)
	case "date_bin":
		return b.bindDateBin(args)
	case "to_char":
		return b.bindToChar(args)
	case "to_date", "to_timestamp":
		return b.bindTimeParsing(name, args)
	case "substring":
		if matchesKinds(args, text, text) {
			return b.bindRegexpSubstring(args)
		}
	case "date":
		if len(args) == 1 {
			return b.BindCast(args[0], Date)
		}
	case "timezone":
		return nil, fmt.Errorf("%w: days and hours use the cube's time.zone, which is %s", parser.NewUnsupportedError("AT TIME ZONE"), b.Zone)
	}
	return b.resolveOverload(name, args)
}

func (b *Binder) newOperation(t vector.Type, eval evaluator, args []*Expr) *Expr {
	return (&Expr{Type: t, eval: eval, zone: b.Zone}).WithArgs(args...)
}

// kernel computes a function of non-NULL arguments.
type kernel func(e *Expr, a operands) (Datum, error)

type operands [3]Datum

// newStrictEvaluator returns an evaluator that yields NULL if any argument is NULL, and otherwise calls compute.
func newStrictEvaluator(compute kernel) evaluator {
	return func(e *Expr, row Row) (d Datum, err error) {
		var a operands
		for i, arg := range e.Args {
			if a[i], err = arg.EvalRow(row); err != nil || a[i].Null {
				return Null, err
			}
		}
		return compute(e, a)
	}
}

// overload is a strict function for one list of parameter kinds.
type overload struct {
	parameters    []vector.Kind
	getResultType func(args []*Expr) vector.Type
	compute       kernel
}

// overloadTable maps function names to overloads. The first overload that matches the arguments is used.
type overloadTable map[string][]overload

// newOverload returns an overload with a fixed result type.
func newOverload(result vector.Type, compute kernel, parameters ...vector.Kind) overload {
	return overload{parameters, func([]*Expr) vector.Type { return result }, compute}
}

func (b *Binder) resolveOverload(name string, args []*Expr) (*Expr, error) {
	overloads := slices.Concat(numberFunctions[name], textFunctions[name], timeFunctions[name])
	if len(overloads) == 0 {
		return nil, parser.NewUnsupportedError("the function or operator " + name)
	}
	for _, o := range overloads {
		if matchesKinds(args, o.parameters...) {
			args, err := b.coerceArguments(args, o.parameters...)
			if err != nil {
				return nil, err
			}
			return b.newOperation(o.getResultType(args), newStrictEvaluator(o.compute), args), nil
		}
	}
	return nil, newArgumentTypeError(name, args)
}

func matchesKinds(args []*Expr, parameters ...vector.Kind) bool {
	return slices.EqualFunc(args, parameters, func(arg *Expr, kind vector.Kind) bool { return isCoercible(arg.Type.Kind, kind) })
}

// coerceArguments casts args to the parameter kinds. args must satisfy matchesKinds.
func (b *Binder) coerceArguments(args []*Expr, parameters ...vector.Kind) (coerced []*Expr, err error) {
	coerced = slices.Clone(args)
	for i, kind := range parameters {
		if coerced[i], err = b.castToKind(args[i], kind); err != nil {
			return nil, err
		}
	}
	return coerced, nil
}

func newArgumentTypeError(name string, args []*Expr) error {
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = formatTypeName(arg.Type)
	}
	return fmt.Errorf("%s does not take (%s)", name, strings.Join(types, ", "))
}

// isNullConstant reports whether e is a constant NULL, as a parameter is while its statement is being described.
func isNullConstant(e *Expr) bool { return e.IsConstant() && e.Value.Null }

// getConstantText returns the value of an argument that must be known at bind time. description names it in errors.
func getConstantText(e *Expr, description string) (string, error) {
	if !e.IsConstant() || !isCoercible(e.Type.Kind, vector.String) || e.Value.Null {
		return "", fmt.Errorf("%s must be constant text", description)
	}
	return e.Value.Text, nil
}

package expr

import "streamcube/internal/vector"

// NewVariable returns a column expression that calls read and ignores the row.
func NewVariable(slot int, name string, t vector.Type, read func() Datum) *Expr {
	column := NewColumn(slot, name, t)
	column.eval = func(*Expr, Row) (Datum, error) { return read(), nil }
	return column
}

// NewFunction returns an operation that has no SQL name. op must be unique, because Equal compares it.
func NewFunction(op string, t vector.Type, args []*Expr, compute func(args []Datum) Datum) *Expr {
	return (&Expr{Op: op, Type: t, eval: func(e *Expr, row Row) (Datum, error) {
		values, err := MapSlice(e.Args, func(arg *Expr) (Datum, error) { return arg.EvalRow(row) })
		if err != nil {
			return Null, err
		}
		return compute(values), nil
	}}).WithArgs(args...)
}

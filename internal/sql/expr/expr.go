// Package expr binds the scalar expressions of a SQL syntax tree, and evaluates them over
// vectors with PostgreSQL's semantics.
package expr

import (
	"fmt"
	"slices"
	"time"

	"streamcube/internal/vector"
)

// maxNodes limits an expression's size after alias expansion, and therefore the evaluation time per row.
const maxNodes = 200_000

// Expr is a typed expression. It is immutable and safe for concurrent evaluation.
type Expr struct {
	// Op is "column", "constant", or the name passed to Binder.BindCall.
	Op   string
	Type vector.Type
	Args []*Expr

	Slot  int    // for a column: its index in Row.Columns
	Name  string // for a column
	Value Datum  // for a constant
	// TimeUnits, if set, means that the result depends only on which of these units (second,
	// minute, hour, day, week, month, quarter or year) contains the time Args[0].
	TimeUnits []string

	eval             evaluator
	zone             *time.Location
	descendantCount  int     // nodes below this one
	inferredTypeName *string // for an untyped parameter: receives the inferred type name
}

type evaluator func(e *Expr, row Row) (Datum, error)

// Row is a position in columns, which are indexed by slot. Slots that are not read may be nil.
type Row struct {
	Columns []*vector.Vector
	Index   int
}

// NewColumn returns the expression that reads a slot.
func NewColumn(slot int, name string, t vector.Type) *Expr {
	return &Expr{Op: "column", Type: t, Slot: slot, Name: name, eval: readColumn}
}

func readColumn(e *Expr, row Row) (Datum, error) {
	return ReadDatum(row.Columns[e.Slot], row.Index), nil
}

// NewConstant returns the expression with the constant value d.
func NewConstant(t vector.Type, d Datum) *Expr {
	return &Expr{Op: "constant", Type: t, Value: d, eval: readConstant}
}

func readConstant(e *Expr, _ Row) (Datum, error) { return e.Value, nil }

// IsColumn reports whether the expression only reads a slot.
func (e *Expr) IsColumn() bool { return e.Op == "column" }

// IsConstant reports whether the expression is a literal, or has been folded to one.
func (e *Expr) IsConstant() bool { return e.Op == "constant" }

// GetNodeCount returns the number of operations, columns and constants in the expression.
func (e *Expr) GetNodeCount() int { return 1 + e.descendantCount }

// EvalRow evaluates the expression for one row.
func (e *Expr) EvalRow(row Row) (Datum, error) { return e.eval(e, row) }

// EvalCondition reports whether a condition is true for a row, rather than false or NULL.
func (e *Expr) EvalCondition(row Row) (bool, error) {
	d, err := e.EvalRow(row)
	return err == nil && d.IsTrue(), err
}

// RowError is the evaluation error of one row.
type RowError struct {
	Row int
	Err error
}

// EvalRange evaluates rows [from, to) of columns and appends the values to result, which must
// have the expression's type. A row that fails gets NULL.
func (e *Expr) EvalRange(result *vector.Vector, columns []*vector.Vector, from, to int) (failures []RowError) {
	for i := from; i < to; i++ {
		d, err := e.EvalRow(Row{columns, i})
		if err == nil {
			err = AppendDatum(result, d)
		}
		if err != nil {
			failures = append(failures, RowError{i, err})
			_ = AppendDatum(result, Null) // appending NULL cannot fail
		}
	}
	return failures
}

// Equal reports whether two expressions are the same computation.
func (e *Expr) Equal(other *Expr) bool {
	return e.descendantCount == other.descendantCount && e.Op == other.Op && e.Type == other.Type && e.Slot == other.Slot &&
		Compare(e.Value, other.Value) == 0 && e.Value.Months == other.Value.Months && e.Value.Days == other.Value.Days &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// ListColumns returns the columns that the expression reads, each once.
func (e *Expr) ListColumns() []*Expr { return e.appendColumns(nil) }

func (e *Expr) appendColumns(columns []*Expr) []*Expr {
	if e.IsColumn() && !slices.ContainsFunc(columns, e.Equal) {
		return append(columns, e)
	}
	for _, arg := range e.Args {
		columns = arg.appendColumns(columns)
	}
	return columns
}

// WithArgs returns a copy of the operation with other arguments, which must have the same types.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	changed := *e
	changed.Args, changed.descendantCount = args, len(args)
	for _, arg := range args {
		changed.descendantCount += arg.descendantCount
	}
	return &changed
}

// RewriteTree replaces subexpressions with others of the same type. It calls replace top-down,
// and descends into a node's arguments only if replace returns nil.
func (e *Expr) RewriteTree(replace func(*Expr) (*Expr, error)) (*Expr, error) {
	replaced, err := replace(e)
	if replaced != nil || err != nil {
		return replaced, err
	}
	args, err := MapSlice(e.Args, func(arg *Expr) (*Expr, error) { return arg.RewriteTree(replace) })
	if err != nil {
		return nil, err
	}
	return e.WithArgs(args...), nil
}

// UnwrapWideningCast returns the int or decimal operand if e is a lossless cast to a decimal, and otherwise nil.
func (e *Expr) UnwrapWideningCast() *Expr {
	if e.Op != "cast" || e.Type.Kind != vector.Decimal || !isExact(e.Args[0]) || e.Args[0].getScale() > e.getScale() {
		return nil
	}
	if e.Type.Precision == vector.WidePrecision || countIntegerDigits(e.Args[0].Type) <= countIntegerDigits(e.Type) {
		return e.Args[0]
	}
	return nil
}

// countIntegerDigits returns how many digits an int or a decimal can have before the point.
func countIntegerDigits(t vector.Type) int {
	if t == Int {
		return vector.MaxPrecision + 1
	}
	return int(t.Precision) - int(t.Scale)
}

// foldConstants evaluates an operation whose arguments are all constant. An operation that fails
// stays unfolded, because a CASE may never evaluate it.
func (e *Expr) foldConstants() (*Expr, error) {
	if e.descendantCount > maxNodes {
		return nil, fmt.Errorf("expression is too large after its names are expanded: %d nodes, the limit is %d", e.descendantCount, maxNodes)
	}
	if slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.IsConstant() }) {
		return e, nil
	}
	if d, err := e.EvalRow(Row{}); err == nil {
		return NewConstant(e.Type, d), nil
	}
	return e, nil
}

// MapSlice converts each item, and stops at the first error.
func MapSlice[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	converted := make([]To, len(items))
	for i, item := range items {
		var err error
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

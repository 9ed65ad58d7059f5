package expr

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"streamcube/internal/vector"
)

// FastPath evaluates an expression of variables for common values, several times as fast as EvalRow,
// which copies Datums. It returns false for NULL, int64 overflow or an error: the caller must then
// fall back to EvalRow.
type FastPath[T any] func() (_ T, ok bool)

// VariableSource provides the fast paths that read the variable in a slot.
type VariableSource interface {
	NewWordReader(slot int) FastPath[int64]
	NewTextReader(slot int) FastPath[string]
}

// CompileFastPath returns the fast path of an expression whose values are words.
func CompileFastPath(e *Expr, v VariableSource) FastPath[int64] {
	if specialized := compileSpecializedFastPath(e, v); specialized != nil {
		return specialized
	}
	return func() (int64, bool) {
		d, err := e.EvalRow(Row{})
		return d.Word, err == nil && !d.Null && d.Big == nil
	}
}

func compileTextFastPath(e *Expr, v VariableSource) FastPath[string] {
	switch text := e.Value.Text; {
	case e.IsColumn():
		return v.NewTextReader(e.Slot)
	case e.IsConstant() && !e.Value.Null:
		return func() (string, bool) { return text, true }
	}
	return func() (string, bool) {
		d, err := e.EvalRow(Row{})
		return d.Text, err == nil && !d.Null
	}
}

// compileSpecializedFastPath returns nil if the operation has no specialized implementation.
func compileSpecializedFastPath(e *Expr, v VariableSource) FastPath[int64] {
	outcomes, compares := comparisonOutcomes[e.Op]
	switch word := e.Value.Word; {
	case e.IsColumn():
		return v.NewWordReader(e.Slot)
	case e.IsConstant() && !e.Value.Null && e.Value.Big == nil:
		return func() (int64, bool) { return word, true }
	case e.Op == "and", e.Op == "or":
		return compileLogicFastPath(e, v)
	case e.Op == "not":
		operand := CompileFastPath(e.Args[0], v)
		return func() (int64, bool) { word, ok := operand(); return 1 - word, ok }
	case compares && e.Args[0].Type.IsText():
		return newComparisonFastPath(compileTextFastPath(e.Args[0], v), compileTextFastPath(e.Args[1], v), strings.Compare, outcomes)
	case compares && e.Args[0].Type.Kind != interval:
		return newComparisonFastPath(CompileFastPath(e.Args[0], v), CompileFastPath(e.Args[1], v), cmp.Compare[int64], outcomes)
	case e.Type == Float && len(e.Args) == 2 && e.Args[0].Type == Float && floatOperators[e.Op] != nil:
		return newBinaryFastPath(CompileFastPath(e.Args[0], v), CompileFastPath(e.Args[1], v), newFloatWordOperator(floatOperators[e.Op]))
	case isExact(e) && !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !isExact(arg) }):
		return compileExactFastPath(e, v)
	}
	return nil
}

func compileLogicFastPath(e *Expr, v VariableSource) FastPath[int64] {
	shortCircuitValue := newBoolDatum(e.Op == "or").Word
	var operands []FastPath[int64]
	for _, arg := range e.Args {
		operands = append(operands, CompileFastPath(arg, v))
	}
	return func() (int64, bool) {
		for _, operand := range operands {
			if word, ok := operand(); !ok || word == shortCircuitValue {
				return word, ok
			}
		}
		return 1 - shortCircuitValue, true
	}
}

func newComparisonFastPath[T any](left, right FastPath[T], compare func(a, b T) int, outcomes [3]bool) FastPath[int64] {
	var words [3]int64
	for i, isTrue := range outcomes {
		words[i] = newBoolDatum(isTrue).Word
	}
	return func() (int64, bool) {
		a, leftOK := left()
		b, rightOK := right()
		return words[1+compare(a, b)], leftOK && rightOK
	}
}

type wordOperator func(a, b int64) (_ int64, ok bool)

func newBinaryFastPath(left, right FastPath[int64], apply wordOperator) FastPath[int64] {
	return func() (int64, bool) {
		a, leftOK := left()
		b, rightOK := right()
		result, ok := apply(a, b)
		return result, ok && leftOK && rightOK
	}
}

var floatOperators = map[string]func(x, y float64) float64{
	"+": func(x, y float64) float64 { return x + y }, "-": func(x, y float64) float64 { return x - y },
	"*": func(x, y float64) float64 { return x * y }, "/": func(x, y float64) float64 { return x / y },
}

func newFloatWordOperator(apply func(x, y float64) float64) wordOperator {
	return func(a, b int64) (int64, bool) {
		result := apply(vector.DecodeFloat(a), vector.DecodeFloat(b))
		return vector.EncodeFloat(result), isFinite(result)
	}
}

func isExact(e *Expr) bool { return e.Type == Int || e.Type.Kind == vector.Decimal }

// compileExactFastPath specializes the int and decimal operations that need no rounding. It returns nil for others.
func compileExactFastPath(e *Expr, v VariableSource) FastPath[int64] {
	switch {
	case e.Op == "cast" && e.getScale() >= e.Args[0].getScale() && e.getScale() <= vector.MaxPrecision:
		return withPrecisionCheck(compileRescaledFastPath(e.Args[0], e.getScale(), v), e.Type)
	case len(e.Args) != 2 || e.getScale() > vector.MaxPrecision:
	case e.Op == "*" && e.getScale() == e.Args[0].getScale()+e.Args[1].getScale():
		return newBinaryFastPath(CompileFastPath(e.Args[0], v), CompileFastPath(e.Args[1], v), multiplyWords)
	case e.Op == "+":
		return newBinaryFastPath(compileRescaledFastPath(e.Args[0], e.getScale(), v), compileRescaledFastPath(e.Args[1], e.getScale(), v), addWords)
	case e.Op == "-":
		return newBinaryFastPath(compileRescaledFastPath(e.Args[0], e.getScale(), v), compileRescaledFastPath(e.Args[1], e.getScale(), v), subtractWords)
	}
	return nil
}

// compileRescaledFastPath converts e to scale, which must be at least the scale of e.
func compileRescaledFastPath(e *Expr, scale int, v VariableSource) FastPath[int64] {
	if scale == e.getScale() {
		return CompileFastPath(e, v)
	}
	return newBinaryFastPath(CompileFastPath(e, v), CompileFastPath(NewConstant(Int, powersOfTen[scale-e.getScale()]), v), multiplyWords)
}

func withPrecisionCheck(number FastPath[int64], t vector.Type) FastPath[int64] {
	if t == Int || t.Precision > vector.MaxPrecision {
		return number
	}
	limit := uint64(powersOfTen[t.Precision].Word)
	return func() (int64, bool) { word, ok := number(); return word, ok && absUint64(word) < limit }
}

func addWords(a, b int64) (int64, bool)      { return a + b, (a+b > a) == (b > 0) }
func subtractWords(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }

func multiplyWords(a, b int64) (int64, bool) {
	high, low := bits.Mul64(absUint64(a), absUint64(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

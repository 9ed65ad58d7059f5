package expr

import (
	"cmp"
	"errors"
	"math"

	"streamcube/internal/vector"
)

var numberFunctions = overloadTable{
	"+": append(newUnaryOverloads(func(d Datum) Datum { return d }, func(x float64) float64 { return x }),
		newArithmeticOverloads(getMaxScaleType, evalAdd, func(x, y float64) float64 { return x + y })...),
	"-": append(newUnaryOverloads(Datum.negateExact, func(x float64) float64 { return -x }),
		newArithmeticOverloads(getMaxScaleType, evalSubtract, func(x, y float64) float64 { return x - y })...),
	"*": newArithmeticOverloads(getProductType, evalMultiply, func(x, y float64) float64 { return x * y }),
	"/": {
		newOverload(Int, withDivisorCheck(func(e *Expr, a operands) (Datum, error) { return newDirectedDivision(0)(a[0], a[1]).checkRange(e.Type) }), vector.Int, vector.Int),
		{twoDecimals, func(args []*Expr) vector.Type { return GetQuotientType(args[0].Type) }, withDivisorCheck(evalDivide)},
		newOverload(Float, withDivisorCheck(newBinaryFloatKernel(func(x, y float64) float64 { return x / y })), vector.Float, vector.Float),
	},
	"%":       moduloOverloads,
	"mod":     moduloOverloads,
	"abs":     newUnaryOverloads(Datum.absExact, math.Abs),
	"sign":    {newOverload(NewDecimalType(0), evalSign, vector.Decimal), newOverload(Float, newUnaryFloatKernel(getFloatSign), vector.Float)},
	"round":   newRoundingOverloads(divideToNearest, math.RoundToEven),
	"trunc":   newRoundingOverloads(newDirectedDivision(0), math.Trunc),
	"floor":   newRoundingOverloads(newDirectedDivision(-1), math.Floor)[:2],
	"ceil":    newRoundingOverloads(newDirectedDivision(1), math.Ceil)[:2],
	"ceiling": newRoundingOverloads(newDirectedDivision(1), math.Ceil)[:2],
	"^":       powerOverloads,
	"pow":     powerOverloads,
	"power":   powerOverloads,
	"sqrt":    {newOverload(Float, newUnaryFloatKernel(math.Sqrt), vector.Float)},
	"exp":     {newOverload(Float, newUnaryFloatKernel(math.Exp), vector.Float)},
	"ln":      {newOverload(Float, newUnaryFloatKernel(math.Log), vector.Float)},
	"log10":   {newOverload(Float, newUnaryFloatKernel(computeLog10), vector.Float)},
	"log": {
		newOverload(Float, newUnaryFloatKernel(computeLog10), vector.Float),
		newOverload(Float, newBinaryFloatKernel(func(base, x float64) float64 { return math.Log2(x) / math.Log2(base) }), vector.Float, vector.Float),
	},
	"pi": {newOverload(Float, func(*Expr, operands) (Datum, error) { return NewFloatDatum(math.Pi), nil })},
}

var (
	twoDecimals     = []vector.Kind{vector.Decimal, vector.Decimal}
	moduloOverloads = []overload{newOverload(Int, withDivisorCheck(evalModulo), vector.Int, vector.Int), {twoDecimals, getMaxScaleType, withDivisorCheck(evalModulo)}}
	powerOverloads  = []overload{newOverload(Float, newBinaryFloatKernel(math.Pow), vector.Float, vector.Float)}
)

// newArithmeticOverloads returns the int, decimal and float overloads of a binary operator.
// An int is computed as a decimal of scale 0.
func newArithmeticOverloads(decimalType func([]*Expr) vector.Type, exact kernel, inexact func(x, y float64) float64) []overload {
	return []overload{
		newOverload(Int, exact, vector.Int, vector.Int),
		{twoDecimals, decimalType, exact},
		newOverload(Float, newBinaryFloatKernel(inexact), vector.Float, vector.Float),
	}
}

func newUnaryOverloads(exact func(Datum) Datum, inexact func(float64) float64) []overload {
	compute := func(e *Expr, a operands) (Datum, error) { return exact(a[0]).checkRange(e.Type) }
	return []overload{
		newOverload(Int, compute, vector.Int),
		{twoDecimals[:1], getMaxScaleType, compute},
		newOverload(Float, newUnaryFloatKernel(inexact), vector.Float),
	}
}

func getMaxScaleType(args []*Expr) vector.Type {
	scale := 0
	for _, arg := range args {
		scale = max(scale, arg.getScale())
	}
	return NewDecimalType(scale)
}

func getProductType(args []*Expr) vector.Type {
	return NewDecimalType(max(min(args[0].getScale()+args[1].getScale(), maxProductScale), int(getMaxScaleType(args).Scale)))
}

func (e *Expr) getScale() int { return int(e.Type.Scale) }

// rescaleOperand returns operand i at the scale of the result.
func rescaleOperand(e *Expr, a *operands, i int) Datum {
	return a[i].changeScale(e.Args[i].getScale(), e.getScale())
}

func evalAdd(e *Expr, a operands) (Datum, error) {
	return rescaleOperand(e, &a, 0).AddExact(rescaleOperand(e, &a, 1)).checkRange(e.Type)
}

func evalSubtract(e *Expr, a operands) (Datum, error) {
	return rescaleOperand(e, &a, 0).AddExact(rescaleOperand(e, &a, 1).negateExact()).checkRange(e.Type)
}

func evalMultiply(e *Expr, a operands) (Datum, error) {
	return a[0].MultiplyExact(a[1]).changeScale(e.Args[0].getScale()+e.Args[1].getScale(), e.getScale()).checkRange(e.Type)
}

func evalDivide(e *Expr, a operands) (Datum, error) {
	return DivideDecimals(a[0], e.Args[0].getScale(), a[1], e.Args[1].getScale(), e.getScale()).checkRange(e.Type)
}

func evalModulo(e *Expr, a operands) (Datum, error) {
	_, rest := rescaleOperand(e, &a, 0).divideWithRemainder(rescaleOperand(e, &a, 1))
	return rest, nil
}

func evalSign(_ *Expr, a operands) (Datum, error) { return Datum{Word: int64(a[0].getSign())}, nil }

func getFloatSign(x float64) float64 { return float64(cmp.Compare(x, 0)) }

// withDivisorCheck wraps a kernel to fail on a zero divisor, whose word is 0 in every numeric type.
func withDivisorCheck(compute kernel) kernel {
	return func(e *Expr, a operands) (Datum, error) {
		if a[1].getSign() == 0 {
			return Null, errDivisionByZero
		}
		return compute(e, a)
	}
}

// newRoundingOverloads returns two overloads that round to an integer, followed by two that
// round to a given scale.
func newRoundingOverloads(exact roundingDivision, inexact func(float64) float64) []overload {
	decimal := func(e *Expr, a operands) (Datum, error) {
		from := e.Args[0].getScale()
		targetScale := int(min(max(a[1].Word, -vector.WidePrecision), int64(from)))
		return exact(a[0], powersOfTen[from-targetScale]).changeScale(targetScale, e.getScale()).checkRange(e.Type)
	}
	float := func(_ *Expr, a operands) (Datum, error) {
		unit := math.Pow10(int(min(max(a[1].Word, -300), 300)))
		return newFiniteDatum(inexact(a[0].DecodeFloat()*unit) / unit)
	}
	return []overload{
		newOverload(NewDecimalType(0), decimal, vector.Decimal),
		newOverload(Float, float, vector.Float),
		{[]vector.Kind{vector.Decimal, vector.Int}, getRoundedType, decimal},
		newOverload(Float, float, vector.Float, vector.Int),
	}
}

func getRoundedType(args []*Expr) vector.Type {
	if targetScale := args[1]; targetScale.IsConstant() {
		return NewDecimalType(int(min(max(targetScale.Value.Word, 0), vector.WidePrecision)))
	}
	return NewDecimalType(args[0].getScale())
}

// computeLog10 is exact for powers of ten, unlike math.Log10.
func computeLog10(x float64) float64 {
	if exponent := math.Round(math.Log10(x)); math.Pow(10, exponent) == x {
		return exponent
	}
	return math.Log10(x)
}

func newUnaryFloatKernel(compute func(x float64) float64) kernel {
	return func(_ *Expr, a operands) (Datum, error) { return newFiniteDatum(compute(a[0].DecodeFloat())) }
}

func newBinaryFloatKernel(compute func(x, y float64) float64) kernel {
	return func(_ *Expr, a operands) (Datum, error) {
		return newFiniteDatum(compute(a[0].DecodeFloat(), a[1].DecodeFloat()))
	}
}

var errFloatRange = errors.New("float out of range: the result is undefined or infinite")

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func newFiniteDatum(f float64) (Datum, error) {
	if !isFinite(f) {
		return Null, errFloatRange
	}
	return NewFloatDatum(f), nil
}

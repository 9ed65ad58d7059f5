package expr

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"streamcube/internal/vector"
)

const (
	// inexactScale is the scale of a quotient, and of a float or text cast to an unconstrained numeric.
	inexactScale = 16
	// maxProductScale limits the scale of a product, so that 18 integer digits remain.
	maxProductScale = 20
)

var (
	errIntRange       = errors.New("integer out of range: cast to numeric first")
	errDecimalRange   = fmt.Errorf("numeric value out of range: it has more than %d digits", vector.WidePrecision)
	errDivisionByZero = errors.New("division by zero")
)

// Decimals use int64 arithmetic, and fall back to big.Int on overflow.

func newBigDatum(n *big.Int) Datum {
	if n.IsInt64() {
		return Datum{Word: n.Int64()}
	}
	return Datum{Big: n}
}

// toBigInt returns the unscaled value. The caller must not modify it.
func (d Datum) toBigInt() *big.Int {
	if d.Big != nil {
		return d.Big
	}
	return big.NewInt(d.Word)
}

var powersOfTen = func() (powers [2*vector.WidePrecision + 1]Datum) {
	power := big.NewInt(1)
	for i := range powers {
		powers[i], power = newBigDatum(power), new(big.Int).Mul(power, big.NewInt(10))
	}
	return powers
}()

// AddExact adds two integers, or two decimals of one scale.
func (d Datum) AddExact(other Datum) Datum {
	if sum, fits := addWords(d.Word, other.Word); d.Big == nil && other.Big == nil && fits {
		return Datum{Word: sum}
	}
	return newBigDatum(new(big.Int).Add(d.toBigInt(), other.toBigInt()))
}

// MultiplyExact multiplies two integers or unscaled decimals.
func (d Datum) MultiplyExact(other Datum) Datum {
	if product, fits := multiplyWords(d.Word, other.Word); d.Big == nil && other.Big == nil && fits {
		return Datum{Word: product}
	}
	return newBigDatum(new(big.Int).Mul(d.toBigInt(), other.toBigInt()))
}

func absUint64(n int64) uint64 { return uint64(max(n, -n)) }

func (d Datum) negateExact() Datum { return d.MultiplyExact(Datum{Word: -1}) }

func (d Datum) getSign() int { return Compare(d, Datum{}) }

func (d Datum) absExact() Datum { return d.MultiplyExact(Datum{Word: int64(d.getSign())}) }

// divideWithRemainder returns the quotient, truncated toward zero, and the remainder. divisor must not be zero.
func (d Datum) divideWithRemainder(divisor Datum) (quotient, remainder Datum) {
	if d.Big == nil && divisor.Big == nil && divisor.Word != -1 {
		return Datum{Word: d.Word / divisor.Word}, Datum{Word: d.Word % divisor.Word}
	}
	q, r := new(big.Int).QuoRem(d.toBigInt(), divisor.toBigInt(), new(big.Int))
	return newBigDatum(q), newBigDatum(r)
}

// roundingDivision divides, and rounds the quotient to an integer.
type roundingDivision func(d, by Datum) Datum

func divideToNearest(d, divisor Datum) Datum {
	quotient, remainder := d.divideWithRemainder(divisor)
	if Compare(remainder.AddExact(remainder).absExact(), divisor.absExact()) >= 0 {
		return quotient.AddExact(Datum{Word: int64(d.getSign() * divisor.getSign())})
	}
	return quotient
}

// newDirectedDivision rounds toward minus infinity, zero or plus infinity for direction -1, 0 or 1.
// The divisor must be positive.
func newDirectedDivision(direction int) roundingDivision {
	return func(d, divisor Datum) Datum {
		quotient, remainder := d.divideWithRemainder(divisor)
		if remainder.getSign() == direction {
			return quotient.AddExact(Datum{Word: int64(direction)})
		}
		return quotient
	}
}

// changeScale converts d between two scales, rounding half away from zero.
func (d Datum) changeScale(from, to int) Datum {
	switch {
	case to == from:
		return d
	case to > from:
		return d.MultiplyExact(powersOfTen[to-from])
	}
	return divideToNearest(d, powersOfTen[from-to])
}

// DivideDecimals returns a / b, rounded to scale.
func DivideDecimals(a Datum, aScale int, b Datum, bScale, scale int) Datum {
	return divideToNearest(a.MultiplyExact(powersOfTen[scale+bScale-aScale]), b)
}

// GetQuotientType returns the result type of dividing a decimal.
func GetQuotientType(dividend vector.Type) vector.Type {
	return NewDecimalType(max(inexactScale, int(dividend.Scale)))
}

func (d Datum) fitsPrecision(digits int) bool {
	return d.Big == nil && digits > vector.MaxPrecision || Compare(d.absExact(), powersOfTen[digits]) < 0
}

// checkRange returns d, or an error if it overflows t, which is an int or decimal type.
func (d Datum) checkRange(t vector.Type) (Datum, error) {
	switch {
	case t.Kind == vector.Int && d.Big != nil:
		return Null, errIntRange
	case t.Kind == vector.Int || d.fitsPrecision(int(t.Precision)):
		return d, nil
	case t.Precision == vector.WidePrecision:
		return Null, errDecimalRange
	}
	return Null, fmt.Errorf("%s does not fit %s", FormatDatum(d, t, nil), t)
}

func (d Datum) toRational(scale int) *big.Rat {
	return new(big.Rat).SetFrac(d.toBigInt(), powersOfTen[scale].toBigInt())
}

// ToFloat returns the float nearest to an int or a decimal.
func (d Datum) ToFloat(scale int) float64 {
	if d.Big == nil && absUint64(d.Word) <= 1<<53 && scale <= vector.MaxPrecision {
		return float64(d.Word) / float64(powersOfTen[scale].Word) // both are exact
	}
	f, _ := d.toRational(scale).Float64()
	return f
}

func roundRational(exact *big.Rat, scale int) Datum {
	return divideToNearest(newBigDatum(exact.Num()).MultiplyExact(powersOfTen[scale]), newBigDatum(exact.Denom()))
}

var numberSyntax = regexp.MustCompile(`^[+-]?(?:\d{1,400}|\d{0,400}\.(\d{0,400}))(?:[eE]([+-]?\d{1,3}))?$`)

func parseRational(text string) (*big.Rat, error) {
	if trimmed := strings.TrimSpace(text); numberSyntax.MatchString(trimmed) {
		if exact, ok := new(big.Rat).SetString(trimmed); ok {
			return exact, nil
		}
	}
	return nil, fmt.Errorf("%s is not a number", vector.QuotePrefix([]byte(text)))
}

// parseDecimal parses a number, and returns the scale that its text implies.
func parseDecimal(text string) (d Datum, scale int, err error) {
	exact, err := parseRational(text)
	if err != nil {
		return Null, 0, err
	}
	parts := numberSyntax.FindStringSubmatch(strings.TrimSpace(text))
	exponent, _ := strconv.Atoi(parts[2]) // 0 if omitted
	if scale = max(len(parts[1])-exponent, 0); scale > vector.WidePrecision {
		return Null, 0, errDecimalRange
	}
	d, err = roundRational(exact, scale).checkRange(NewDecimalType(scale))
	return d, scale, err
}

// bindNumberLiteral gives a number the first of the types int, decimal and float that can represent it.
func bindNumberLiteral(text string) (*Expr, error) {
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return NewConstant(Int, Datum{Word: n}), nil
	}
	if d, scale, err := parseDecimal(text); err == nil {
		return NewConstant(NewDecimalType(scale), d), nil
	}
	word, err := vector.Parser{Type: Float}.ParseWord([]byte(text))
	return NewConstant(Float, Datum{Word: word}), err
}

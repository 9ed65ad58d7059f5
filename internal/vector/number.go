package vector

import (
	"bytes"
	"math"
	"strconv"
)

var powersOfTen = func() (powers [MaxPrecision + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

func parseInt(text []byte) (int64, error) {
	if word, ok := parsePlainNumber(text, 0); ok {
		return word, nil
	}
	n, ok := scanNumber(text)
	if !ok {
		return 0, newConversionError(text, "is not a number")
	}
	word, fits := n.roundTowardZero()
	switch {
	case !fits:
		return 0, newConversionError(text, "is out of range for an int")
	case n.hasFraction():
		return 0, newConversionError(text, "is not a whole number")
	}
	return word, nil
}

func parseFloat(text []byte) (int64, error) {
	if _, ok := scanNumber(text); !ok {
		return 0, newConversionError(text, "is not a number")
	}
	f, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if err != nil {
		return 0, newConversionError(text, "is out of range for a float")
	}
	return EncodeFloat(f), nil
}

func newDecimalConversion(t Type, rounded *bool) Conversion {
	scale, limit := int(t.Scale), powersOfTen[min(t.Precision, MaxPrecision)]
	return func(text []byte) (int64, error) {
		word, fits := parsePlainNumber(text, scale)
		if !fits {
			n, ok := scanNumber(text)
			if !ok {
				return 0, newConversionError(text, "is not a number")
			}
			n = n.shiftPoint(scale)
			if word, fits = n.roundToNearest(); rounded != nil && n.hasFraction() {
				*rounded = true
			}
		}
		if !fits || word >= limit || word <= -limit {
			return 0, newConversionError(text, "is out of range for "+t.String())
		}
		return word, nil
	}
}

// parsePlainNumber is the fast path for a short number with no exponent and at most scale
// fraction digits. It returns the number times 10^scale.
func parsePlainNumber(text []byte, scale int) (word int64, ok bool) {
	if len(text) == 0 || len(text)+scale > MaxPrecision {
		return 0, false
	}
	sign := int64(1)
	if text[0] == '-' && len(text) > 1 {
		sign, text = -1, text[1:]
	}
	fractionDigitCount := 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			word = word*10 + int64(c-'0')
		case c == '.' && fractionDigitCount == 0 && i < len(text)-1:
			fractionDigitCount = len(text) - 1 - i
		default:
			return 0, false
		}
	}
	if fractionDigitCount > scale {
		return 0, false
	}
	return sign * word * powersOfTen[scale-fractionDigitCount], true
}

// decimalLiteral is an exact decimal number of any size.
type decimalLiteral struct {
	negative bool
	// The significant digits, without leading zeros, are integerDigits followed by fractionDigits.
	integerDigits, fractionDigits []byte
	// pointPosition is the number of significant digits before the decimal point. It may be negative or exceed their count.
	pointPosition int
}

func scanNumber(text []byte) (n decimalLiteral, ok bool) {
	n.negative, text = cutSign(bytes.TrimSpace(text))
	n.integerDigits, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fractionDigits, text = cutDigits(text[1:])
	}
	exponent, ok := scanExponent(text)
	if !ok || len(n.integerDigits)+len(n.fractionDigits) == 0 {
		return decimalLiteral{}, false
	}
	n.integerDigits = bytes.TrimLeft(n.integerDigits, "0")
	n.pointPosition = len(n.integerDigits) + exponent
	if len(n.integerDigits) == 0 {
		significant := bytes.TrimLeft(n.fractionDigits, "0")
		if len(significant) == 0 {
			return decimalLiteral{}, true
		}
		n.fractionDigits, n.pointPosition = significant, n.pointPosition-(len(n.fractionDigits)-len(significant))
	}
	return n, true
}

func scanExponent(text []byte) (exponent int, ok bool) {
	const maxExponent = 1 << 26
	if len(text) == 0 {
		return 0, true
	}
	negative, rest := cutSign(text[1:])
	digits, rest := cutDigits(rest)
	for _, c := range digits {
		exponent = min(exponent*10+int(c-'0'), maxExponent)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, (text[0] == 'e' || text[0] == 'E') && len(digits) > 0 && len(rest) == 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func (n decimalLiteral) getDigit(i int) uint64 {
	switch {
	case i < 0 || i >= len(n.integerDigits)+len(n.fractionDigits):
		return 0
	case i < len(n.integerDigits):
		return uint64(n.integerDigits[i] - '0')
	}
	return uint64(n.fractionDigits[i-len(n.integerDigits)] - '0')
}

// shiftPoint returns the number times 10^exponent.
func (n decimalLiteral) shiftPoint(exponent int) decimalLiteral {
	n.pointPosition += exponent
	return n
}

func (n decimalLiteral) hasFraction() bool {
	for i := max(n.pointPosition, 0); i < len(n.integerDigits)+len(n.fractionDigits); i++ {
		if n.getDigit(i) != 0 {
			return true
		}
	}
	return false
}

func (n decimalLiteral) roundTowardZero() (word int64, fits bool) { return n.toInt64(false) }

// roundToNearest rounds half away from zero.
func (n decimalLiteral) roundToNearest() (word int64, fits bool) {
	return n.toInt64(n.getDigit(n.pointPosition) >= 5)
}

func (n decimalLiteral) roundDown() (word int64, fits bool) {
	return n.toInt64(n.negative && n.hasFraction())
}

func (n decimalLiteral) toInt64(awayFromZero bool) (word int64, fits bool) {
	const maxInt64Digits = 19
	if n.pointPosition > maxInt64Digits {
		return 0, false
	}
	var magnitude uint64
	for i := range n.pointPosition {
		magnitude = magnitude*10 + n.getDigit(i)
	}
	if awayFromZero {
		magnitude++
	}
	if n.negative {
		return -int64(magnitude), magnitude <= -math.MinInt64
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}

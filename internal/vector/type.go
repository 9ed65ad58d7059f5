// Package vector defines the column types and the in-memory representation of their values.
//
// A value of any type except text is one int64, its word, and words sort in the order of their
// values. Dictionaries, minima and comparisons therefore need only two cases.
package vector

import (
	"fmt"
	"math"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds, with the meaning of their words.
const (
	String    Kind = iota
	Int            // the integer
	Float          // see EncodeFloat
	Bool           // 0 or 1
	Decimal        // the number times 10^Scale
	Date           // days since 1970-01-01
	Timestamp      // microseconds since 1970-01-01T00:00:00Z
	JSON           // text; only in query results, never in a column
)

var kindNames = [...]string{"string", "int", "float", "bool", "decimal", "date", "timestamp", "json"}

func (k Kind) String() string { return kindNames[k] }

// MaxPrecision is the maximum precision of a decimal column: the digits that always fit in an int64.
const MaxPrecision = 18

// WidePrecision is the precision of a decimal that may need 128 bits, such as a sum.
const WidePrecision = 38

// Type is the type of a column.
type Type struct {
	Kind      Kind
	Precision uint8 // of a Decimal
	Scale     uint8 // of a Decimal
}

// String returns the type in cube file syntax.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

// IsText reports whether values are bytes rather than words.
func (t Type) IsText() bool { return t.Kind == String || t.Kind == JSON }

// IsNumber reports whether values can be added.
func (t Type) IsNumber() bool { return t.Kind == Int || t.Kind == Float || t.Kind == Decimal }

// EncodeFloat returns the order-preserving word of f. Positive and negative zero have the same word.
func EncodeFloat(f float64) int64 {
	if f == 0 {
		return 0
	}
	return flipNegative(int64(math.Float64bits(f)))
}

// DecodeFloat is the inverse of EncodeFloat.
func DecodeFloat(word int64) float64 { return math.Float64frombits(uint64(flipNegative(word))) }

// flipNegative reverses the order of negative floats, whose bit patterns sort in descending order.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

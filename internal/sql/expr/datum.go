package expr

import (
	"cmp"
	"math/big"
	"strings"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"streamcube/internal/vector"
)

// Kinds that only expressions can have, never columns.
const (
	unknown  vector.Kind = 128 + iota // a quoted literal or NULL, whose type is inferred from its context
	interval                          // months, days and microseconds
)

// The types that have no parameters.
var (
	Text      = vector.Type{Kind: vector.String}
	Int       = vector.Type{Kind: vector.Int}
	Float     = vector.Type{Kind: vector.Float}
	Bool      = vector.Type{Kind: vector.Bool}
	Date      = vector.Type{Kind: vector.Date}
	Timestamp = vector.Type{Kind: vector.Timestamp}

	unknownType  = vector.Type{Kind: unknown}
	intervalType = vector.Type{Kind: interval}
)

// NewDecimalType returns the 128-bit decimal type with the given scale.
func NewDecimalType(scale int) vector.Type {
	return vector.Type{Kind: vector.Decimal, Precision: vector.WidePrecision, Scale: uint8(scale)}
}

func formatTypeName(t vector.Type) string {
	switch t.Kind {
	case unknown:
		return "string"
	case interval:
		return "interval"
	default:
		return t.Kind.String()
	}
}

// Datum is one value. Its type is that of the expression that produced it.
type Datum struct {
	Word         int64    // as in vector.Vector; for an interval, its microseconds
	Text         string   // may alias a vector's memory
	Big          *big.Int // replaces Word for a decimal that overflows int64
	Months, Days int32    // set only for an interval
	Null         bool
}

// Null is the NULL of every type.
var Null = Datum{Null: true}

// NewFloatDatum returns a float as a Datum.
func NewFloatDatum(f float64) Datum { return Datum{Word: vector.EncodeFloat(f)} }

// DecodeFloat is the inverse of NewFloatDatum.
func (d Datum) DecodeFloat() float64 { return vector.DecodeFloat(d.Word) }

func newBoolDatum(b bool) Datum {
	if b {
		return Datum{Word: 1}
	}
	return Datum{}
}

// IsTrue reports whether a bool is true, rather than false or NULL.
func (d Datum) IsTrue() bool { return !d.Null && d.Word != 0 }

// ReadDatum returns value i of a vector.
func ReadDatum(v *vector.Vector, i int) Datum {
	switch {
	case v.IsNull(i):
		return Null
	case v.Type.IsText():
		text := v.GetText(i)
		return Datum{Text: unsafe.String(unsafe.SliceData(text), len(text))}
	case len(v.High) > 0 && v.High[i] != v.Words[i]>>63:
		return Datum{Big: decimal128.New(v.High[i], uint64(v.Words[i])).BigInt()}
	}
	return Datum{Word: v.Words[i]}
}

// AppendDatum appends a value to a vector of its type. It fails for a number out of range.
func AppendDatum(v *vector.Vector, d Datum) error {
	high := d.Word >> 63
	switch {
	case d.Null:
		v.AppendNull()
	case v.Type.IsText():
		v.AppendText([]byte(d.Text))
	case v.Type == Float && !isFinite(d.DecodeFloat()):
		return errFloatRange
	case d.Big == nil:
		v.AppendWord(d.Word)
	case !d.fitsPrecision(vector.WidePrecision):
		return errDecimalRange
	default:
		for _, word := range v.Words[len(v.High):] {
			v.High = append(v.High, word>>63)
		}
		wide := decimal128.FromBigInt(d.Big)
		v.AppendWord(int64(wide.LowBits()))
		v.High = append(v.High, wide.HighBits())
		return nil
	}
	if len(v.High) > 0 {
		v.High = append(v.High, high)
	}
	return nil
}

// Compare orders two values of the same type. Text sorts bytewise, and NULL sorts last.
func Compare(a, b Datum) int {
	switch {
	case a.Null || b.Null:
		return cmp.Compare(newBoolDatum(a.Null).Word, newBoolDatum(b.Null).Word)
	case a.Big != nil || b.Big != nil:
		return a.toBigInt().Cmp(b.toBigInt())
	case a.Months|a.Days|b.Months|b.Days != 0:
		return cmp.Compare(a.toComparisonMicros(), b.toComparisonMicros())
	case a.Word != b.Word:
		return cmp.Compare(a.Word, b.Word)
	}
	return strings.Compare(a.Text, b.Text)
}

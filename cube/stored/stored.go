// Package stored holds the serialized forms that cube definitions and segment footers share.
//
// Its JSON keys, their order and its numeric codes are the storage format (docs/format.md).
// They are independent of the names and constants of the in-memory types.
package stored

import (
	"encoding/json"
	"fmt"
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// kindsByCode is indexed by kindCode. It may only be appended to.
var kindsByCode = []vector.Kind{vector.String, vector.Int, vector.Float, vector.Bool, vector.Decimal, vector.Date, vector.Timestamp, vector.JSON}

type kindCode uint8

func (c *kindCode) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*uint8)(c))
	if err == nil && int(*c) >= len(kindsByCode) {
		return fmt.Errorf("unknown type code %d, expected 0 to %d", *c, len(kindsByCode)-1)
	}
	return err
}

// Type is the stored form of a vector.Type.
type Type struct {
	Kind      kindCode `json:"Kind"`
	Precision uint8    `json:"Precision,omitempty"`
	Scale     uint8    `json:"Scale,omitempty"`
}

// EncodeType returns the stored form of t.
func EncodeType(t vector.Type) Type {
	return Type{Kind: kindCode(slices.Index(kindsByCode, t.Kind)), Precision: t.Precision, Scale: t.Scale}
}

// Decode is the inverse of EncodeType.
func (t Type) Decode() vector.Type {
	return vector.Type{Kind: kindsByCode[t.Kind], Precision: t.Precision, Scale: t.Scale}
}

// Measure is the stored form of an aggregate.Measure. The keys of its first argument are inlined.
type Measure struct {
	Function string `json:"Function"`
	argument
	Weight argument `json:"Weight,omitzero"`
	Size   int      `json:"Size,omitempty"`
}

// EncodeMeasure returns the stored form of m, which omits a query's parameters.
func EncodeMeasure(m aggregate.Measure) Measure {
	return Measure{Function: m.Function, argument: encodeArgument(m.Argument), Weight: encodeArgument(m.Weight), Size: m.Size}
}

// Decode is the inverse of EncodeMeasure.
func (m Measure) Decode() aggregate.Measure {
	return aggregate.Measure{Function: m.Function, Argument: m.decodeArgument(), Weight: m.Weight.decodeArgument(), Size: m.Size}
}

// argument is zero if it is absent, whichever kind the zero vector.Type has.
type argument struct {
	Column       string `json:"Column"`
	Type         Type   `json:"Type"`
	IsExpression bool   `json:"IsExpression,omitempty"`
}

func encodeArgument(a aggregate.Argument) argument {
	if a.Column == "" {
		return argument{}
	}
	return argument{Column: a.Column, Type: EncodeType(a.Type), IsExpression: a.IsExpression}
}

func (a argument) decodeArgument() aggregate.Argument {
	if a.Column == "" {
		return aggregate.Argument{}
	}
	return aggregate.Argument{Column: a.Column, Type: a.Type.Decode(), IsExpression: a.IsExpression}
}

// ConvertSlice applies convert to each element. It preserves nil, which is stored as null and not as [].
func ConvertSlice[From, To any](elements []From, convert func(From) To) []To {
	if elements == nil {
		return nil
	}
	converted := make([]To, len(elements))
	for i, element := range elements {
		converted[i] = convert(element)
	}
	return converted
}

package decode

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

func newProtoFieldSetter(d protoreflect.FieldDescriptor, setter *Setter) protoSetter {
	nested := wrapInfallibleSetter(func(c *scalar.Cell, _ protoValue) { c.Form = scalar.Nested })
	switch {
	case d.Cardinality() == protoreflect.Repeated:
		return nested
	case d.Kind() == protoreflect.EnumKind && setter.column.Type.IsText():
		return newProtoEnumSetter(d.Enum().Values(), setter)
	case d.Message() == nil:
		return newProtoScalarSetter(d.Kind(), setter)
	}
	if set := newWellKnownTypeSetter(d.Message(), setter); set != nil {
		return set
	}
	return nested
}

func wrapInfallibleSetter(set func(*scalar.Cell, protoValue)) protoSetter {
	return func(c *scalar.Cell, v protoValue) error { set(c, v); return nil }
}

// newProtoEnumSetter sets a value's name, or its number if the schema has no name for it.
func newProtoEnumSetter(values protoreflect.EnumValueDescriptors, setter *Setter) protoSetter {
	return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) {
		if named := values.ByNumber(protoreflect.EnumNumber(v.number)); named != nil {
			c.SetString(string(named.Name()))
		} else {
			setter.SetDecimal(c, int64(int32(v.number)), 0)
		}
	})
}

func newProtoScalarSetter(kind protoreflect.Kind, setter *Setter) protoSetter {
	switch kind {
	case protoreflect.BoolKind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) { c.SetBool(v.number != 0) })
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) { setter.SetDecimal(c, int64(int32(v.number)), 0) })
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) { setter.SetDecimal(c, int64(v.number), 0) })
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) { setter.SetDecimal(c, protowire.DecodeZigZag(v.number), 0) })
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) {
			if v.number > math.MaxInt64 {
				c.SetUnsigned(v.number)
			} else {
				setter.SetDecimal(c, int64(v.number), 0)
			}
		})
	case protoreflect.FloatKind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) {
			setter.SetFloat(c, float64(math.Float32frombits(uint32(v.number))), 32)
		})
	case protoreflect.DoubleKind:
		return wrapInfallibleSetter(func(c *scalar.Cell, v protoValue) { setter.SetFloat(c, math.Float64frombits(v.number), 64) })
	}
	return func(c *scalar.Cell, v protoValue) error { c.SetText(v.bytes); return nil }
}

// protoWrappers are the messages that hold one value, in field 1.
var protoWrappers = map[string]protoreflect.Kind{
	"google.protobuf.BoolValue": protoreflect.BoolKind, "google.type.Decimal": protoreflect.StringKind,
	"google.protobuf.StringValue": protoreflect.StringKind, "google.protobuf.BytesValue": protoreflect.BytesKind,
	"google.protobuf.Int32Value": protoreflect.Int32Kind, "google.protobuf.Int64Value": protoreflect.Int64Kind,
	"google.protobuf.UInt32Value": protoreflect.Uint32Kind, "google.protobuf.UInt64Value": protoreflect.Uint64Kind,
	"google.protobuf.FloatValue": protoreflect.FloatKind, "google.protobuf.DoubleValue": protoreflect.DoubleKind,
}

// wellKnownFields holds fields 1 to 3 of a well-known type.
type wellKnownFields [3]protoValue

// newWellKnownTypeSetter returns the setter of a message type that represents a scalar, or nil for any other.
func newWellKnownTypeSetter(message protoreflect.MessageDescriptor, setter *Setter) protoSetter {
	name := getProtoTypeName(message)
	if kind, wraps := protoWrappers[name]; wraps {
		set := newProtoScalarSetter(kind, setter)
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) { _ = set(c, p[0]) }) // no scalar fails
	}
	switch name {
	case "google.protobuf.Timestamp":
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) {
			setter.setProtoTimestamp(c, int64(p[0].number), int32(p[1].number))
		})
	case "google.protobuf.Duration":
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) { setUnitsAndNanos(c, int64(p[0].number), int32(p[1].number)) })
	case "google.type.Money":
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) { setUnitsAndNanos(c, int64(p[1].number), int32(p[2].number)) })
	case "google.type.Date":
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) {
			setter.setCalendarDate(c, int(int32(p[0].number)), int(int32(p[1].number)), int(int32(p[2].number)))
		})
	case "confluent.type.Decimal":
		return wrapFieldsSetter(func(c *scalar.Cell, p wellKnownFields) { setter.SetWideDecimal(c, p[0].bytes, int(int32(p[2].number))) })
	}
	return nil
}

func wrapFieldsSetter(set func(*scalar.Cell, wellKnownFields)) protoSetter {
	return func(c *scalar.Cell, message protoValue) error {
		var fields wellKnownFields
		for data := message.bytes; len(data) > 0; {
			number, _, v, rest := consumeProtoField(data)
			if number == 0 {
				return errProtoMalformed
			}
			if data = rest; int(number) <= len(fields) {
				fields[number-1] = v
			}
		}
		set(c, fields)
		return nil
	}
}

func (s *Setter) setProtoTimestamp(c *scalar.Cell, seconds int64, nanos int32) {
	if !vector.IsValidEpoch(seconds, vector.Second) {
		c.SetInvalid(timeOutOfRange)
		return
	}
	s.SetTimestamp(c, seconds*vector.Second+vector.FloorDiv(int64(nanos), 1000), time.Microsecond, false)
}

// setCalendarDate sets an invalid date as text, which the conversion rejects.
func (s *Setter) setCalendarDate(c *scalar.Cell, year, month, day int) {
	if t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC); t.Day() == day && int(t.Month()) == month && t.Year() == year {
		s.SetDate(c, t.Unix()/(vector.Day/vector.Second))
	} else {
		c.SetOwnedText(fmt.Appendf(c.Buffer[:0], "%04d-%02d-%02d", year, month, day))
	}
}

// setUnitsAndNanos sets units + nanos/1e9. If their signs differ or nanos is out of range, it sets text that
// is not a number.
func setUnitsAndNanos(c *scalar.Cell, units int64, nanos int32) {
	if nanos <= -1e9 || nanos >= 1e9 || units > 0 && nanos < 0 || units < 0 && nanos > 0 {
		c.SetOwnedText(fmt.Appendf(c.Buffer[:0], "%d and %d billionths", units, nanos))
		return
	}
	text := c.Buffer[:0]
	if units == 0 && nanos < 0 {
		text = append(text, '-')
	}
	text = fmt.Appendf(text, "%d.%09d", units, max(nanos, -nanos))
	c.SetOwnedText(bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte(".")))
}

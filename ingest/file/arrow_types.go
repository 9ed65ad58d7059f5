package file

import (
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// The canonical extension types whose storage type would give another value. No extension
// type is registered, so the library returns the storage array and leaves the name in the metadata.
const (
	arrowUUID    = "arrow.uuid"
	arrowBool8   = "arrow.bool8"
	arrowVariant = "arrow.parquet.variant"
)

// arrowLeaf is a field that is not a struct.
type arrowLeaf struct {
	decode.Field
	childIndexes []int // of each element of Path within its parent
	extension    string
}

func appendArrowLeaves(leaves []arrowLeaf, fields []arrow.Field, parent arrowLeaf) []arrowLeaf {
	for i, field := range fields {
		leaf := arrowLeaf{Field: decode.Field{Path: append(slices.Clip(parent.Path), field.Name)}, childIndexes: append(slices.Clip(parent.childIndexes), i)}
		leaf.extension, _ = field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		if fields, isStruct := field.Type.(*arrow.StructType); isStruct && leaf.extension != arrowVariant {
			leaves = appendArrowLeaves(leaves, fields.Fields(), leaf)
			continue
		}
		if leaf.describeType(field.Type); leaf.extension == arrowBool8 {
			leaf.Kind = vector.Bool
		}
		leaves = append(leaves, leaf)
	}
	return leaves
}

// describeType sets IsList, Kind and IsTyped.
func (l *arrowLeaf) describeType(dataType arrow.DataType) {
	switch t := dataType.(type) {
	case *arrow.DictionaryType:
		l.describeType(t.ValueType)
	case *arrow.RunEndEncodedType:
		l.describeType(t.Encoded())
	case arrow.UnionType:
		for _, field := range t.Fields() {
			l.describeType(field.Type)
		}
		l.IsTyped = false
	case arrow.NestedType:
		l.IsList = true
	default:
		l.Kind, l.IsTyped = inferArrowKind(t.ID()), true
	}
}

func inferArrowKind(id arrow.Type) vector.Kind {
	switch {
	case id == arrow.BOOL:
		return vector.Bool
	case arrow.IsInteger(id):
		return vector.Int
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		return vector.Float
	case arrow.IsDecimal(id), id == arrow.DURATION:
		return vector.Decimal
	}
	return vector.String
}

// newArrowGetter returns the getter of the field that childIndexes selects within values.
// Null, union and run-end encoded arrays have no validity bitmap: their children hold the NULLs.
// It panics if an array is corrupt, as the library does.
func newArrowGetter(values arrow.Array, childIndexes []int, extension string, setter *decode.Setter) cellGetter {
	var getValue cellGetter
	switch a := values.(type) {
	case *array.Null:
		return setNull
	case *array.RunEndEncoded:
		if err := a.ValidateFull(); err != nil { // the binary search needs increasing run ends
			panic(err)
		}
		getRun := newArrowGetter(a.Values(), nil, extension, setter)
		return func(c *scalar.Cell, row int) { getRun(c, a.GetPhysicalIndex(row)) }
	case array.Union:
		return newUnionGetter(a, setter)
	case *array.Struct:
		getValue = newArrowGetter(a.Field(childIndexes[0]), childIndexes[1:], extension, setter)
	case *array.Dictionary:
		getEntry := newArrowGetter(a.Dictionary(), nil, extension, setter)
		getValue = func(c *scalar.Cell, row int) { getEntry(c, a.GetValueIndex(row)) }
	default:
		if err := array.Validate(values); err != nil {
			panic(err)
		}
		getValue = newScalarGetter(values, extension, setter)
	}
	if values.NullN() == 0 {
		return getValue
	}
	return func(c *scalar.Cell, row int) {
		if c.Form = scalar.Null; values.IsValid(row) {
			getValue(c, row)
		}
	}
}

func newUnionGetter(union array.Union, setter *decode.Setter) cellGetter {
	var children []cellGetter
	for i, field := range union.UnionType().Fields() {
		extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		children = append(children, newArrowGetter(union.Field(i), nil, extension, setter))
	}
	if dense, isDense := union.(*array.DenseUnion); isDense {
		return func(c *scalar.Cell, row int) { children[dense.ChildID(row)](c, int(dense.ValueOffset(row))) }
	}
	return func(c *scalar.Cell, row int) { children[union.ChildID(row)](c, row) }
}

func newScalarGetter(values arrow.Array, extension string, setter *decode.Setter) cellGetter {
	if a, isInt8 := values.(*array.Int8); isInt8 && extension == arrowBool8 {
		return func(c *scalar.Cell, row int) { setter.SetBool(c, a.Value(row) != 0) }
	}
	if getValue := newNumberGetter(values, setter); getValue != nil {
		return getValue
	}
	if getValue := newTemporalGetter(values, setter); getValue != nil {
		return getValue
	}
	switch a := values.(type) {
	case *array.Boolean:
		return func(c *scalar.Cell, row int) { setter.SetBool(c, a.Value(row)) }
	case interface{ Value(int) string }:
		return func(c *scalar.Cell, row int) {
			text := a.Value(row)
			c.SetText(unsafe.Slice(unsafe.StringData(text), len(text))) // cells never write to borrowed text
		}
	case interface{ Value(int) []byte }:
		if extension == arrowUUID && arrow.TypeEqual(values.DataType(), &arrow.FixedSizeBinaryType{ByteWidth: 16}) {
			return func(c *scalar.Cell, row int) { c.SetUUID(a.Value(row)) }
		}
		return func(c *scalar.Cell, row int) { c.SetText(a.Value(row)) }
	}
	panic("unsupported Arrow type " + values.DataType().String())
}

// newNumberGetter returns nil if values is not of a numeric type.
func newNumberGetter(values arrow.Array, setter *decode.Setter) cellGetter {
	scale := 0
	if t, isDecimal := values.DataType().(arrow.DecimalType); isDecimal {
		scale = int(t.GetScale())
	}
	switch a := values.(type) {
	case *array.Int8:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Int16:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Int32:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Int64:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Uint8:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Uint16:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Uint32:
		return newArrowIntegerGetter(a.Values(), 0, setter)
	case *array.Uint64:
		return func(c *scalar.Cell, row int) { setter.SetUnsigned(c, a.Value(row)) }
	case *array.Float16:
		return func(c *scalar.Cell, row int) { setter.SetFloat16(c, a.Value(row).Uint16()) }
	case *array.Float32:
		return func(c *scalar.Cell, row int) { setter.SetFloat(c, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(c *scalar.Cell, row int) { setter.SetFloat(c, a.Value(row), 64) }
	case *array.Decimal32:
		return newArrowIntegerGetter(a.Values(), scale, setter)
	case *array.Decimal64:
		return newArrowIntegerGetter(a.Values(), scale, setter)
	case *array.Decimal128:
		return func(c *scalar.Cell, row int) {
			setWideDecimal(c, setter, scale, a.Value(row).LowBits(), uint64(a.Value(row).HighBits()))
		}
	case *array.Decimal256:
		return func(c *scalar.Cell, row int) {
			words := a.Value(row).Array()
			setWideDecimal(c, setter, scale, words[:]...)
		}
	}
	return nil
}

// newArrowIntegerGetter is for the types that fit in an int64.
func newArrowIntegerGetter[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](values []T, scale int, setter *decode.Setter) cellGetter {
	return func(c *scalar.Cell, row int) { setter.SetDecimal(c, int64(values[row]), scale) }
}

// setWideDecimal takes up to four words, least significant first.
func setWideDecimal(c *scalar.Cell, setter *decode.Setter, scale int, words ...uint64) {
	unscaled := make([]byte, 0, 32)
	for _, word := range slices.Backward(words) {
		unscaled = binary.BigEndian.AppendUint64(unscaled, word)
	}
	setter.SetWideDecimal(c, unscaled, scale)
}

// newTemporalGetter returns nil if values is not of a temporal type.
func newTemporalGetter(values arrow.Array, setter *decode.Setter) cellGetter {
	var unit time.Duration
	if t, hasUnit := values.DataType().(arrow.TemporalWithUnit); hasUnit {
		unit = t.TimeUnit().Multiplier()
	}
	switch a := values.(type) {
	case *array.Date32:
		return func(c *scalar.Cell, row int) { setter.SetDate(c, int64(a.Value(row))) }
	case *array.Date64:
		return func(c *scalar.Cell, row int) {
			setter.SetDate(c, vector.FloorDiv(int64(a.Value(row)), vector.Day/1000))
		}
	case *array.Timestamp:
		isLocal := a.DataType().(*arrow.TimestampType).TimeZone == ""
		return func(c *scalar.Cell, row int) { setter.SetTimestamp(c, int64(a.Value(row)), unit, isLocal) }
	case *array.Time32:
		return func(c *scalar.Cell, row int) { setter.SetTimeOfDay(c, int64(a.Value(row)), unit) }
	case *array.Time64:
		return func(c *scalar.Cell, row int) { setter.SetTimeOfDay(c, int64(a.Value(row)), unit) }
	case *array.Duration:
		return func(c *scalar.Cell, row int) { setter.SetDuration(c, int64(a.Value(row)), unit) }
	case *array.MonthInterval:
		return func(c *scalar.Cell, row int) { c.SetInterval(int64(a.Value(row)), 0, 0) }
	case *array.DayTimeInterval:
		return func(c *scalar.Cell, row int) {
			c.SetInterval(0, int64(a.Value(row).Days), time.Duration(a.Value(row).Milliseconds)*time.Millisecond)
		}
	case *array.MonthDayNanoInterval:
		return func(c *scalar.Cell, row int) {
			c.SetInterval(int64(a.Value(row).Months), int64(a.Value(row).Days), time.Duration(a.Value(row).Nanoseconds))
		}
	}
	return nil
}

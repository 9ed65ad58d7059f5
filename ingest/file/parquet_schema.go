package file

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// parquetSchema is a file's schema, with structs flattened.
type parquetSchema struct {
	fields []decode.Field
	leaves []parquetLeaf // of each field that is not a list

	elements []parquetformat.SchemaElement // not yet visited, in depth-first order
}

type parquetLeaf struct {
	*parquet.Column
	element *parquetformat.SchemaElement
	logical parquetformat.LogicalTypeValue // nil if it has none, or one that is unknown or does not fit its physical type
}

func newParquetSchema(file *parquet.File) *parquetSchema {
	s := &parquetSchema{elements: file.Metadata().Schema[1:]}
	for _, column := range file.Root().Columns() {
		s.addColumn(column, false)
	}
	return s
}

func (s *parquetSchema) addColumn(column *parquet.Column, isInList bool) {
	leaf := parquetLeaf{Column: column, element: &s.elements[0]}
	s.elements = s.elements[1:]
	if logical := column.Type().LogicalType(); logical != nil {
		leaf.logical = logical.Value
	}
	if t, isTimestamp := leaf.element.LogicalType.Value.(*parquetformat.TimestampType); isTimestamp && leaf.element.TypeLength.V == 12 {
		leaf.logical = t // the library ignores 96-bit timestamps
	}
	isList := column.Repeated()
	switch leaf.logical.(type) {
	case *parquetformat.ListType, *parquetformat.MapType, *parquetformat.VariantType:
		isList = true
	}
	if !isInList && (isList || column.Leaf()) {
		s.fields = append(s.fields, decode.Field{Path: column.Path(), IsList: isList, Kind: leaf.inferKind(), IsTyped: true})
		s.leaves = append(s.leaves, leaf)
	}
	for _, child := range column.Columns() {
		s.addColumn(child, isInList || isList)
	}
}

var parquetKinds = map[parquetformat.Type]vector.Kind{
	parquetformat.Boolean: vector.Bool, parquetformat.Int32: vector.Int, parquetformat.Int64: vector.Int, parquetformat.Float: vector.Float, parquetformat.Double: vector.Float,
}

func (l parquetLeaf) inferKind() vector.Kind {
	switch l.logical.(type) {
	case *parquetformat.DecimalType:
		return vector.Decimal
	case *parquetformat.Float16Type:
		return vector.Float
	case *parquetformat.TimeType:
		return vector.String
	}
	return parquetKinds[l.element.Type.V]
}

// parquetValues is the decoded values of a page or a dictionary.
type parquetValues struct {
	getCell cellGetter // by value index

	// If isRawBytes, value i is data[offsets[i]:offsets[i+1]], with no conversion.
	isRawBytes bool
	data       []byte
	offsets    []uint32
}

// nullValues is the values of rows that all have nullIndex.
var nullValues = parquetValues{isRawBytes: true}

func (l parquetLeaf) bindValues(values encoding.Values, setter *decode.Setter) parquetValues {
	data, offsets := values.Data()
	if _, isNull := l.logical.(*parquetformat.NullType); isNull {
		return parquetValues{getCell: setNull}
	}
	var getValue cellGetter
	switch l.element.Type.V {
	case parquetformat.Boolean:
		getValue = func(c *scalar.Cell, i int) { setter.SetBool(c, data[i/8]>>(i%8)&1 != 0) }
	case parquetformat.Int32:
		getValue = newIntegerGetter(values.Int32(), l.logical, setter, math.MaxUint32)
	case parquetformat.Int64:
		getValue = newIntegerGetter(values.Int64(), l.logical, setter, math.MaxUint64)
	case parquetformat.Int96:
		getValue = func(c *scalar.Cell, i int) {
			setter.SetTimestamp(c, convertInt96ToMicros(data[12*i:]), time.Microsecond, false)
		}
	case parquetformat.Float:
		getValue = func(c *scalar.Cell, i int) {
			setter.SetFloat(c, float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))), 32)
		}
	case parquetformat.Double:
		getValue = func(c *scalar.Cell, i int) {
			setter.SetFloat(c, math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:])), 64)
		}
	case parquetformat.ByteArray:
		set := l.newBytesSetter(setter)
		getValue = func(c *scalar.Cell, i int) { set(c, data[offsets[i]:offsets[i+1]]) }
		_, isDecimal := l.logical.(*parquetformat.DecimalType)
		return parquetValues{getValue, !isDecimal, data, offsets}
	default:
		set, size := l.newBytesSetter(setter), int(l.element.TypeLength.V)
		getValue = func(c *scalar.Cell, i int) { set(c, data[size*i:size*(i+1)]) }
	}
	return parquetValues{getCell: getValue}
}

func newIntegerGetter[T int32 | int64](values []T, logical parquetformat.LogicalTypeValue, setter *decode.Setter, unsignedMask uint64) cellGetter {
	scale := 0
	switch t := logical.(type) {
	case *parquetformat.DateType:
		return func(c *scalar.Cell, i int) { setter.SetDate(c, int64(values[i])) }
	case *parquetformat.TimestampType:
		unit := convertTimeUnit(t.Unit)
		return func(c *scalar.Cell, i int) { setter.SetTimestamp(c, int64(values[i]), unit, !t.IsAdjustedToUTC) }
	case *parquetformat.TimeType:
		unit := convertTimeUnit(t.Unit)
		return func(c *scalar.Cell, i int) { setter.SetTimeOfDay(c, int64(values[i]), unit) }
	case *parquetformat.IntType:
		if !t.IsSigned {
			return func(c *scalar.Cell, i int) { setter.SetUnsigned(c, uint64(values[i])&unsignedMask) }
		}
	case *parquetformat.DecimalType:
		scale = int(t.Scale)
	}
	return func(c *scalar.Cell, i int) { setter.SetDecimal(c, int64(values[i]), scale) }
}

func (l parquetLeaf) newBytesSetter(setter *decode.Setter) func(*scalar.Cell, []byte) {
	switch t := l.logical.(type) {
	case *parquetformat.DecimalType:
		return func(c *scalar.Cell, b []byte) { setter.SetWideDecimal(c, b, int(t.Scale)) }
	case *parquetformat.UUIDType:
		return (*scalar.Cell).SetUUID
	case *parquetformat.Float16Type:
		return func(c *scalar.Cell, b []byte) { setter.SetFloat16(c, binary.LittleEndian.Uint16(b)) }
	case *parquetformat.TimestampType:
		unit := convertTimeUnit(t.Unit)
		return func(c *scalar.Cell, b []byte) {
			setter.SetTimestamp(c, convertWideTimestamp(b, unit), time.Microsecond, !t.IsAdjustedToUTC)
		}
	}
	if converted := l.element.ConvertedType; converted.Valid && converted.V == deprecated.Interval && l.element.TypeLength.V == 12 {
		return (*scalar.Cell).SetPackedInterval
	}
	return (*scalar.Cell).SetText
}

// convertTimeUnit panics for an unknown unit, which recoverCorruption reports.
func convertTimeUnit(unit parquetformat.TimeUnit) time.Duration {
	switch unit.Value.(type) {
	case *parquetformat.MilliSeconds:
		return time.Millisecond
	case *parquetformat.MicroSeconds:
		return time.Microsecond
	case *parquetformat.NanoSeconds:
		return time.Nanosecond
	}
	panic("a time or timestamp column has an unknown unit")
}

// convertInt96ToMicros reads Spark's and Hive's timestamp: nanoseconds into a Julian day.
func convertInt96ToMicros(data []byte) int64 {
	const julianDayOf1970, maxJulianDay = 2440588, 1 << 23
	day := int64(min(binary.LittleEndian.Uint32(data[8:]), maxJulianDay))
	return (day-julianDayOf1970)*vector.Day + vector.FloorDiv(int64(binary.LittleEndian.Uint64(data)), 1000)
}

// convertWideTimestamp converts a little-endian 96-bit number of units to microseconds, or math.MaxInt64 on overflow.
func convertWideTimestamp(data []byte, unit time.Duration) int64 {
	n := big.NewInt(int64(int32(binary.LittleEndian.Uint32(data[8:]))))
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(binary.LittleEndian.Uint64(data)))
	if n.Mul(n, big.NewInt(int64(unit))).Div(n, big.NewInt(int64(time.Microsecond))); !n.IsInt64() {
		return math.MaxInt64
	}
	return n.Int64()
}

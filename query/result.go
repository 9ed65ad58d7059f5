package query

import (
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"streamcube/internal/vector"
)

// Result is the output of a query. It has at least one column, and must not be modified.
type Result struct {
	Names   []string
	Columns []*vector.Vector
	Zone    *time.Location // for formatting timestamps
}

// Len returns the number of rows.
func (r *Result) Len() int { return r.Columns[0].Len() }

// BuildArrowSchema returns the Arrow schema of the columns.
func (r *Result) BuildArrowSchema() *arrow.Schema {
	fields := make([]arrow.Field, len(r.Columns))
	for i, column := range r.Columns {
		fields[i] = arrow.Field{Name: r.Names[i], Type: r.getArrowType(column.Type), Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

func (r *Result) getArrowType(t vector.Type) arrow.DataType {
	return [...]arrow.DataType{
		vector.String:    arrow.BinaryTypes.String,
		vector.JSON:      arrow.BinaryTypes.String,
		vector.Int:       arrow.PrimitiveTypes.Int64,
		vector.Float:     arrow.PrimitiveTypes.Float64,
		vector.Bool:      arrow.FixedWidthTypes.Boolean,
		vector.Decimal:   &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)},
		vector.Date:      arrow.FixedWidthTypes.Date32,
		vector.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: r.Zone.String()},
	}[t.Kind]
}

// BuildArrowRecord returns the rows in [from, to) as an Arrow record, allocated on the Go heap.
func (r *Result) BuildArrowRecord(from, to int) arrow.Record {
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), r.BuildArrowSchema())
	builder.Reserve(to - from)
	for i, column := range r.Columns {
		for row := from; row < to; row++ {
			appendArrow(builder.Field(i), column, row)
		}
	}
	return builder.NewRecord()
}

func appendArrow(builder array.Builder, column *vector.Vector, row int) {
	if column.IsNull(row) {
		builder.AppendNull()
		return
	}
	switch word := column.Words[row]; b := builder.(type) {
	case *array.StringBuilder:
		b.BinaryBuilder.Append(column.GetText(row))
	case *array.Int64Builder:
		b.Append(word)
	case *array.Float64Builder:
		b.Append(vector.DecodeFloat(word))
	case *array.BooleanBuilder:
		b.Append(word != 0)
	case *array.Date32Builder:
		b.Append(arrow.Date32(word))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(word))
	case *array.Decimal128Builder:
		high := word >> 63
		if len(column.High) > 0 {
			high = column.High[row]
		}
		b.Append(decimal128.New(high, uint64(word)))
	}
}

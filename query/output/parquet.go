package output

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"streamcube/internal/vector"
	"streamcube/query"
)

// parquetBatchRows is the number of values passed to a column writer in one call.
const parquetBatchRows = 1024

func writeParquet(w io.Writer, result *query.Result) error {
	root := orderedGroup{Group: parquet.Group{}, names: result.Names}
	for i, name := range result.Names {
		if root.Group[name] != nil {
			return fmt.Errorf("%w: two columns are named %q, but Parquet readers require unique names: rename one with AS", ErrNotRepresentable, name)
		}
		root.Group[name] = parquet.Optional(newParquetNode(result.Columns[i].Type))
	}
	// Version 1 pages with plain and dictionary encoding are what every reader supports.
	writer := parquet.NewWriter(w, parquet.NewSchema("schema", root), parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
	for from := 0; from < result.Len(); from += maxRecordRows {
		for i, column := range writer.ColumnWriters() {
			if err := writeParquetColumn(column, i, result.Columns[i], from, min(from+maxRecordRows, result.Len())); err != nil {
				return err
			}
		}
		if err := writer.Flush(); err != nil {
			return err
		}
	}
	return writer.Close()
}

// orderedGroup has its fields in the order of names. A parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	names []string
}

func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.names, a.Name()) - slices.Index(g.names, b.Name()) })
	return fields
}

// newParquetNode uses no dictionary for numbers: one of sums is slow to build, and saves little.
func newParquetNode(t vector.Type) parquet.Node {
	switch t.Kind {
	case vector.Int:
		return parquet.Int(64)
	case vector.Float:
		return parquet.Leaf(parquet.DoubleType)
	case vector.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case vector.Decimal:
		if t.Precision <= vector.MaxPrecision {
			return parquet.Decimal(int(t.Scale), int(t.Precision), parquet.Int64Type)
		}
		return parquet.Decimal(int(t.Scale), int(t.Precision), parquet.FixedLenByteArrayType(16))
	case vector.Date:
		return parquet.Encoded(parquet.Date(), &parquet.RLEDictionary)
	case vector.Timestamp:
		return parquet.Encoded(parquet.TimestampAdjusted(parquet.Microsecond, true), &parquet.RLEDictionary)
	default:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	}
}

// writeParquetColumn writes the rows of column in [from, to).
func writeParquetColumn(writer *parquet.ColumnWriter, columnIndex int, column *vector.Vector, from, to int) error {
	values, decimals := make([]parquet.Value, 0, parquetBatchRows), make([][16]byte, parquetBatchRows)
	for start := from; start < to; start += parquetBatchRows {
		values = values[:0]
		for row := start; row < min(start+parquetBatchRows, to); row++ {
			if column.IsNull(row) {
				values = append(values, parquet.NullValue().Level(0, 0, columnIndex))
			} else {
				values = append(values, newParquetValue(column, row, &decimals[row-start]).Level(0, 1, columnIndex))
			}
		}
		if _, err := writer.WriteRowValues(values); err != nil {
			return err
		}
	}
	return nil
}

// newParquetValue borrows text from column, and stores a wide decimal in decimal.
func newParquetValue(column *vector.Vector, row int, decimal *[16]byte) parquet.Value {
	switch t, word := column.Type, column.Words[row]; {
	case t.IsText():
		return parquet.ByteArrayValue(column.GetText(row))
	case t.Kind == vector.Float:
		return parquet.DoubleValue(vector.DecodeFloat(word))
	case t.Kind == vector.Bool:
		return parquet.BooleanValue(word != 0)
	case t.Kind == vector.Date:
		return parquet.Int32Value(int32(word))
	case t.Kind == vector.Decimal && t.Precision > vector.MaxPrecision:
		high := word >> 63
		if len(column.High) > 0 {
			high = column.High[row]
		}
		binary.BigEndian.PutUint64(decimal[:], uint64(high))
		binary.BigEndian.PutUint64(decimal[8:], uint64(word))
		return parquet.FixedLenByteArrayValue(decimal[:])
	default:
		return parquet.Int64Value(word)
	}
}

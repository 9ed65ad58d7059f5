// Package flattable defines the Arrow schema of a cube's flat table: a dictionary array for each
// of the cube's Dimensions, then an array for each of its measure inputs. A split is one record of
// that schema.
package flattable

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"streamcube/cube"
	"streamcube/internal/vector"
)

// NewSplit returns a record that shares the memory of dimensions and inputs. The dictionaries
// may be in any order, and have unused or repeated values.
func NewSplit(c *cube.Cube, dimensions []vector.DictionaryColumn, inputs []*vector.Vector) arrow.Record {
	var fields []arrow.Field
	var columns []arrow.Array
	addColumn := func(name string, column arrow.Array) {
		fields = append(fields, arrow.Field{Name: name, Type: column.DataType(), Nullable: true})
		columns = append(columns, column)
	}
	for d, dimension := range c.Dimensions {
		addColumn(dimension.Name, dimensions[d].ToArrow())
	}
	for i, input := range c.ListMeasureInputs() {
		addColumn(input.Name, inputs[i].ToArrow())
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, -1)
}

// ReadSplit is the inverse of NewSplit. The columns share the memory of record.
func ReadSplit(c *cube.Cube, record arrow.Record) (dimensions []vector.DictionaryColumn, inputs []*vector.Vector) {
	for d, dimension := range c.Dimensions {
		dimensions = append(dimensions, vector.NewDictionaryColumnFromArrow(record.Column(d), dimension.Type))
	}
	for i, input := range c.ListMeasureInputs() {
		inputs = append(inputs, vector.NewVectorFromArrow(record.Column(len(c.Dimensions)+i), input.Type))
	}
	return dimensions, inputs
}

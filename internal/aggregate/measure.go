// Package aggregate implements the aggregate functions that a cube stores, with one file for each. Builds, merges
// and queries use them through the Column interface.
package aggregate

import (
	"fmt"
	"regexp"
	"strings"

	"streamcube/internal/vector"
)

// Measure is an aggregate of a column, or of no column for count(*).
type Measure struct {
	Function string
	Argument
	Weight Argument
	// Size is the accuracy parameter of an approximate measure: a precision, or a number of keys.
	Size    int
	Request Request
}

// Column accumulates a measure for a list of cells. A Column argument of a method must be of the same measure.
// Only a StoredColumn can be encoded.
type Column interface {
	Len() int
	// NewEmpty returns an empty column of the same measure, with capacity for cellCapacity cells.
	NewEmpty(cells int) Column
	// GetMemorySize returns the bytes used by the cells in [from, to).
	GetMemorySize(from, to int) int
	// AppendCells appends the cells of from. The receiver must come from Measure.NewColumn or NewEmpty.
	AppendCells(from Column)
	// CombineGroups replaces the cells with one cell per group of the cells of from.
	CombineGroups(from Column, groups *Groups)
	// DecodeCells decodes cellCount cells from the start of src, and appends those in selection (ascending
	// indexes), or all if selection is nil. It returns the remaining bytes.
	DecodeCells(src []byte, cells int, selection []uint32) (rest []byte, err error)
	// ComputeResults returns each cell's result, which may share the column's memory.
	ComputeResults() (*vector.Vector, error)
}

// StoredColumn is a Column whose state has a storage format. Every column of a measure from DefineMeasures is one.
// The column of a measure from ResolveMeasure may be only an accumulator.
type StoredColumn interface {
	Column
	// EncodeRange appends the cells in [from, to) to dst, in the format that DecodeCells reads.
	EncodeRange(dst []byte, from, to int) []byte
}

// newStoredLike is NewEmpty for a StoredColumn, whose NewEmpty returns its own type.
func newStoredLike(column StoredColumn, cellCount int) StoredColumn {
	return column.NewEmpty(cellCount).(StoredColumn)
}

// functionSpec defines one aggregate function.
type functionSpec struct {
	isNumeric  bool // the last argument must be a number
	isWeighted bool // takes a key argument and a weight argument
	// parseDefinition and parseRequest complete a measure from the parameters in a cube file or in a query. If
	// nil, the function accepts no parameters there.
	parseDefinition, parseRequest func(m *Measure, parameters []float64) error
	derivedFunctions              []string // other SQL aggregates that its state computes
	dependencies                  []string // other functions that are stored with it

	// newColumn returns a column with one cell per event, which may share the memory of arguments. It is nil if
	// the function stores only its dependencies.
	newColumn     func(m Measure, eventCount int, arguments []*vector.Vector) Column
	getResultType func(Measure) vector.Type
	// isZeroWhenEmpty is set if the aggregate of no events is 0 rather than NULL.
	isZeroWhenEmpty bool
	// bytesPerValue is the memory per distinct value, for a function that stores values.
	bytesPerValue int
}

const countDistinct = "count_distinct"

var functions = map[string]functionSpec{
	"count":                 countFunction,
	"sum":                   sumFunction,
	"min":                   newMinMaxFunction(minDirection),
	"max":                   newMinMaxFunction(maxDirection),
	"avg":                   avgFunction,
	"stddev":                stddevFunction,
	countDistinct:           distinctFunction,
	"approx_count_distinct": approxDistinctFunction,
	"approx_percentile":     percentileFunction,
	"approx_top":            topFunction,
	"any_value":             anyValueFunction,
	"array_agg":             arrayFunction,
}

var unquotedNamePattern = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// String returns the measure in cube file syntax, which identifies it within a cube.
func (m Measure) String() string {
	arguments := m.ListColumns()
	for i, column := range arguments {
		if !unquotedNamePattern.MatchString(column) && ![]Argument{m.Argument, m.Weight}[i].IsExpression {
			arguments[i] = `"` + strings.ReplaceAll(column, `"`, `""`) + `"`
		}
	}
	switch {
	case len(arguments) == 0:
		return m.Function + "(*)"
	case m.Function == countDistinct:
		return "count(distinct " + arguments[0] + ")"
	case m.Size != 0 && (m.Size != defaultPrecision || len(arguments) > 1):
		arguments = append(arguments, fmt.Sprint(m.Size))
	}
	return m.Function + "(" + strings.Join(arguments, ", ") + ")"
}

// ListColumns returns the columns that the measure reads.
func (m Measure) ListColumns() (columns []string) {
	for _, column := range []string{m.Column, m.Weight.Column} {
		if column != "" {
			columns = append(columns, column)
		}
	}
	return columns
}

// WithoutRequest returns the measure as the cube defines it.
func (m Measure) WithoutRequest() Measure {
	m.Request = Request{}
	return m
}

// GetResultType returns the type of the vector that ComputeResults returns.
func (m Measure) GetResultType() vector.Type { return functions[m.Function].getResultType(m) }

// UsesIDs reports whether the measure's columns are IDColumns, which store IDs instead of values.
func (m Measure) UsesIDs() bool { return m.Function == countDistinct }

// GetBytesPerValue returns the memory per distinct value in a cell. It is 0 for most measures.
func (m Measure) GetBytesPerValue() int { return functions[m.Function].bytesPerValue }

// NewEventColumn returns a column with one cell per event, as input to CombineGroups. arguments has the values of
// ListColumns, or their IDs if UsesIDs. The column may share their memory.
func (m Measure) NewEventColumn(eventCount int, arguments ...*vector.Vector) Column {
	return functions[m.Function].newColumn(m, eventCount, arguments)
}

// NewColumn returns an empty column.
func (m Measure) NewColumn() Column {
	return m.NewEventColumn(0, &vector.Vector{Type: m.Type}, &vector.Vector{Type: m.Weight.Type})
}

// GetEmptyResult returns the aggregate of no events.
func (m Measure) GetEmptyResult() *vector.Vector {
	result := &vector.Vector{Type: m.GetResultType()}
	if functions[m.Function].isZeroWhenEmpty {
		result.AppendWord(0)
	} else {
		result.AppendNull()
	}
	return result
}

var (
	intType   = vector.Type{Kind: vector.Int}
	floatType = vector.Type{Kind: vector.Float}
	jsonType  = vector.Type{Kind: vector.JSON}
)

// returnFixedType returns the getResultType of a function whose result type is always t.
func returnFixedType(t vector.Type) func(Measure) vector.Type {
	return func(Measure) vector.Type { return t }
}

package query

import (
	"math"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// reducer is an aggregate function over row values: dimensions, a subquery's columns or a window frame.
type reducer struct {
	acceptsType   func(vector.Type) bool // nil for any type
	getResultType func(vector.Type) vector.Type
	// addValue adds a non-NULL value with a weight. The accumulator's count already includes the weight.
	addValue func(t *accumulator, d expr.Datum, times int64)
	// computeResult is called if the accumulator has values. Otherwise the result is emptyResult.
	computeResult func(t *accumulator) expr.Datum
	emptyResult   expr.Datum
}

// accumulator is the running state of a reducer over one column.
type accumulator struct {
	reducer *reducer
	input   *vector.Vector

	count                             int64
	exactValue                        expr.Datum // the exact sum, or the current minimum or maximum
	floatSum, mean, squaredDeviations float64
}

func (t *accumulator) addRow(row uint32, weight int64) {
	if d := expr.ReadDatum(t.input, int(row)); !d.Null {
		t.count += weight
		t.reducer.addValue(t, d, weight)
	}
}

func (t *accumulator) getResult() expr.Datum {
	if t.count == 0 {
		return t.reducer.emptyResult
	}
	return t.reducer.computeResult(t)
}

var reducers = map[string]*reducer{
	"count": {
		getResultType: func(vector.Type) vector.Type { return expr.Int },
		addValue:      func(*accumulator, expr.Datum, int64) {},
		computeResult: func(t *accumulator) expr.Datum { return expr.Datum{Word: t.count} },
	},
	"sum":         {vector.Type.IsNumber, preserveFloatType(getSumType), addToSum, computeSum, expr.Null},
	"avg":         {vector.Type.IsNumber, preserveFloatType(expr.GetQuotientType), addToSum, computeAverage, expr.Null},
	"min":         newMinMaxReducer(-1, nil),
	"max":         newMinMaxReducer(+1, nil),
	"any_value":   newMinMaxReducer(-1, nil),
	"bool_and":    newMinMaxReducer(-1, isBool),
	"every":       newMinMaxReducer(-1, isBool),
	"bool_or":     newMinMaxReducer(+1, isBool),
	"variance":    newVarianceReducer(1, 1),
	"var_samp":    newVarianceReducer(1, 1),
	"var_pop":     newVarianceReducer(0, 1),
	"stddev":      newVarianceReducer(1, 0.5),
	"stddev_samp": newVarianceReducer(1, 0.5),
	"stddev_pop":  newVarianceReducer(0, 0.5),
}

func isBool(t vector.Type) bool { return t == expr.Bool }

func getSumType(t vector.Type) vector.Type { return expr.NewDecimalType(int(t.Scale)) }

func preserveFloatType(exact func(vector.Type) vector.Type) func(vector.Type) vector.Type {
	return func(t vector.Type) vector.Type {
		if t == expr.Float {
			return t
		}
		return exact(t)
	}
}

func addToSum(t *accumulator, d expr.Datum, weight int64) {
	if t.input.Type == expr.Float {
		t.floatSum += d.DecodeFloat() * float64(weight)
	} else {
		t.exactValue = t.exactValue.AddExact(d.MultiplyExact(expr.Datum{Word: weight}))
	}
}

func computeSum(t *accumulator) expr.Datum {
	if t.input.Type == expr.Float {
		return expr.NewFloatDatum(t.floatSum)
	}
	return t.exactValue
}

func computeAverage(t *accumulator) expr.Datum {
	inputType := t.input.Type
	if inputType == expr.Float {
		return expr.NewFloatDatum(t.floatSum / float64(t.count))
	}
	return expr.DivideDecimals(t.exactValue, int(inputType.Scale), expr.Datum{Word: t.count}, 0, int(expr.GetQuotientType(inputType).Scale))
}

func newMinMaxReducer(direction int, acceptsType func(vector.Type) bool) *reducer {
	add := func(t *accumulator, d expr.Datum, weight int64) {
		if t.count == weight || expr.Compare(d, t.exactValue) == direction {
			t.exactValue = d
		}
	}
	return &reducer{acceptsType, func(t vector.Type) vector.Type { return t }, add, func(t *accumulator) expr.Datum { return t.exactValue }, expr.Null}
}

// newVarianceReducer returns a reducer for the variance raised to power. correction is 1 for a sample and 0 for a
// population.
func newVarianceReducer(correction int64, power float64) *reducer {
	finish := func(t *accumulator) expr.Datum {
		if t.count <= correction {
			return expr.Null
		}
		return expr.NewFloatDatum(math.Pow(t.squaredDeviations/float64(t.count-correction), power))
	}
	return &reducer{vector.Type.IsNumber, func(vector.Type) vector.Type { return expr.Float }, addDeviation, finish, expr.Null}
}

// addDeviation uses Welford's algorithm, which avoids catastrophic cancellation.
func addDeviation(t *accumulator, d expr.Datum, weight int64) {
	x := d.DecodeFloat()
	if t.input.Type != expr.Float {
		x = d.ToFloat(int(t.input.Type.Scale))
	}
	deviation := x - t.mean
	t.mean += deviation * (float64(weight) / float64(t.count))
	t.squaredDeviations += deviation * (x - t.mean) * float64(weight)
}

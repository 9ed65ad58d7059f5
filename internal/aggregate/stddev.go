package aggregate

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strings"

	"streamcube/internal/vector"
)

var stddevFunction = functionSpec{
	isNumeric: true, parseRequest: parseEmptyRequest,
	derivedFunctions: []string{"stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop"},
	dependencies:     []string{"sum", "count"},
	newColumn:        newVarianceColumn, getResultType: returnFixedType(floatType),
}

// varianceColumn stores a count, then the state for the variance. For exact numbers that is the sum of the values
// and the sums of the lower and upper 64 bits of their squares, all exact. For floats it is the mean and the sum
// of squared deviations, which avoids catastrophic cancellation.
type varianceColumn struct {
	compositeColumn
	measure Measure
}

func newVarianceColumn(m Measure, eventCount int, arguments []*vector.Vector) Column {
	values := arguments[0]
	parts := compositeColumn{newCountColumn(eventCount, values), newSumColumn(&vector.Vector{Type: m.Type, Words: values.Words})}
	if m.Type.Kind == vector.Float {
		return &varianceColumn{append(parts, newZeroFloatColumn(eventCount)), m}
	}
	lower, upper := make([]int64, eventCount), make([]int64, eventCount)
	for i, word := range values.Words {
		magnitude := uint64(max(word, -word))
		high, low := bits.Mul64(magnitude, magnitude)
		lower[i], upper[i] = int64(low), int64(high+low>>63) // the lower half is taken as signed
	}
	return &varianceColumn{append(parts, newSumColumn(&vector.Vector{Type: intType, Words: lower}), newSumColumn(&vector.Vector{Type: intType, Words: upper})), m}
}

func (s *varianceColumn) NewEmpty(cellCapacity int) Column {
	return &varianceColumn{asCompositeColumn(s.compositeColumn.NewEmpty(cellCapacity)), s.measure}
}

func (s *varianceColumn) CombineGroups(from Column, groups *Groups) {
	s.compositeColumn.CombineGroups(from, groups)
	if s.measure.Type.Kind != vector.Float {
		return
	}
	// Chan, Golub and LeVeque's update, a cell at a time.
	cells := asCompositeColumn(from)
	counts, means, squares := make([]float64, groups.Count), make([]float64, groups.Count), make([]float64, groups.Count)
	cellCounts, cellMeans := getScalarVector(cells[0]).Words, getScalarVector(cells[1]).Words
	for cell, g := range groups.GroupByCell {
		if n := float64(cellCounts[cell]); n > 0 {
			delta, weight := vector.DecodeFloat(cellMeans[cell])-means[g], n/(counts[g]+n)
			squares[g] += counts[g] * weight * delta * delta
			counts[g], means[g] = counts[g]+n, means[g]+delta*weight
		}
	}
	meanWords, squareWords := getScalarVector(s.compositeColumn[1]).Words, getScalarVector(s.compositeColumn[2]).Words
	for g := range groups.Count {
		meanWords[g], squareWords[g] = vector.EncodeFloat(means[g]), vector.EncodeFloat(vector.DecodeFloat(squareWords[g])+squares[g])
	}
}

func (s *varianceColumn) ComputeResults() (*vector.Vector, error) {
	function, results := cmp.Or(s.measure.Request.Function, s.measure.Function), &vector.Vector{Type: floatType}
	for cell, n := range getScalarVector(s.compositeColumn[0]).Words {
		degreesOfFreedom := n - 1
		if strings.HasSuffix(function, "_pop") {
			degreesOfFreedom = n
		}
		if degreesOfFreedom < 1 {
			results.AppendNull()
			continue
		}
		result := s.computeVariance(cell, n, degreesOfFreedom)
		if strings.HasPrefix(function, "stddev") {
			result = math.Sqrt(result)
		}
		results.AppendWord(vector.EncodeFloat(result))
	}
	return results, checkFinite(results)
}

func (s *varianceColumn) computeVariance(cell int, n, degreesOfFreedom int64) float64 {
	if s.measure.Type.Kind == vector.Float {
		return getScalarVector(s.compositeColumn[2]).GetFloat(cell) / float64(degreesOfFreedom)
	}
	sum, squares := getScalarVector(s.compositeColumn[1]).GetBigInt(cell), getScalarVector(s.compositeColumn[3]).GetBigInt(cell)
	squares.Add(squares.Lsh(squares, 64), getScalarVector(s.compositeColumn[2]).GetBigInt(cell))
	numerator := squares.Sub(squares.Mul(squares, big.NewInt(n)), sum.Mul(sum, sum))
	denominator := new(big.Int).Exp(big.NewInt(100), big.NewInt(int64(s.measure.Type.Scale)), nil)
	denominator.Mul(denominator.Mul(denominator, big.NewInt(n)), big.NewInt(degreesOfFreedom))
	variance, _ := new(big.Rat).SetFrac(numerator, denominator).Float64()
	return variance
}

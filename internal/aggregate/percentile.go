package aggregate

import (
	"errors"
	"math"

	"streamcube/internal/vector"
)

const (
	// bucketGrowthFactor is the ratio of a bucket's upper bound to its lower bound. The midpoint is then within
	// 0.995% of every value in the bucket. It is part of the storage format.
	bucketGrowthFactor = 1.02
	// bucketOffset is the bucket of 1.0. It keeps the buckets of the smallest positive floats above bucket 0,
	// which is for zero.
	bucketOffset = 40_000
)

var percentileFunction = functionSpec{isNumeric: true, parseRequest: parsePercentileRequest, newColumn: newHistogramColumn, getResultType: returnFixedType(floatType), bytesPerValue: 12}

func parsePercentileRequest(m *Measure, parameters []float64) error {
	if len(parameters) != 1 || parameters[0] < 0 || parameters[0] > 1 {
		return errors.New("approx_percentile takes a column and a fraction from 0 to 1, such as 0.99")
	}
	m.Request.Parameter = parameters[0]
	return nil
}

// histogramColumn counts a cell's values in buckets of equal relative width, as DDSketch does.
// No bucket is ever dropped, so the counts do not depend on the order of combining.
type histogramColumn struct {
	multisetColumn
	fraction float64
}

func newHistogramColumn(m Measure, eventCount int, arguments []*vector.Vector) Column {
	rows, buckets := listNonNullRows(arguments[0]), &vector.Vector{Type: intType}
	for _, row := range rows {
		buckets.AppendWord(computeBucket(arguments[0].GetFloat(int(row))))
	}
	return &histogramColumn{newMultisetColumn(eventCount, rows, buckets, newCountColumn(len(rows), nil)), m.Request.Parameter}
}

func computeBucket(x float64) int64 {
	if x == 0 {
		return 0
	}
	return int64(math.Copysign(bucketOffset+math.Round(math.Log(math.Abs(x))/math.Log(bucketGrowthFactor)), x))
}

func computeBucketMidpoint(bucket int64) float64 {
	if bucket == 0 {
		return 0
	}
	return math.Copysign(min(math.Pow(bucketGrowthFactor, math.Abs(float64(bucket))-bucketOffset), math.MaxFloat64), float64(bucket))
}

func (h *histogramColumn) NewEmpty(cellCapacity int) Column {
	return &histogramColumn{h.newEmpty(cellCapacity), h.fraction}
}

// ComputeResults estimates percentile_disc: the smallest value whose cumulative distribution is at least
// h.fraction.
func (h *histogramColumn) ComputeResults() (*vector.Vector, error) {
	weights := getScalarVector(h.weights).Words
	return h.computeEachResult(floatType, func(results, buckets *vector.Vector, _, first int) error {
		counts, total := weights[first:][:buckets.Len()], int64(0)
		for _, count := range counts {
			total += count
		}
		i := 0
		for remaining := int64(math.Ceil(h.fraction*float64(total))) - counts[0]; remaining > 0 && i+1 < len(counts); remaining -= counts[i] {
			i++
		}
		results.AppendWord(vector.EncodeFloat(computeBucketMidpoint(buckets.Words[i])))
		return nil
	})
}

package aggregate

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/vector"
)

var integerType = vector.Type{Kind: vector.Int}

func combineCells(from Column, groupCount int, getGroup func(cell int) int) Column {
	var groups Groups
	groups.Reset(from.Len())
	for cell := range groups.GroupByCell {
		groups.GroupByCell[cell] = uint32(getGroup(cell))
	}
	groups.Count = groupCount
	to := from.NewEmpty(0)
	to.CombineGroups(from, &groups)
	return to
}

func encodeColumn(c Column) []byte { return c.(StoredColumn).EncodeRange(nil, 0, c.Len()) }

func combineAllCells(from Column) Column { return combineCells(from, 1, func(int) int { return 0 }) }

func computeResultWords(t *testing.T, c Column) []int64 {
	t.Helper()
	finished, err := c.ComputeResults()
	require.NoError(t, err)
	return finished.Words
}

func TestApproxDistinctIsAccurateAndOrderIndependent(t *testing.T) {
	for _, precision := range []int{4, 10, 14, 18} {
		m := Measure{Function: "approx_count_distinct", Column: "x", Type: integerType, Size: precision}
		for _, distinct := range []int{1, 1 << precision / 4, 1<<precision/4 + 1, 150_000} {
			values := &vector.Vector{Type: integerType}
			for i := range 2 * distinct {
				values.AppendWord(int64(i % distinct))
			}
			eventCount := m.NewEventColumn(values.Len(), values)
			direct := computeResultWords(t, combineAllCells(eventCount))
			require.InEpsilon(t, distinct, direct[0], 3*1.04/math.Sqrt(float64(int(1)<<precision)))

			// One large group, and small ones that stay as tokens.
			cells := min(distinct, 20)
			uneven := combineCells(eventCount, cells, func(cell int) int { return min(cell/2, cells-1) })
			decoded := m.NewColumn()
			_, err := decoded.DecodeCells(encodeColumn(uneven), cells, nil)
			require.NoError(t, err)
			require.Equal(t, direct, computeResultWords(t, combineAllCells(decoded)), "precision %d, %d values", precision, distinct)

			last := m.NewColumn()
			_, err = last.DecodeCells(encodeColumn(uneven), cells, []uint32{uint32(cells - 1)})
			require.NoError(t, err)
			require.Equal(t, computeResultWords(t, uneven)[cells-1:], computeResultWords(t, last))
		}
	}
}

func newFloatVector(numbers ...float64) *vector.Vector {
	v := &vector.Vector{Type: floatType}
	for _, x := range numbers {
		v.AppendWord(vector.EncodeFloat(x))
	}
	return v
}

// evaluateCall computes the requested call over values. It combines them in three stages, and encodes and decodes
// after each.
func evaluateCall(t *testing.T, defined, requested Call, values ...*vector.Vector) (*vector.Vector, error) {
	t.Helper()
	for i, v := range values {
		defined.Arguments = append(defined.Arguments, Argument{Column: strconv.Itoa(i), Type: v.Type})
	}
	requested.Arguments = defined.Arguments
	stored, err := DefineMeasures(defined)
	require.NoError(t, err)
	m, found, err := ResolveMeasure(requested, stored, time.UTC)
	require.NoError(t, err)
	require.True(t, found)
	column := m.NewEventColumn(values[0].Len(), values...)
	for _, cells := range []int{200, 14, 1} {
		cells = min(cells, column.Len())
		encoded := encodeColumn(combineCells(column, cells, func(cell int) int { return cell % cells }))
		column = m.NewColumn()
		rest, err := column.DecodeCells(encoded, cells, nil)
		require.NoError(t, err)
		require.Empty(t, rest)
	}
	return column.ComputeResults()
}

func TestFloatOverflowIsAnError(t *testing.T) {
	for _, function := range []string{"sum", "stddev"} {
		_, err := evaluateCall(t, Call{Function: function}, Call{Function: function}, newFloatVector(math.MaxFloat64, math.MaxFloat64/2))
		require.ErrorContains(t, err, "out of range")
	}
}

func TestVarianceAvoidsCancellation(t *testing.T) {
	for function, expected := range map[string]float64{"stddev": 2, "variance": 4, "var_pop": 8.0 / 3} {
		for _, values := range []*vector.Vector{
			newFloatVector(1e15+1, 1e15+3, 1e15+5),
			{Type: integerType, Words: []int64{math.MinInt64, math.MinInt64 + 2, math.MinInt64 + 4}},
			{Type: vector.Type{Kind: vector.Decimal, Precision: 18, Scale: 2}, Words: []int64{1e17, 1e17 + 200, 0, 1e17 + 400}, Nulls: []bool{2: true}},
		} {
			actual, err := evaluateCall(t, Call{Function: "stddev"}, Call{Function: function}, values)
			require.NoError(t, err)
			require.InEpsilon(t, expected, actual.GetFloat(0), 1e-12, "%s of %s", function, values.Type)
		}
	}
}

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	numbers := []float64{0, math.MaxFloat64, -math.MaxFloat64, 1e-300}
	for range 5000 {
		numbers = append(numbers, random.NormFloat64()*math.Exp(10*random.NormFloat64()))
	}
	values := newFloatVector(numbers...)
	slices.Sort(numbers)
	for percent := range 101 {
		fraction := float64(percent) / 100
		actual, err := evaluateCall(t, Call{Function: "approx_percentile"}, Call{Function: "approx_percentile", Parameters: []float64{fraction}}, values)
		require.NoError(t, err)
		expected := numbers[max(int(math.Ceil(fraction*float64(len(numbers))))-1, 0)]
		require.InDelta(t, expected, actual.GetFloat(0), math.Abs(expected)/100, "at %v", fraction)
	}
}

func TestTopSumsAreWithinErrorBounds(t *testing.T) {
	for _, minWeight := range []int64{1, -30} {
		random := rand.New(rand.NewPCG(1, 0))
		keys, weights, sums, totalWeight := &vector.Vector{Type: integerType}, &vector.Vector{Type: integerType}, map[int64]int64{}, 0.0
		for range 100_000 {
			key, weight := int64(math.Pow(20_000, random.Float64())), minWeight+random.Int64N(100)
			keys.AppendWord(key * 7919 % 20_011)
			weights.AppendWord(weight)
			sums[key*7919%20_011] += weight
			totalWeight += math.Abs(float64(weight))
		}
		actual, err := evaluateCall(t, Call{Function: "approx_top", Parameters: []float64{5}}, Call{Function: "approx_top", Parameters: []float64{4}}, keys, weights)
		require.NoError(t, err)
		var top []struct{ Key, Sum, Error int64 }
		require.NoError(t, json.Unmarshal(actual.GetText(0), &top))
		require.Len(t, top, 4)
		for rank, entry := range top {
			require.EqualValues(t, (rank+1)*7919%20_011, entry.Key)
			require.InDelta(t, sums[entry.Key], entry.Sum, float64(entry.Error))
			require.Less(t, float64(entry.Error), totalWeight/(5*keyCapacityFactor))
		}
	}
}

func TestTopOfUniformKeysReportsErrorBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	keys, weights, sums := &vector.Vector{Type: integerType}, &vector.Vector{Type: integerType}, map[int64]int64{}
	for i := range 30_000 {
		keys.AppendWord(random.Int64N(300))
		weights.AppendWord(random.Int64N(100) - 10)
		sums[keys.Words[i]] += weights.Words[i]
	}
	call := Call{Function: "approx_top", Parameters: []float64{3}}
	actual, err := evaluateCall(t, call, call, keys, weights)
	require.NoError(t, err)
	var top []struct{ Key, Sum, Error int64 }
	require.NoError(t, json.Unmarshal(actual.GetText(0), &top))
	require.Len(t, top, 3)
	for _, entry := range top {
		require.Positive(t, entry.Error)
		require.InDelta(t, sums[entry.Key], entry.Sum, float64(entry.Error))
	}
}

func TestArraysOverTheLimitFail(t *testing.T) {
	cell := &arrayColumn{ends: endOffsets{1}, items: newFloatVector(1), weights: newSumColumn(&vector.Vector{Type: integerType, Words: []int64{maxArrayValues + 1}})}
	_, err := cell.ComputeResults()
	require.ErrorIs(t, err, errArraysTooLarge)
}

func TestDefineReportsInvalidCalls(t *testing.T) {
	number, text := []Argument{{Column: "x", Type: integerType}}, []Argument{{Column: "x", Type: vector.Type{}}}
	for expected, call := range map[string]Call{
		"use one of":             {Function: "median", Arguments: number},
		"x is a string":          {Function: "sum", Arguments: text},
		"only count takes *":     {Function: "max"},
		"count takes distinct":   {Function: "sum", Distinct: true, Arguments: number},
		"no further argument":    {Function: "min", Arguments: number, Parameters: []float64{1}},
		"precision from 4 to 18": {Function: "approx_count_distinct", Arguments: text, Parameters: []float64{19}},
		"a key, a number":        {Function: "approx_top", Arguments: text},
		"takes one column":       {Function: "min", Arguments: append(text, number...)},
	} {
		_, err := DefineMeasures(call)
		require.ErrorContains(t, err, expected)
	}
}

// FuzzDecode checks that any column that decodes can be combined, encoded and evaluated.
func FuzzDecode(f *testing.F) {
	var measures []Measure
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for _, t := range []vector.Type{integerType, {Kind: vector.String}, floatType} {
			x := Argument{Column: "x", Type: t}
			for _, m := range []Measure{{Argument: x}, {Argument: x, Size: minPrecision}, {Argument: x, Weight: Argument{Column: "y", Type: integerType}, Size: 1}} {
				if m.Function = name; m.ValidateDefinition() == nil {
					measures = append(measures, m)
				}
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	for _, m := range measures {
		values := &vector.Vector{Type: m.Type}
		values.AppendNull()
		for range 30 {
			if m.Type.IsText() {
				values.AppendText([]byte{byte(random.Int())})
			} else {
				values.AppendWord(random.Int64N(100))
			}
		}
		eventCount := m.NewEventColumn(values.Len(), values, &vector.Vector{Type: integerType, Words: values.Words})
		f.Add(encodeColumn(combineCells(eventCount, 3, func(cell int) int { return min(cell, 2) })), uint8(2))
	}
	f.Add([]byte("\x00\x10\x01\x00\x80\x01\x01\x00\x01\x00\x01\x06\x1a\x80\xee\x00\x00\x14\x14\xd3"), uint8(1)) // IDs that exceed the declared width
	f.Fuzz(func(t *testing.T, data []byte, lastCell uint8) {
		for _, m := range measures {
			for _, selection := range [][]uint32{nil, {uint32(lastCell)}} {
				column := m.NewColumn()
				if _, err := column.DecodeCells(data, 1+int(lastCell), selection); err == nil {
					one := combineAllCells(column)
					_, err = m.NewColumn().DecodeCells(encodeColumn(one), 1, nil)
					require.NoError(t, err, "%s", m)
					_, _ = one.ComputeResults()
				}
			}
		}
	})
}

func TestLazyUnionsEqualEagerSets(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	stored := Measure{Function: countDistinct, Column: "x", Type: integerType}
	requested, _, err := ResolveMeasure(Call{Function: "count", Distinct: true, Arguments: []Argument{stored.Argument}}, []Measure{stored}, nil)
	require.NoError(t, err)
	for range 150 {
		eager, lazy := stored.NewColumn(), requested.NewColumn()
		require.NotImplements(t, (*StoredColumn)(nil), lazy)
		for range 1 + random.IntN(3) { // segments
			ids, universe, cells := &vector.Vector{Type: integerType}, 1+random.IntN(1<<random.IntN(19)), 1+random.IntN(40)
			for range cells + random.IntN(1<<random.IntN(17)) {
				ids.AppendWord(int64(random.IntN(universe)))
			}
			encoded := encodeColumn(combineCells(stored.NewEventColumn(ids.Len(), ids), cells, func(i int) int { return i % cells }))
			stride, shift, globalIDs := 1+random.IntN(8), random.Uint32N(1000), vector.NewIndexSequence(universe)
			selection := slices.DeleteFunc(vector.NewIndexSequence(cells), func(cell uint32) bool { return int(cell)%stride > 0 })
			for i := range globalIDs {
				globalIDs[i] = uint32(universe-i) + shift
			}
			for _, column := range []Column{eager, lazy} {
				part := column.NewEmpty(0)
				_, err := part.DecodeCells(encoded, cells, selection)
				require.NoError(t, err)
				if shift%2 == 0 {
					part.(IDColumn).RemapIDs(NewIDMap(globalIDs))
				}
				column.AppendCells(combineCells(part, (part.Len()+1)/2, func(cell int) int { return cell / 2 }))
			}
		}
		for groups := eager.Len(); groups > 0; groups /= 3 {
			eager, lazy = combineCells(eager, groups, func(cell int) int { return cell % groups }), combineCells(lazy, groups, func(cell int) int { return cell % groups })
			require.Equal(t, computeResultWords(t, eager), computeResultWords(t, lazy))
		}
	}
}

func TestSmallBitmapsAreNotExpandedToGlobalIDRange(t *testing.T) {
	stored := Measure{Function: countDistinct, Column: "x", Type: integerType}
	ids, global := &vector.Vector{Type: integerType}, vector.NewIndexSequence(1024)
	for i := range global {
		ids.AppendWord(int64(i))
		global[i] *= 50_000
	}
	halves := new(lazyUnionColumn)
	_, err := halves.DecodeCells(encodeColumn(combineCells(stored.NewEventColumn(ids.Len(), ids), 2, func(i int) int { return i % 2 })), 2, nil)
	require.NoError(t, err)
	halves.RemapIDs(NewIDMap(global))
	both := combineAllCells(halves)
	require.Less(t, both.GetMemorySize(0, 1), 1024)
	require.Equal(t, []int64{1024}, computeResultWords(t, both))
}

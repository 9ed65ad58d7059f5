package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Measure is an aggregate of a column, or of "*".
type Measure struct {
	Function, Column string
	key              string    // of approx_top, or the dimension of intersect_count
	intersectValues  [2]*Value // of intersect_count
}

var functions = []string{
	"count", "sum", "sum", "min", "max", "distinct", "distinct", "approx_count_distinct",
	"avg", "stddev", "approx_percentile", "approx_top", "any_value", "array_agg",
}

// QueryParameters maps each parameterized function to the last argument that queries pass to it.
var QueryParameters = map[string]float64{"approx_percentile": 0.9, "approx_top": 3}

// listStoredMeasures returns the measures that a cube stores for function. It returns none if the result would
// depend on floating-point rounding.
func listStoredMeasures(function string, source, key column) []Measure {
	m := Measure{Function: function, Column: source.name}
	switch numeric := slices.Contains([]string{"sum", "avg", "stddev", "approx_percentile", "approx_top"}, function); {
	case numeric && !source.isNumber(), function == "stddev" && source.kind == "float", function == "approx_top" && source.kind == "int":
		return nil
	case function == "stddev", function == "avg":
		return []Measure{m, {Function: "sum", Column: source.name}, {Function: "count", Column: source.name}}
	case function == "approx_top":
		m.key = key.name
	}
	return []Measure{m}
}

// String returns the measure's SQL in a query.
func (m Measure) String() string {
	if parameter, ok := QueryParameters[m.Function]; ok {
		return m.formatCall(fmt.Sprint(", ", parameter))
	}
	return m.formatCall("")
}

func (m Measure) formatCall(parameters string) string {
	switch {
	case m.Function == "distinct":
		return "count(distinct " + m.Column + ")"
	case m.Function == "intersect_count":
		return fmt.Sprintf("intersect_count(%s, %s, array[%s, %s])", m.Column, m.key, m.intersectValues[0].formatSQL(), m.intersectValues[1].formatSQL())
	case m.key != "":
		return m.Function + "(" + m.key + ", " + m.Column + parameters + ")"
	}
	return m.Function + "(" + m.Column + parameters + ")"
}

// aggregateEvents computes the measure. Cardinalities are low enough that approx_count_distinct and approx_top are
// exact.
func (m Measure) aggregateEvents(events []Event) *Value {
	var values []*Value
	for _, event := range events {
		if v := event[m.Column]; v != nil {
			values = append(values, v)
		}
	}
	slices.SortFunc(values, (*Value).compareTo)
	switch {
	case m.Column == "*":
		return newCount(len(events))
	case m.Function == "intersect_count":
		return m.countIntersection(events)
	case m.Function == "count":
		return newCount(len(values))
	case strings.HasSuffix(m.Function, "distinct"):
		return newCount(len(slices.CompactFunc(values, func(a, b *Value) bool { return a.Text == b.Text })))
	case len(values) == 0:
		return nil
	case m.Function == "approx_top":
		return m.computeTopKeys(events)
	}
	return sortedAggregators[m.Function](values)
}

var sortedAggregators = map[string]func([]*Value) *Value{
	"min":       func(values []*Value) *Value { return values[0] },
	"any_value": func(values []*Value) *Value { return values[0] },
	"max":       func(values []*Value) *Value { return values[len(values)-1] },
	"sum":       computeSum,
	"avg":       computeAverage,
	"stddev":    computeStddev,
	"approx_percentile": func(values []*Value) *Value { // the nearest power of 1.02
		x, _ := values[int(math.Ceil(QueryParameters["approx_percentile"]*float64(len(values))))-1].number.Float64()
		return newFloat(math.Copysign(math.Pow(1.02, math.Round(math.Log(math.Abs(x))/math.Log(1.02))), x))
	},
	"array_agg": func(values []*Value) *Value {
		var items []string
		for _, v := range values {
			items = append(items, v.formatJSON())
		}
		return newArray(items)
	},
}

func newCount(n int) *Value { return &Value{Text: strconv.Itoa(n)} }

func newFloat(x float64) *Value { return &Value{Text: strconv.FormatFloat(x, 'f', -1, 64)} }

func newArray(items []string) *Value { return &Value{Text: "[" + strings.Join(items, ",") + "]"} }

func (v *Value) formatJSON() string {
	if !v.isQuoted() {
		return v.Text
	}
	quoted, _ := json.Marshal(v.Text) // any string marshals
	return string(quoted)
}

func computeSum(values []*Value) *Value {
	total := new(big.Rat)
	for _, v := range values {
		total.Add(total, v.number)
	}
	return newNumber(values[0].kind, total)
}

func computeAverage(values []*Value) *Value {
	mean := new(big.Rat).Quo(computeSum(values).number, big.NewRat(int64(len(values)), 1))
	if values[0].kind == "float" {
		return newNumber("float", mean)
	}
	return &Value{Text: mean.FloatString(16)}
}

func (m Measure) countIntersection(events []Event) *Value {
	seen := [2]map[string]bool{{}, {}}
	for _, event := range events {
		for i, value := range m.intersectValues {
			if event[m.Column] != nil && event[m.key] != nil && event[m.key].Text == value.Text {
				seen[i][event[m.Column].Text] = true
			}
		}
	}
	maps.DeleteFunc(seen[0], func(text string, _ bool) bool { return !seen[1][text] })
	return newCount(len(seen[0]))
}

func computeStddev(values []*Value) *Value {
	n := int64(len(values))
	if n < 2 {
		return nil
	}
	mean, squares := new(big.Rat).Quo(computeSum(values).number, big.NewRat(n, 1)), new(big.Rat)
	for _, v := range values {
		deviation := new(big.Rat).Sub(v.number, mean)
		squares.Add(squares, deviation.Mul(deviation, deviation))
	}
	variance, _ := squares.Quo(squares, big.NewRat(n-1, 1)).Float64()
	return newFloat(math.Sqrt(variance))
}

func (m Measure) computeTopKeys(events []Event) *Value {
	var keys []*Value
	weights := map[string][]*Value{}
	for _, event := range events {
		if key := event[m.key]; key != nil && event[m.Column] != nil {
			if weights[key.Text] = append(weights[key.Text], event[m.Column]); len(weights[key.Text]) == 1 {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	sums := map[*Value]*Value{}
	for _, key := range keys {
		sums[key] = computeSum(weights[key.Text])
	}
	slices.SortFunc(keys, (*Value).compareTo)
	slices.SortStableFunc(keys, func(a, b *Value) int { return sums[b].compareTo(sums[a]) })
	var items []string
	for _, key := range keys[:min(len(keys), int(QueryParameters["approx_top"]))] {
		items = append(items, fmt.Sprintf(`{"key":%s,"sum":%s,"error":0}`, key.formatJSON(), sums[key].Text))
	}
	return newArray(items)
}

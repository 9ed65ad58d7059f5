package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const funnelCube = `
name: t
columns: {country: string, step: int, user: int, v: int}
dimensions: [country, step]
measures: [count(distinct user), avg(v), stddev(v), approx_percentile(v), "approx_top(user, v, 2)", array_agg(v)]
`

func TestIntersectCountIsASetIntersection(t *testing.T) {
	f, random := newFixture(t, funnelCube), rand.New(rand.NewPCG(1, 0))
	seen := map[[3]int]bool{}
	for batch := range 4 {
		if batch == 2 {
			f.mergeAll()
		}
		var events []string
		for range 500 {
			e := [3]int{random.IntN(2), random.IntN(4), random.IntN(300)}
			seen[e], events = true, append(events, fmt.Sprintf(`{"country": %d, "step": %d, "user": %d}`, e[0], e[1], e[2]))
		}
		f.addEvents(events...)
	}
	expected := make([]int64, 2)
	for e := range seen {
		if e[1] == 0 && seen[[3]int{e[0], 1, e[2]}] && seen[[3]int{e[0], 3, e[2]}] {
			expected[e[0]]++
		}
	}
	result := f.runQuery(`select intersect_count(user, step, array[3, 0, '1', 3]), intersect_count(user, step, array[0, 9]),
		intersect_count(user, step, array[0, 1, 3]) filter (where country = '1') from t group by country order by country`)
	require.Equal(t, expected, result.Columns[0].Words)
	require.Equal(t, []int64{0, 0}, result.Columns[1].Words)
	require.Equal(t, []int64{0, expected[1]}, result.Columns[2].Words)
}

func TestOneMeasureSupportsSeveralAggregates(t *testing.T) {
	f := newFixture(t, funnelCube)
	f.addEvents(`{"user": 1, "v": 1}`, `{"user": 2, "v": 100}`)
	f.addEvents(`{"user": 1, "v": 1}`, `{"user": 3}`)
	result := f.runQuery(`select avg(v)::int, count(v), variance(v), var_pop(v), round(approx_percentile(v, 0.5)), round(approx_percentile(v, 1), -1),
		approx_top(user, v, 1), array_agg(v), array_agg(v) filter (where step = 1) is null from t`)
	var actual []string
	for _, column := range result.Columns {
		actual = append(actual, string(column.FormatValue(nil, 0, nil)))
	}
	require.Equal(t, []string{"34", "3", "3267", "2178", "1", "100", `[{"key":2,"sum":100,"error":0}]`, "[1,1,100]", "true"}, actual)
}

func TestFilteredRowsDoNotExceedLimits(t *testing.T) {
	f := newFixture(t, "name: t\ncolumns: {step: int, x: float, s: string}\ndimensions: [step]\nmeasures: [sum(x), array_agg(s)]")
	f.addEvents(slices.Repeat([]string{`{"step": 1, "x": 1e308, "s": "` + strings.Repeat(`\u0001`, 50_000) + `"}`}, 1000)...)
	f.addEvents(`{"step": 2, "x": 2, "s": "b"}`, `{"step": 3, "x": 3, "s": "c"}`)
	for _, test := range []struct {
		clauses  string
		expected []string
	}{
		{"", []string{"5", `["b","c"]`}},
		{"group by step order by step desc limit 2", []string{"3", "2", `["c"]`, `["b"]`}},
	} {
		result := f.runQuery("select sum(x) filter (where step > 1), array_agg(s) filter (where step > 1) from t " + test.clauses)
		var actual []string
		for _, column := range result.Columns {
			for row := range column.Len() {
				actual = append(actual, string(column.FormatValue(nil, row, nil)))
			}
		}
		require.Equal(t, test.expected, actual)
	}
	for item, expected := range map[string]string{"sum(x)": "out of range", "array_agg(s)": "exceeds the limit"} {
		_, err := f.ExecuteSQL(t.Context(), "select "+item+" filter (where step < 3) from t")
		require.ErrorContains(t, err, expected)
	}
}

func TestUnsupportedAggregatesReturnErrors(t *testing.T) {
	f := newFixture(t, funnelCube)
	f.addEvents(`{"user": 1, "v": 1}`)
	for item, expected := range map[string]string{
		"approx_top(user, v, 3)":                   "- approx_top(user, v, 3)",
		"approx_percentile(v)":                     "a fraction from 0 to 1",
		"approx_percentile(v, 99)":                 "a fraction from 0 to 1",
		"approx_percentile(step, 0.5)":             "- approx_percentile(step)",
		"array_agg(distinct v)":                    "distinct",
		"array_agg(v) = '[1]'":                     "comparing an array",
		"intersect_count(v, step, array[1])":       "- count(distinct v)",
		"intersect_count(user, v, array[1])":       "not a dimension",
		"intersect_count(user, step, 1)":           "a list of",
		"intersect_count(user, step, array[step])": "a list of",
	} {
		_, err := f.ExecuteSQL(t.Context(), "select "+item+" from t")
		require.ErrorContains(t, err, expected, item)
	}
}

package parser_test

import (
	"fmt"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
)

func TestParseAggregate(t *testing.T) {
	for sql, expected := range map[string]string{
		"count(*)":                        "count false [] []",
		"SUM(Price)":                      "sum false [price] []",
		`count(distinct "User Id")`:       `count true ["User Id"] []`,
		"approx_count_distinct(u, 12)":    "approx_count_distinct false [u] [12]",
		"approx_top(k, ((A))*( b+1 ), 3)": "approx_top false [k a * (b + 1)] [3]",
	} {
		actual, err := parser.ParseAggregate(sql)
		require.NoError(t, err, sql)
		arguments, err := expr.MapSlice(actual.Arguments, parser.FormatCanonicalSQL)
		require.NoError(t, err, sql)
		require.Equal(t, expected, fmt.Sprint(actual.Function, " ", actual.Distinct, arguments, actual.Parameters))
	}
	for sql, expected := range map[string]string{
		"":                            "one SQL expression",
		"price":                       "not an aggregate",
		"sum(":                        "syntax error",
		"sum(a), sum(b)":              "one SQL expression",
		"sum(a) as total":             "one SQL expression",
		"sum(a) from t":               "one SQL expression",
		"sum(a); select 1":            "one SQL statement",
		"sum(a) filter (where b > 0)": "FILTER",
		"sum(1)":                      "expression of columns",
		"sum(a, 0.5)":                 "integer constants",
		"sum(a)\x00 + 1":              "NUL",
	} {
		_, err := parser.ParseAggregate(sql)
		require.ErrorContains(t, err, expected, sql)
	}
}

func TestOversizedOrDeeplyNestedSQLIsRejected(t *testing.T) {
	for _, generateSQL := range []func(n int) string{
		func(n int) string { return "select 1" + strings.Repeat("+1", n) },
		func(n int) string { return "select 1" + strings.Repeat("::int", n) },
		func(n int) string { return "select " + strings.Repeat("not ", n) + "true" },
		func(n int) string { return "select " + strings.Repeat("f(1,", n) + "1" + strings.Repeat(")", n) },
		func(n int) string { return strings.Repeat("select (", n) + "1" + strings.Repeat(")", n) },
		func(n int) string { return "select 1,2" + strings.Repeat(" union select 1,2", n) },
		func(n int) string { return "select from t" + strings.Repeat(" join t on a and b", n) },
	} {
		// The binary search also parses the deepest accepted statement.
		firstRejectedDepth := sort.Search(5000, func(n int) bool {
			_, err := parser.ParseStatement(generateSQL(n))
			if err != nil {
				require.ErrorContains(t, err, "too deep", generateSQL(2))
			}
			return err != nil
		})
		require.InDelta(t, 350, firstRejectedDepth, 200, generateSQL(2))
	}
	_, err := parser.ParseStatement("select 1 in (0" + strings.Repeat(", -1", 5000) + ")")
	require.NoError(t, err)
	_, err = parser.ParseStatement(strings.Repeat(" ", parser.MaxLength+1))
	require.ErrorContains(t, err, "too long")
}

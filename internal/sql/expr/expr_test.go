package expr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"streamcube/cube/cubefile"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// bindInParisZone binds sql in the zone Europe/Paris, over columns named a, b, c and so on.
func bindInParisZone(t *testing.T, sql string, columns ...*vector.Vector) (*expr.Expr, error) {
	t.Helper()
	c, err := cubefile.Parse("t.yaml", []byte("{name: t, columns: {ts: timestamp}, time: {column: ts, zone: Europe/Paris}, dimensions: [day_start]}"))
	require.NoError(t, err)
	binder := c.NewBinder()
	binder.ResolveColumn = func(name []string) (*expr.Expr, error) {
		slot := int(name[0][0] - 'a')
		return expr.NewColumn(slot, name[0], columns[slot].Type), nil
	}
	node, err := parser.ParseExpression(sql)
	require.NoError(t, err, sql)
	return binder.BindValue(node)
}

func TestResultsMatchPostgreSQL(t *testing.T) {
	recorded, err := os.ReadFile("testdata/expressions.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(recorded)) {
		sql, expected, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  => ")
		actual := "ERROR"
		if e, err := bindInParisZone(t, "coalesce(("+sql+")::text, 'NULL')"); err == nil {
			if d, err := e.EvalRow(expr.Row{}); err == nil {
				actual = d.Text
			}
		}
		assert.Equal(t, trimTrailingZeros(expected), trimTrailingZeros(actual), sql)
	}
}

func trimTrailingZeros(text string) string {
	if _, isNumber := new(big.Rat).SetString(text); isNumber && strings.Contains(text, ".") && !strings.Contains(text, "e") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func TestDecimalArithmeticIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	a, b := &vector.Vector{Type: expr.NewDecimalType(2)}, &vector.Vector{Type: expr.NewDecimalType(5)}
	for range 3000 {
		a.AppendWord(int64(random.Uint64()) >> random.IntN(64))
		b.AppendWord(int64(random.Uint64())>>random.IntN(64) | 1)
	}
	for operator, model := range map[string]func(z, x, y *big.Rat) *big.Rat{
		"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo,
	} {
		e, err := bindInParisZone(t, "a "+operator+" b", a, b)
		require.NoError(t, err)
		actual := &vector.Vector{Type: e.Type}
		require.Empty(t, e.EvalRange(actual, []*vector.Vector{a, b}, 0, a.Len()))
		for i := range a.Len() {
			exact := model(new(big.Rat), big.NewRat(a.Words[i], 100), big.NewRat(b.Words[i], 100_000))
			expected, _ := new(big.Rat).SetString(exact.FloatString(int(e.Type.Scale)))
			require.Equal(t, expected.FloatString(int(e.Type.Scale)), string(actual.FormatValue(nil, i, nil)), "%d %s %d", a.Words[i], operator, b.Words[i])
		}
	}
}

func TestErrorsAffectOnlyRowsThatEvaluateThem(t *testing.T) {
	a := &vector.Vector{Type: expr.Int, Words: []int64{5, 0, 0, 2}, Nulls: []bool{false, false, true}}
	for sql, expected := range map[string]string{
		"10 / a": "[2   5] [{1 division by zero}]",
		"case when a <> 0 then 10 / a else -1 end": "[2 -1 -1 5] []",
		"case when a > 9 then 1 / 0 end":           "[   ] []",
		"a = 0 or 10 / a > 2":                      "[false true  true] []",
		"3 < a":                                    "[true false  false] []",
		"2 in (a, 7)":                              "[false false  true] []",
		"a * 30000000000000000000000000000000000000": "[ 0  60000000000000000000000000000000000000] " +
			"[{0 numeric value out of range: it has more than 38 digits}]",
	} {
		e, err := bindInParisZone(t, sql, a)
		require.NoError(t, err)
		result := &vector.Vector{Type: e.Type}
		failures := e.EvalRange(result, []*vector.Vector{a}, 0, a.Len())
		var actual []string
		for i := range result.Len() {
			actual = append(actual, string(result.FormatValue(nil, i, nil)))
		}
		require.Equal(t, expected, fmt.Sprint(actual, failures), sql)
	}
}

func TestUnsupportedFeatureErrorNamesFeature(t *testing.T) {
	for sql, expected := range map[string]string{
		`"is null"()`:                           "is null",
		"md5('a')":                              "md5",
		"'a' collate \"C\"":                     "COLLATE",
		"'2026-01-01'::timestamp(1)":            "length",
		"'{}'::jsonb":                           "jsonb",
		"'{}'::int[]":                           "array type",
		"(select 1)":                            "subquery",
		"'a' similar to 'a'":                    "SIMILAR TO",
		"1 between symmetric 2 and 0":           "between symmetric",
		"1 = any (1 + 1)":                       "ANY",
		"lower(distinct 'a')":                   "DISTINCT",
		"date '2026-01-01' at time zone 'UTC'":  "AT TIME ZONE",
		"to_char(date '2026-01-01', 'YYYY WW')": "WW",
		"interval '1 day'":                      "interval",
		"now()":                                 "only be used in a query",
		"current_user":                          "current_user",
	} {
		_, err := bindInParisZone(t, sql)
		require.ErrorContains(t, err, expected, sql)
	}
}

package expr_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// slotValues holds a value for each of the slots.
type slotValues []expr.Datum

func (v slotValues) NewWordReader(slot int) expr.FastPath[int64] {
	return func() (int64, bool) { return v[slot].Word, !v[slot].Null }
}

func (v slotValues) NewTextReader(slot int) expr.FastPath[string] {
	return func() (string, bool) { return v[slot].Text, !v[slot].Null }
}

func TestFastPathMatchesRowEvaluation(t *testing.T) {
	names := []string{"i", "j", "d", "f", "s"}
	types := []vector.Type{expr.Int, expr.Int, {Kind: vector.Decimal, Precision: 18, Scale: 2}, expr.Float, expr.Text}
	words := []int64{0, 1, -1, 7, -250, 1 << 31, 1 << 32, 1e16, -1e18 + 1, math.MaxInt64, math.MinInt64}
	v, random := make(slotValues, len(names)), rand.New(rand.NewPCG(1, 0))
	binder := &expr.Binder{Zone: time.UTC, ResolveColumn: func(name []string) (*expr.Expr, error) {
		slot := slices.Index(names, name[0])
		return expr.NewVariable(slot, name[0], types[slot], func() expr.Datum { return v[slot] }), nil
	}}
	for _, sql := range []string{
		"i + j", "i - j", "i * j", "i / j + 1", "-i * j", "d * i", "d + i", "i - d * d", "d / i", "d + 0.0000000000000000001",
		"(d * i)::numeric(18,2)", "i::numeric(5,3)", "d::numeric(18,1)", "d::int", "(i::numeric * j)::int", "i > 0 or i + 99999999999999999999 > j",
		"f * f", "f / i", "f - d", "f + 1e308::float", "i < j", "d >= i", "f <> d", "i is distinct from j", "s = 'a'", "upper(s) > s",
		"i <> 0 and j / i > 0", "j / i > 0 or s < 'b'", "not (i = j or null)", "i * interval '1 day' < interval '2 days'", "i between -1 and j",
	} {
		node, err := parser.ParseExpression(sql)
		require.NoError(t, err)
		e, err := binder.BindValue(node)
		require.NoError(t, err, sql)
		fastPath, fastPathCount := expr.CompileFastPath(e, v), 0
		for range 3000 {
			word := func() int64 { return words[random.IntN(len(words))] }
			copy(v, slotValues{{Word: word()}, {Word: word()}, {Word: word() % 1e18}, expr.NewFloatDatum(float64(word()) * 1e140), {Text: "abA"[random.IntN(4):]}})
			if slot := random.IntN(3 * len(v)); slot < len(v) {
				v[slot] = expr.Null
			}
			if actual, ok := fastPath(); ok {
				expected, err := e.EvalRow(expr.Row{})
				require.NoError(t, err, "%s of %v", sql, v)
				require.Equal(t, expected, expr.Datum{Word: actual}, "%s of %v", sql, v)
				fastPathCount++
			}
		}
		require.Positive(t, fastPathCount, sql)
	}
}

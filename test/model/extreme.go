package model

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// One value in extremeInterval is at a limit of its type.
const extremeInterval = 40

var (
	minTimestamp = time.Date(1, time.January, 1, 0, 0, 0, 0, time.UTC)
	maxTimestamp = time.Date(9999, time.December, 31, 23, 59, 59, 999_999_000, time.UTC)
)

// EnableExtremes makes subsequent events include the limits of each type, also in event times.
func (c *Cube) EnableExtremes() { c.hasExtremes = true }

func (c *Cube) shouldDrawExtreme() bool { return c.hasExtremes && c.random.IntN(extremeInterval) == 0 }

// drawExtreme returns nil for a type whose regular values already include its limits, and for a float that is
// summed, since that sum would depend on the order.
func (c *Cube) drawExtreme(source column) *Value {
	isInFormula := slices.ContainsFunc(c.formulas, func(f formula) bool { return strings.Contains(f.sql, source.name) })
	isSummed := slices.ContainsFunc(c.Measures, func(m Measure) bool {
		return m.Column == source.name && slices.Contains([]string{"sum", "approx_percentile", "approx_top"}, m.Function)
	})
	switch {
	case source.kind == "string" && !isInFormula:
		return &Value{Text: pickRandom(c.random, []string{"\x01", "\U0010FFFF", strings.Repeat("z", 64<<10)}), kind: source.kind}
	case source.kind == "float" && !isInFormula && !isSummed:
		x := pickRandom(c.random, []float64{math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64})
		return &Value{strconv.FormatFloat(x, 'g', -1, 64), new(big.Rat).SetFloat64(x), source.kind}
	case source.kind == "date":
		return newInstant(source.kind, time.DateOnly, pickRandom(c.random, []time.Time{minTimestamp, maxTimestamp.Truncate(24 * time.Hour)}))
	case source.kind == "timestamp":
		return newTimestamp(c.drawExtremeTime())
	case strings.HasPrefix(source.kind, "decimal"):
		return newNumber(source.kind, big.NewRat(pickRandom(c.random, []int64{999_999_999_999, -999_999_999_999}), 100))
	}
	return nil
}

// drawExtremeTime returns the first or last instant that is in the years 1 to 9999, both in UTC and in the cube's zone.
func (c *Cube) drawExtremeTime() time.Time {
	limit := pickRandom(c.random, []time.Time{minTimestamp, maxTimestamp})
	if _, offset := limit.In(c.zone).Zone(); limit.Equal(maxTimestamp) {
		limit = limit.Add(-time.Duration(offset) * time.Second) // no zone of the model is west of Greenwich
	}
	return limit.In(c.zone)
}

// newTimestamp formats t in UTC if its offset has seconds, as local mean time does.
func newTimestamp(t time.Time) *Value {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC()
	}
	return newInstant("timestamp", time.RFC3339Nano, t)
}

package query_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFutureEventInOldSegmentOnlyFailsRangesThatContainIt(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [year_start, month_start, day_start]")
	f.addEvents(formatEvent("2020-03-01", "x", 1), formatEvent("2999-01-01", "x", 2))
	f.defineCube(daysCube + "dimensions: [a, year_start, month_start, day_start, hour_start]\nmeasures: [sum(n)]")
	f.addEvents(formatEvent("2020-03-02", "y", 4), formatEvent("2020-03-03", "y", 8))

	const suggested = "ts >= '2020-03-02T00:00:00Z' and ts < '2999-01-01T00:00:00Z'"
	for _, condition := range []string{"true", "ts >= '2020-03-02'", "ts >= '2020-03-01 23:00' and ts < '2020-03-04'", "hour_start <= '2999-01-01' and ts >= '2020-03-02'"} {
		require.ErrorContains(t, f.requireQueryError("select a, sum(n) from t where "+condition+" group by a"), "filter by "+suggested, condition)
	}
	for condition, expected := range map[string]string{
		suggested: "y|12", // its bounds are on different grains
		"ts >= '2020-03-02' and ts < '2020-03-02 23:00'":           "y|4",
		"hour_start >= '2020-03-02' and hour_start < '2999-01-01'": "y|12",
		"ts >= '2020-03-02' and ts < '2021-01-01' and a = 'y'":     "y|12",
		"day_start = '2020-03-03' or year_start = '2021-01-01'":    "y|8",
	} {
		require.Equal(t, expected, f.queryText("select a, sum(n) from t where "+condition+" group by a"), condition)
	}
}

func TestUpperBoundOnAddedCoarserGrainCoversItsWholeBucket(t *testing.T) {
	f := newFixture(t, daysCube+"dimensions: [day_start]")
	f.addEvents(formatEvent("2020-05-20", "x", 1))
	f.defineCube(daysCube + "dimensions: [month_start, day_start]")
	f.addEvents(formatEvent("2020-03-20", "y", 2))
	require.Equal(t, "1", f.queryText("select count(*) from t where month_start <= '2020-03-01'"))
	require.Equal(t, "1", f.queryText("select count(*) from t where month_start < '2020-05-01'"))
}

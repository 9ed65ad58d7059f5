package query_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUnalignedTimeRangeErrorSuggestsBound(t *testing.T) {
	const count = "select count(*) from t where "
	f := newSalesFixture(t)
	for condition, expected := range map[string]string{
		"ts >= '2024-10-27T00:10:11.5Z'":                 "ts >= '2024-10-27T02:00:00+02:00'",
		"ts <= '2024-10-27T00:10:11.5Z'":                 "ts < '2024-10-27T02:00:00+01:00'",
		"ts > '2024-10-27'":                              "ts >= '2024-10-27T00:00:00+02:00'",
		"'2024-10-27 09:30' > ts":                        "ts < '2024-10-27T10:00:00+01:00'",
		"ts between '2024-10-27' and '2024-10-28'":       "ts < '2024-10-28T00:00:00+01:00'",
		"ts between '2024-10-27' and '2024-10-27 23:59'": "ts < '2024-10-28T00:00:00+01:00'",
	} {
		message := f.requireQueryError(count + condition).Error()
		require.Equal(t, expected, regexp.MustCompile(`write (ts .*?'),`).FindStringSubmatch(message)[1], condition)
		require.Contains(t, message, "$__timeFilter(hour_start)")
		require.NotEqual(t, "0", f.queryText(count+expected))
	}
}

func TestAddedFinerGrainAppliesToNewerSegments(t *testing.T) {
	const count = "select count(*) from t where "
	f := newFixture(t, "{name: t, columns: {ts: timestamp}, time: {column: ts}, dimensions: [day_start]}")
	f.addEvents(`{"ts": "2026-03-01 10:00"}`, `{"ts": "2026-03-02 10:00"}`)
	f.defineCube("{name: t, columns: {ts: timestamp}, time: {column: ts}, dimensions: [day_start, hour_start]}")
	f.addEvents(`{"ts": "2026-03-02 11:00"}`, `{"ts": "2026-03-03 04:00"}`, `{"ts": "2026-03-03 05:30"}`, `{"ts": "2026-03-04 01:00"}`)
	for filter, expected := range map[string]string{
		"ts >= '2026-03-03 05:00'":                                     "2",
		"hour_start between '2026-03-03 03:59' and '2026-03-03 05:01'": "2",
		"hour_start = '2026-03-03 04:00' or ts < '2026-03-02'":         "",
		"hour_start = '2026-03-03 04:00'":                              "1",
		"ts >= '2026-03-03' and not hour_start > '2026-03-03 04:00'":   "1",
		"ts >= '2026-03-02 11:00'":                                     "",
	} {
		if expected == "" {
			require.ErrorContains(t, f.requireQueryError(count+filter), "filter by ts >= '2026-03-03T00:00:00Z'")
		} else {
			require.Equal(t, expected, f.queryText(count+filter), filter)
		}
	}
}

package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
)

// commitCounts commits a batch of kept events, some without a value for column d, and rejects. It returns the problems.
func (f *fixture) commitCounts(present, missing, rejected int64) string {
	e := f.newBatchEdit(f.writeSegment(present+missing, 0, 0))
	e.Counters.Add(Counters{Read: rejected, Rejected: rejected})
	e.Columns = ColumnCounts{"d": {Present: present, Missing: missing}}
	f.commitEdit(e)
	return strings.Join(f.getStatus().Problems, "\n")
}

func TestRecentRejectRateIsAProblem(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.commitCounts(1_000_000, 0, 1000))
	require.Contains(t, f.commitCounts(1, 0, 999), "999 of the last 1000 records were rejected")
	require.Empty(t, f.commitCounts(100_000, 0, 0))
}

func TestColumnWithoutValuesIsAProblem(t *testing.T) {
	f := newFixture(t)
	require.Contains(t, f.commitCounts(0, 1, 0), "no event has had a value for column d")
	require.Equal(t, []string{"d"}, f.getStatus().UnseenColumns)
	require.Empty(t, f.commitCounts(1000, 0, 0))
	require.Empty(t, f.commitCounts(0, 5, 0))
	for range 3 * recentSampleCount { // it does not become the baseline
		require.Contains(t, f.commitCounts(0, 10_000, 0), "column d, which used to have values")
	}
	require.EqualValues(t, 150_006, f.getStatus().MissingValues["d"])

	f.defineCube(strings.Replace(basicCubeFile, "d: string", "d: {type: string, optional: true}", 1))
	require.True(t, f.getStatus().Healthy)
	f.defineCube(strings.Replace(basicCubeFile, "d: string", "d: {type: string, path: renamed}", 1))
	require.True(t, f.getStatus().Healthy)
}

func TestSparseColumnIsNoProblem(t *testing.T) {
	f := newFixture(t)
	for _, present := range []int64{600, 100, 2, 700, 30} {
		require.Empty(t, f.commitCounts(present, 1000-present, 0))
	}
}

func TestInnerJoinThatStopsMatchingIsAProblem(t *testing.T) {
	var q qualityStats
	definition := Definition{Cube: &cube.Cube{Lookups: []cube.Lookup{{Inner: true}}}}
	q.addEdit(Edit{Definition: definition, Counters: Counters{Read: 100, Kept: 95, Filtered: 5, Unmatched: 5}})
	require.Empty(t, q.findJoinProblem())
	q.addEdit(Edit{Definition: definition, Counters: Counters{Read: 50, Filtered: 50, Unmatched: 50}})
	require.Contains(t, q.findJoinProblem(), "no row for 50 of the last 50 events")
}

package merge

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/vector"
)

func TestPlanMerges(t *testing.T) {
	const maxMergeBytes = 1 << 30
	today := newYear + 40*vector.Day // February 10th
	now := today + 12*vector.Hour
	// newDaySegment returns a segment that covers one day.
	newDaySegment := func(daysAgo, eventCount, hoursAgo int64) candidate {
		start := today - daysAgo*vector.Day
		return candidate{timeRange: window{start, start + vector.Day}, eventCount: eventCount, memoryBytes: eventCount, committedAt: now - hoursAgo*vector.Hour}
	}
	repeatSegment := func(n int, s candidate, more ...candidate) []candidate {
		return append(slices.Repeat([]candidate{s}, n), more...)
	}
	withLocalIDs, multiWindow := newDaySegment(3, maxMergeBytes, 1), newDaySegment(80, 5, 25)
	withLocalIDs.hasLocalIDs, multiWindow.timeRange.end = true, now+1000*vector.Day

	for name, c := range map[string]struct {
		segments []candidate
		expected []int // the sizes of the merges, which take the first segments
	}{
		"a tier that is not full waits":        {repeatSegment(15, newDaySegment(0, 100, 0), newDaySegment(0, 1600, 1)), nil},
		"a full tier merges without the next":  {repeatSegment(16, newDaySegment(0, 100, 0), newDaySegment(0, 1600, 1)), []int{16}},
		"days of this month stay apart":        {repeatSegment(8, newDaySegment(0, 100, 0), repeatSegment(8, newDaySegment(1, 100, 0))...), nil},
		"a day that has closed becomes one":    {repeatSegment(2, newDaySegment(1, 5, 13), newDaySegment(1, 9000, 15)), []int{3}},
		"a closed day that is not idle waits":  {repeatSegment(3, newDaySegment(1, 100, 0)), nil},
		"days of a closed month become one":    {repeatSegment(1, newDaySegment(20, 100, 400), newDaySegment(21, 100, 400)), []int{2}},
		"late events below the gain wait":      {repeatSegment(2, newDaySegment(5, 100, 1), newDaySegment(5, 1000, 50)), nil},
		"late events above the gain merge":     {repeatSegment(3, newDaySegment(5, 100, 1), newDaySegment(5, 1000, 50)), []int{4}},
		"the size limit merges a tier early":   {repeatSegment(4, newDaySegment(0, maxMergeBytes/3, 0)), []int{3}},
		"full segments are not merged":         {repeatSegment(40, newDaySegment(5, maxMergeBytes/2+1, 200)), nil},
		"a large segment gets global IDs":      {repeatSegment(1, withLocalIDs), []int{1}},
		"an outlier retains no expired events": {repeatSegment(1, multiWindow), []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSimulation(t, now, maxMergeBytes).policy
			p.cutoff = today - 70*vector.Day
			for i := range c.segments {
				c.segments[i].id = catalog.ID(i)
			}
			var sizes []int
			for _, ids := range p.planMerges(c.segments) {
				sizes = append(sizes, len(ids))
				require.EqualValues(t, len(ids)-1, slices.Max(ids))
			}
			require.Equal(t, c.expected, sizes)
		})
	}
}

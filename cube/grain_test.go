package cube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/vector"
)

func TestGrainStarts(t *testing.T) {
	for _, c := range []struct {
		zone              string
		grain             Grain
		instant, expected string
	}{
		{"Europe/Paris", Hour, "2024-10-27T02:30:00+02:00", "2024-10-27T02:00:00+02:00"},
		{"Europe/Paris", Hour, "2024-10-27T02:30:00+01:00", "2024-10-27T02:00:00+01:00"},
		{"Europe/Paris", Quarter, "2024-12-31T12:00:00+01:00", "2024-10-01T00:00:00+02:00"},
		{"America/Sao_Paulo", Day, "2018-11-04T12:00:00-02:00", "2018-11-04T01:00:00-02:00"}, // midnight was skipped
		{"America/Havana", Day, "2024-11-03T12:00:00-05:00", "2024-11-03T00:00:00-04:00"},    // midnight was repeated
		{"Australia/Adelaide", Hour, "2050-01-01T10:45:00+10:30", "2050-01-01T10:00:00+10:30"},
		{"UTC", Week, "1969-12-28T23:59:59Z", "1969-12-22T00:00:00Z"},
	} {
		zone, err := time.LoadLocation(c.zone)
		require.NoError(t, err)
		instant, err := time.Parse(time.RFC3339, c.instant)
		require.NoError(t, err)
		require.Equal(t, c.expected, time.UnixMicro(c.grain.GetBucketStart(instant.UnixMicro(), zone)).In(zone).Format(time.RFC3339))
	}
}

func TestBucketsPartitionTimeAndNest(t *testing.T) {
	// In 2011 these zones skipped a day, shifted by 30 minutes, or moved back across midnight.
	from, to := time.Date(2010, 10, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(2012, 1, 5, 0, 0, 0, 0, time.UTC).UnixMicro()
	for _, name := range []string{"Pacific/Apia", "Australia/Lord_Howe", "America/St_Johns", "America/Sao_Paulo", "Asia/Kathmandu"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for g := Hour; g <= Year; g++ {
			for start := g.GetBucketStart(from, zone); start < to; {
				next := g.GetNextBucketStart(start, zone)
				require.Greater(t, next, start)
				for _, inside := range []int64{start, (start + next) / 2, next - 1} {
					require.Equal(t, start, g.GetBucketStart(inside, zone), "%s %s", name, g)
					require.Equal(t, g.truncateWallClock(start+vector.GetZoneOffset(start, zone)), g.truncateWallClock(inside+vector.GetZoneOffset(inside, zone)))
				}
				for finer := Minute; finer < g; finer++ {
					require.True(t, !finer.NestsIn(g) || finer.GetBucketStart(start, zone) == start, "%s %s %s", name, finer, g)
				}
				start = next
			}
		}
	}
}

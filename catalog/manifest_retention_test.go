package catalog

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/test/servers"
)

const day = 24 * time.Hour

// clockFixture is a fixture with a manual clock, which starts at noon.
type clockFixture struct {
	*fixture
	micros *atomic.Int64
}

func newClockFixture(t *testing.T) clockFixture {
	micros := new(atomic.Int64)
	micros.Store(time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC).UnixMicro())
	getTime := func() time.Time { return time.UnixMicro(micros.Load()) }
	return clockFixture{newFixtureWithOptions(t, Options{DatabaseURL: servers.NewDatabaseURL(t), Clock: getTime}), micros}
}

func (f clockFixture) advanceClock(d time.Duration) { f.micros.Add(d.Microseconds()) }

// applyRetentionAfter moves the clock, applies the retention, and returns the number of events in the segments.
func (f clockFixture) applyRetentionAfter(d time.Duration) int64 {
	f.advanceClock(d)
	require.NoError(f, f.Manifest.ApplyRetention(f.Context(), "t"))
	return f.getStatus().EventCount
}

func (f clockFixture) getDayStart(daysAgo int) int64 {
	return f.getTime().Truncate(day).AddDate(0, 0, -daysAgo).UnixMicro()
}

func TestRetentionCutoffAlignsToCommonGrain(t *testing.T) {
	f := newClockFixture(t)
	s := f.commitEdit(f.newBatchEdit(f.writeSegment(1, 9, 6), f.writeSegment(2, 6, 5), f.writeSegment(4, 5, 0)))
	f.drainOutbox()
	require.Equal(t, NoCutoff, f.getSnapshot().QueryCutoff)

	f.defineCube(strings.Replace(basicCubeFile, "day_start, d", "day_start, d, hour_start", 1) + "retention: 5d")
	require.Equal(t, f.getDayStart(5), f.getSnapshot().Cutoff)
	require.Equal(t, ListSegmentIDs(s[1:]), ListSegmentIDs(f.getSnapshot().Segments))
	events := f.drainOutbox()
	require.Equal(t, []any{"dropped", "retention"}, []any{events[0].Kind, events[0].Cause})

	require.NoError(t, f.commitMerge(f.getSnapshot().Segments, f.writeSegment(5, 5, 0)))
	require.EqualValues(t, 2, f.getStatus().Dropped)
}

func TestLongerRetentionAcceptsOldEventsAndRestoresNone(t *testing.T) {
	f := newClockFixture(t)
	f.commitEdit(f.newBatchEdit(f.writeSegment(2, 9, 0)))
	beforeDeletion := f.getSnapshot().Segments
	f.defineCube(basicCubeFile + "retention: 5d")
	f.defineCube(basicCubeFile + "retention: 50d")
	f.commitEdit(f.newBatchEdit(f.writeSegment(1, 20, 20)))

	segments := f.getSnapshot().Segments
	require.Equal(t, []int64{f.getDayStart(5), f.getDayStart(50)}, []int64{segments[0].Cutoff, segments[1].Cutoff})
	require.ErrorIs(t, f.commitMerge(beforeDeletion, f.writeSegment(2, 9, 0)), ErrStale)
}

func TestClockJumpDeletesNothing(t *testing.T) {
	f := newClockFixture(t)
	f.defineCube(basicCubeFile + "retention: 5d")
	f.commitSegments(3)
	for range 2 {
		require.EqualValues(t, 3, f.applyRetentionAfter(365*day))
		require.EqualValues(t, 3, f.applyRetentionAfter(3*time.Second))
		require.Equal(t, f.getDayStart(5), f.getSnapshot().QueryCutoff)
		require.Contains(t, f.getStatus().Problems[0], "Queries omit 3 events")
		state, err := f.Definitions.GetIngestState(t.Context(), f.definition)
		require.NoError(t, err)
		require.Equal(t, f.getDayStart(370), state.Cutoff)

		require.EqualValues(t, 3, f.applyRetentionAfter(-365*day))
		require.Equal(t, f.getDayStart(5), f.getSnapshot().QueryCutoff)
		require.True(t, f.getStatus().Healthy)
	}
	require.EqualValues(t, 3, f.applyRetentionAfter(-20*365*day))
	require.Equal(t, f.getDayStart(5), f.getSnapshot().Cutoff, "the cutoff never exceeds now minus the retention")
	require.EqualValues(t, 3, f.applyRetentionAfter(20*365*day))
}

func TestClockJumpIsTrustedOnceItPersists(t *testing.T) {
	t.Run("with a daemon", func(t *testing.T) {
		f := newClockFixture(t)
		f.defineCube(basicCubeFile + "retention: 5d")
		f.commitSegments(3)
		require.EqualValues(t, 3, f.applyRetentionAfter(30*day))
		for range ClockJumpDelay / maxClockStep {
			require.EqualValues(t, 3, f.applyRetentionAfter(maxClockStep))
		}
		require.Zero(t, f.applyRetentionAfter(time.Minute))
		require.Equal(t, f.getDayStart(5), f.getSnapshot().Cutoff)
	})
	t.Run("with occasional commands", func(t *testing.T) {
		f := newClockFixture(t)
		f.defineCube(basicCubeFile + "retention: 5d")
		f.commitSegments(3)
		require.EqualValues(t, 3, f.applyRetentionAfter(30*day))
		f.commitSegments(4)
		require.EqualValues(t, 4, f.applyRetentionAfter(365*day), "only the first jump has persisted")
	})
}

func TestLoadRecordExpiresWithItsLastEvent(t *testing.T) {
	f := newClockFixture(t)
	load := f.newBatchEdit(f.writeSegment(1, 9, 9), f.writeSegment(1, 1, 1))
	load.Files = []LoadedFile{{Name: "old", Hash: "1"}, {Name: "new", Hash: "2"}, {Name: "filtered", Hash: "3"}}
	load.LatestEvents = map[string]int64{"old": f.getDayStart(9), "new": f.getDayStart(1)}
	f.commitEdit(load)
	requireLoaded := func(expected []LoadedFile) {
		loaded, err := f.Checkpoints.ListLoadedFiles(t.Context(), "t")
		require.NoError(t, err)
		require.Equal(t, expected, loaded)
	}
	requireLoaded(load.Files[:2])
	f.defineCube(basicCubeFile + "retention: 5d")
	requireLoaded(load.Files[1:2])
}

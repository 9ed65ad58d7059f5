package catalog

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// sweepAfter sleeps for d, sweeps, and returns the number of remaining files.
func (f *fixture) sweepAfter(d time.Duration) int {
	time.Sleep(d)
	_, err := f.Files.SweepGarbage(f.Context())
	require.NoError(f, err)
	return f.countStoredFiles()
}

func TestRetiredFilesAreKeptDuringGracePeriodAndPins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		merged := f.writeSegment(3, 0, 0)
		require.NoError(t, f.commitMerge(f.commitSegments(1, 2), merged))
		require.Equal(t, 3, f.sweepAfter(GracePeriod-time.Second))
		require.Equal(t, 1, f.sweepAfter(2*time.Second))

		require.NoError(t, f.Leases.RunPinned(t.Context(), func() error {
			require.NoError(t, f.Definitions.DropCube(t.Context(), "t"))
			require.Equal(t, 1, f.sweepAfter(2*fileLeaseTimeout))
			return nil
		}))
		require.Equal(t, 0, f.sweepAfter(0))
	})
}

func TestOnlyLeaseExpiredFilesAreAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		slow, frozen := f.writeSegment(1, 0, 0), f.writeSegment(2, 0, 0)
		f.heartbeat.removeLeases(frozen.ID)
		require.Equal(t, 1, f.sweepAfter(2*fileLeaseTimeout))
		require.ErrorIs(t, f.Commit(t.Context(), f.newBatchEdit(frozen)), ErrStale)
		f.commitEdit(f.newBatchEdit(slow))
		require.Equal(t, 1, f.sweepAfter(time.Hour))
	})
}

func TestSweepDeletesFilesWithReadOnlyDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixtureWithOptions(t, Options{})
		require.NoError(t, f.commitMerge(f.commitSegments(1, 2), f.writeSegment(3, 0, 0)))
		time.Sleep(2 * GracePeriod)
		f.db.SetMaxOpenConns(1)
		_, err := f.db.ExecContext(t.Context(), `PRAGMA query_only = ON`)
		require.NoError(t, err)
		_, err = f.Files.SweepGarbage(t.Context())
		require.ErrorContains(t, err, "readonly")
		require.Equal(t, 1, f.countStoredFiles())
	})
}

func TestFileStates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		old, dead := f.commitSegments(1), f.writeSegment(1, 0, 0)
		require.NoError(t, f.commitMerge(old, f.writeSegment(1, 0, 0)))
		f.heartbeat.removeLeases(dead.ID)
		time.Sleep(2 * fileLeaseTimeout)
		recent := f.commitSegments(1)
		require.NoError(t, f.commitMerge(recent, f.writeSegment(1, 0, 0)))
		building := f.writeSegment(1, 0, 0)

		states, err := f.Files.ListStates(t.Context())
		require.NoError(t, err)
		require.Equal(t, []FileState{{IsRetired: true, IsDeletable: true}, {IsDeletable: true}, {IsRetired: true}, {}},
			[]FileState{states[old[0].File], states[dead.File], states[recent[0].File], states[building.File]})
		require.Equal(t, 4, f.sweepAfter(0))
	})
}

func TestOldJobsAndUnsentEventsAreDeleted(t *testing.T) {
	f := newClockFixture(t)
	f.commitSegments(1)
	job := f.claimJob(f.requestMerge(MergeRequest{All: true}))
	require.NoError(t, f.Jobs.FinishJob(t.Context(), job))
	sweep := func() int64 {
		expiredEventCount, err := f.Files.SweepGarbage(t.Context())
		require.NoError(t, err)
		return expiredEventCount
	}

	f.advanceClock(365 * day)
	require.Zero(t, sweep(), "a jump deletes no event")
	f.advanceClock(-365*day + EventRetention - time.Hour)
	require.NoError(t, f.Manifest.ConfirmClock(t.Context()))
	require.Zero(t, sweep())
	f.commitSegments(1)
	f.advanceClock(2 * time.Hour)
	require.NoError(t, f.Manifest.ConfirmClock(t.Context()))
	require.EqualValues(t, 1, sweep())
	require.EqualValues(t, 2, f.drainOutbox()[0].Sequence)
	require.EqualValues(t, 1, f.getStatus().ExpiredEventCount)
	_, err := f.Jobs.GetJob(t.Context(), job.ID)
	require.ErrorIs(t, err, ErrNotFound)
}

func TestUnmountedStoreIsNotWritten(t *testing.T) {
	f := newFixtureWithOptions(t, Options{})
	f.commitSegments(1)
	require.NoError(t, os.Rename(filepath.Join(f.dir, StoreName), filepath.Join(f.dir, "unmounted")))
	_, err := f.Files.WriteSegment(t.Context(), f.definition, nil)
	require.ErrorContains(t, err, "make sure that it is mounted")
}

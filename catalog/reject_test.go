package catalog

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/segment/reject"
)

// newRejectEdit returns an edit that has read nothing but these rejects.
func (f *fixture) newRejectEdit(rejects ...reject.Reject) Edit {
	file, err := f.Files.WriteRejects(f.Context(), "t", rejects, nil)
	require.NoError(f, err)
	return Edit{Definition: f.definition, Rejects: []RejectFile{file}, Counters: Counters{Read: file.Count, Rejected: file.Count}}
}

func (f *fixture) listRejects() (files []RejectFile, rejects []reject.Reject) {
	files, err := f.Rejects.ListFiles(f.Context(), "t")
	require.NoError(f, err)
	for _, file := range files {
		read, err := f.Files.ReadRejects(f.Context(), file)
		require.NoError(f, err)
		rejects = append(rejects, read...)
	}
	return files, rejects
}

func TestRejectsAreKeptAndReplayedOnce(t *testing.T) {
	f := newFixture(t)
	rejects := []reject.Reject{
		{ID: 1, Origin: "events", Partition: 2, Offset: 7, Time: time.Unix(9, 0).UTC(), Cause: "not JSON", Value: []byte("\x00\xff12")},
		{ID: 2, Origin: "events", Partition: 3, Offset: 1, Cause: "too long", Value: make([]byte, reject.TargetFileSize+1)},
	}
	f.commitEdit(f.newRejectEdit(rejects...))
	require.False(t, f.getStatus().Healthy)
	files, stored := f.listRejects()
	require.Equal(t, rejects, stored)

	replay := func() error {
		e := f.newRejectEdit(rejects[0])
		e.Add, e.Replayed, e.Counters = []Segment{f.writeSegment(1, 0, 0)}, files, Counters{Read: 2, Kept: 1, Rejected: 1}
		return f.Commit(t.Context(), e)
	}
	require.NoError(t, replay())
	require.ErrorIs(t, replay(), ErrStale)
	require.Equal(t, Counters{Read: 2, Kept: 1, Rejected: 1}, f.getStatus().Counters)
	require.EqualValues(t, 1, f.getStatus().StoredRejectCount)
}

func TestRejectLimitFailsCommitsUntilPurge(t *testing.T) {
	f := newFixtureWithOptions(t, Options{RejectLimit: 80})
	bad := reject.Reject{Origin: "events", Cause: "not JSON"}
	f.commitEdit(f.newRejectEdit(bad))
	require.ErrorAs(t, f.Commit(t.Context(), f.newRejectEdit(bad)), new(*RejectLimitError))
	require.Equal(t, []int64{1, 1, 1}, []int64{f.getStatus().Rejected, f.getStatus().StoredRejectCount, int64(f.countStoredFiles())})

	count, err := f.Rejects.PurgeAll(t.Context(), "t")
	require.NoError(t, err)
	require.EqualValues(t, 1, count)
	require.True(t, f.getStatus().Healthy)
	f.commitEdit(f.newRejectEdit(bad))
	require.Equal(t, []int64{2, 1}, []int64{f.getStatus().Rejected, f.getStatus().StoredRejectCount})
}

func TestCompactionKeepsRejectsAndTheirIDs(t *testing.T) {
	f := newClockFixture(t)
	for offset := range int64(minCompactionFiles + 1) {
		if offset == minCompactionFiles {
			f.advanceClock(compactionPeriod)
		}
		f.commitEdit(f.newRejectEdit(reject.Reject{Origin: "events", Offset: offset, Value: []byte("abc")}))
	}
	_, expected := f.listRejects()
	require.NoError(t, f.Leases.RunPinned(t.Context(), func() error { return f.Rejects.CompactFiles(t.Context(), "t") }))
	files, _ := f.listRejects()
	require.Len(t, files, minCompactionFiles+1)

	require.NoError(t, f.Rejects.CompactFiles(t.Context(), "t"))
	files, compacted := f.listRejects()
	require.Len(t, files, 2)
	require.Equal(t, expected, compacted)
	for before, ids := range map[int64][]int64{math.MaxInt64: {33, 32}, 32: {31, 30}} {
		newest, err := f.Rejects.ListNewest(t.Context(), "t", before, 2, 1)
		require.NoError(t, err)
		require.Equal(t, ids, []int64{newest[0].ID, newest[1].ID})
		require.Equal(t, []any{[]byte("a"), int64(3)}, []any{newest[0].Value, newest[0].Bytes})
	}
}

func TestRejectsExpireWithTheCube(t *testing.T) {
	f := newClockFixture(t)
	f.defineCube(basicCubeFile + "retention: 5d")
	f.commitEdit(f.newRejectEdit(reject.Reject{Origin: "events"}))
	for _, expected := range []int64{1, 0} {
		f.advanceClock(3 * day)
		require.NoError(t, f.Manifest.ConfirmClock(t.Context()))
		f.applyRetentionAfter(0)
		require.Equal(t, expected, f.getStatus().StoredRejectCount)
	}
}

func TestReplayedRejectKeepsItsCreationTime(t *testing.T) {
	f := newClockFixture(t)
	f.defineCube(basicCubeFile + "retention: 5d")
	f.commitEdit(f.newRejectEdit(reject.Reject{Origin: "events"}))
	for _, expected := range []int64{1, 0} {
		files, rejects := f.listRejects()
		f.advanceClock(3 * day)
		require.NoError(t, f.Manifest.ConfirmClock(t.Context()))
		again, err := f.Files.WriteRejects(t.Context(), "t", rejects, &files[0])
		require.NoError(t, err)
		f.commitEdit(Edit{Definition: f.definition, Replayed: files, Rejects: []RejectFile{again}, Counters: Counters{Read: 1, Rejected: 1}})
		require.Equal(t, expected, f.getStatus().StoredRejectCount)
	}
}

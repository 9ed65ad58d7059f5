package catalog

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func (f *fixture) requestMerge(r MergeRequest) Job {
	job, err := f.Jobs.RequestMerge(f.Context(), "t", r)
	require.NoError(f, err)
	return job
}

func (f *fixture) claimJob(job Job) Job {
	job, claimed, err := f.Jobs.ClaimJob(f.Context(), job)
	require.NoError(f, err)
	require.True(f, claimed)
	return job
}

func (f *fixture) listDueJobs() []Job {
	jobs, err := f.Jobs.ListDue(f.Context())
	require.NoError(f, err)
	return jobs
}

func TestMergeRequestIsIdempotent(t *testing.T) {
	f := newFixture(t)
	s := f.commitSegments(1, 2)
	listed := MergeRequest{Segments: []ID{s[1].ID, s[0].ID, s[1].ID}}
	job := f.requestMerge(MergeRequest{All: true})
	require.Equal(t, job, f.requestMerge(listed))
	f.commitSegments(4)
	require.Equal(t, ListSegmentIDs(s), f.listDueJobs()[0].Segments)

	job = f.claimJob(job)
	require.NoError(t, f.commitMerge(s, f.writeSegment(3, 0, 0)))
	require.NoError(t, f.Jobs.FinishJob(t.Context(), job))
	require.Equal(t, Job{ID: job.ID, Cube: "t", State: JobDone, AttemptCount: 1}, f.requestMerge(listed))

	for expected, r := range map[error]MergeRequest{ErrNotFound: {Segments: []ID{s[0].ID}}, ErrBadRequest: {}} {
		_, err := f.Jobs.RequestMerge(t.Context(), "t", r)
		require.ErrorIs(t, err, expected)
	}
}

func TestOverlappingJobsAreSerialized(t *testing.T) {
	f := newFixture(t)
	s := f.commitSegments(1, 2, 4)
	require.NoError(t, f.Jobs.ScheduleMerges(t.Context(), "t", [][]ID{ListSegmentIDs(s[:2]), ListSegmentIDs(s[1:])}))
	require.Len(t, f.listDueJobs(), 1)
	automatic, all := f.claimJob(f.listDueJobs()[0]), f.requestMerge(MergeRequest{All: true})
	for _, job := range []Job{automatic, all} {
		_, claimed, err := f.openCatalog().Jobs.ClaimJob(t.Context(), job)
		require.NoError(t, err)
		require.False(t, claimed)
	}

	merged := f.writeSegment(3, 0, 0)
	require.NoError(t, f.commitMerge(s[:2], merged))
	require.NoError(t, f.Jobs.FinishJob(t.Context(), automatic))
	require.Equal(t, []ID{s[2].ID, merged.ID}, f.claimJob(all).Segments)
}

func TestJobIsReclaimedAfterLeaseExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.commitSegments(1, 2)
		expiredClaim := f.claimJob(f.requestMerge(MergeRequest{All: true}))
		time.Sleep(3 * jobLeaseTimeout)
		require.Empty(t, f.listDueJobs())

		f.heartbeat.removeLeases(expiredClaim.ID)
		time.Sleep(jobLeaseTimeout + time.Second)
		newClaim := f.claimJob(f.listDueJobs()[0])
		require.NoError(t, f.Jobs.FailJob(t.Context(), expiredClaim, errors.New("too late"), false))
		require.NoError(t, f.Jobs.ReleaseJob(t.Context(), newClaim))
		require.Len(t, f.listDueJobs(), 1)
	})
}

func TestAFailingJobBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.commitSegments(1, 2)
		f.drainOutbox()
		f.requestMerge(MergeRequest{All: true})
		for _, backoffSeconds := range []time.Duration{4, 16, 64, 256, 1024, 3600, 3600} {
			require.NoError(t, f.Jobs.FailJob(t.Context(), f.claimJob(f.listDueJobs()[0]), errors.New("disk full"), true))
			require.Equal(t, "disk full", f.drainOutbox()[0].Cause)
			require.False(t, f.getStatus().Healthy)
			time.Sleep(backoffSeconds*time.Second - 1e6)
			require.Empty(t, f.listDueJobs())
			time.Sleep(time.Millisecond)
		}
		require.NoError(t, f.Jobs.FinishJob(t.Context(), f.claimJob(f.listDueJobs()[0])))
		require.True(t, f.getStatus().Healthy)
	})
}

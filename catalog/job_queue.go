package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

// ErrBadRequest means that a MergeRequest sets both or neither of All and Segments.
var ErrBadRequest = errors.New("a merge request requires either all or a list of segments")

// The states of a job.
const (
	JobWaiting = "waiting"
	JobRunning = "running"
	JobDone    = "done"
	JobFailed  = "failed"
)

// Job is a merge that any worker may claim.
type Job struct {
	ID        ID     `json:"job"`
	Cube      string `json:"cube"`
	State     string `json:"state"`
	Automatic bool   `json:"automatic"` // planned by the merge policy, not requested by a user
	// Segments is the inputs of an unfinished job. In a requested job, an input that another job merges is
	// replaced by that job's outputs.
	Segments     []ID   `json:"segments,omitempty"`
	AttemptCount int    `json:"attempts,omitempty"`
	Cause        string `json:"cause,omitempty"` // of the last failure
}

// MergeRequest selects the segments to merge. It is the JSON body of HTTP and NATS requests.
type MergeRequest struct {
	All      bool `json:"all"` // all segments at the time of the request
	Segments []ID `json:"segments"`
}

// RequestMerge adds a job. A repeated request returns the same job, unless that one failed,
// or is done and left the segments as they were.
func (q *JobQueue) RequestMerge(ctx context.Context, cube string, r MergeRequest) (job Job, err error) {
	if r.All == (len(r.Segments) > 0) {
		return Job{}, ErrBadRequest
	}
	err = q.runCubeTx(ctx, cube, func(t *tx) {
		readyIDs := t.listSegmentIDs(cube)
		requestedIDs := slices.Compact(slices.Sorted(slices.Values(r.Segments)))
		if r.All {
			requestedIDs = readyIDs
		}
		missingIndex := slices.IndexFunc(requestedIDs, func(id ID) bool { return !slices.Contains(readyIDs, id) })
		var id ID
		switch {
		case t.queryRow(`SELECT id FROM jobs WHERE request = $1 AND NOT automatic AND (state IN ('waiting', 'running') OR state = 'done' AND $2)
			ORDER BY id DESC LIMIT 1`, computeRequestKey(cube, requestedIDs), missingIndex >= 0).scanColumns(&id):
		case missingIndex >= 0:
			t.setError(fmt.Errorf("segment %s %w in cube %s: it may have been merged", requestedIDs[missingIndex], ErrSegmentNotFound, cube))
		default:
			id = t.addJob(cube, requestedIDs, false)
		}
		job = t.getJob(id)
	})
	return job, err
}

// ScheduleMerges adds an automatic job for each group of segments, unless one of the group
// is no longer ready or is in another job.
func (q *JobQueue) ScheduleMerges(ctx context.Context, cube string, groups [][]ID) error {
	return q.runCubeTx(ctx, cube, func(t *tx) {
		for _, group := range groups {
			unassignedIDs := queryColumn[ID](t, `SELECT id FROM segments WHERE cube = $1 AND id NOT IN (SELECT segment FROM job_inputs)`, cube)
			if !slices.ContainsFunc(group, func(id ID) bool { return !slices.Contains(unassignedIDs, id) }) {
				t.addJob(cube, group, true)
			}
		}
	})
}

// GetJob returns a job. A finished job is kept for finishedJobRetention.
func (q *JobQueue) GetJob(ctx context.Context, id ID) (job Job, err error) {
	err = q.runReadTx(ctx, func(t *tx) { job = t.getJob(id) })
	return job, err
}

// GetInputs returns a snapshot of a job's cube, and the job's current input segments.
func (q *JobQueue) GetInputs(ctx context.Context, job Job) (cube Snapshot, inputs []Segment, err error) {
	err = q.runReadTx(ctx, func(t *tx) { job, cube = t.getJob(job.ID), t.getSnapshot(job.Cube) })
	return cube, slices.DeleteFunc(slices.Clone(cube.Segments), func(s Segment) bool { return !slices.Contains(job.Segments, s.ID) }), err
}

// ListUnfinished returns a cube's unfinished jobs, oldest first.
func (q *JobQueue) ListUnfinished(ctx context.Context, cube string) (jobs []Job, err error) {
	err = q.runReadTx(ctx, func(t *tx) { jobs = t.listUnfinishedJobs(cube) })
	return jobs, err
}

func (t *tx) listUnfinishedJobs(cube string) (jobs []Job) {
	for _, id := range queryColumn[ID](t, `SELECT id FROM jobs WHERE state IN ('waiting', 'running') AND cube = $1 ORDER BY id`, cube) {
		jobs = append(jobs, t.getJob(id))
	}
	return jobs
}

func (t *tx) getJob(id ID) Job {
	job := Job{ID: id, Segments: queryColumn[ID](t, `SELECT segment FROM job_inputs WHERE job = $1 ORDER BY segment`, id)}
	if !t.queryRow(`SELECT cube, state, automatic, attempts, cause FROM jobs WHERE id = $1`, id).
		scanColumns(&job.Cube, &job.State, &job.Automatic, &job.AttemptCount, &job.Cause) {
		t.setError(fmt.Errorf("merge job %s %w", id, ErrNotFound))
	}
	return job
}

func (t *tx) addJob(cube string, segments []ID, automatic bool) ID {
	id := t.allocateID()
	t.execSQL(`INSERT INTO jobs (id, cube, request, automatic, state, since, due) VALUES ($1, $2, $3, $4, 'waiting', $5, $5)`,
		id, cube, computeRequestKey(cube, segments), automatic, t.now)
	for _, segment := range segments {
		t.execSQL(`INSERT INTO job_inputs VALUES ($1, $2)`, id, segment)
	}
	return id
}

// redirectJobs adds successors to the inputs of each requested job that has segment as an input.
func (t *tx) redirectJobs(segment ID, successors []ID) {
	for _, job := range queryColumn[ID](t, `SELECT job FROM job_inputs JOIN jobs ON id = job WHERE segment = $1 AND NOT automatic`, segment) {
		for _, successor := range successors {
			t.execSQL(`INSERT INTO job_inputs VALUES ($1, $2) ON CONFLICT DO NOTHING`, job, successor)
		}
	}
}

func computeRequestKey(cube string, segments []ID) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, cube, segments)))
}

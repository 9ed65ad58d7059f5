package catalog

import (
	"context"
	"time"
)

// claimableCondition matches a job that has no valid lease, and shares no segment with a job that has one. $1
// is the minimum heartbeat time of a valid lease.
const claimableCondition = `state IN ('waiting', 'running') AND (state = 'waiting' OR since < $1) AND NOT EXISTS (
	SELECT 1 FROM job_inputs mine JOIN job_inputs theirs USING (segment) JOIN jobs other ON other.id = theirs.job
	WHERE mine.job = jobs.id AND other.state = 'running' AND other.since >= $1)`

// maxBackoff is the maximum delay before a job is retried.
const maxBackoff = time.Hour

// computeBackoff returns the retry delay after attemptCount attempts.
func computeBackoff(attemptCount int) time.Duration {
	return min(time.Second<<min(2*attemptCount, 30), maxBackoff)
}

// ListDue returns the claimable jobs of all cubes whose backoff has elapsed, oldest first.
func (q *JobQueue) ListDue(ctx context.Context) (jobs []Job, err error) {
	err = q.runReadTx(ctx, func(t *tx) {
		for _, id := range queryColumn[ID](t, `SELECT id FROM jobs WHERE `+claimableCondition+` AND due <= $2 ORDER BY id`, t.getTimeBefore(jobLeaseTimeout), t.now) {
			jobs = append(jobs, t.getJob(id))
		}
	})
	return jobs, err
}

// ClaimJob leases a claimable job to this process, even during its backoff, and returns the job's current
// state. The caller must end a claim with FinishJob, FailJob or ReleaseJob.
func (q *JobQueue) ClaimJob(ctx context.Context, job Job) (current Job, claimed bool, err error) {
	err = q.runCubeTx(ctx, job.Cube, func(t *tx) {
		// The backoff starts now, so that it also applies to a job that crashes its worker.
		due := t.getTimeBefore(-computeBackoff(t.getJob(job.ID).AttemptCount + 1))
		claimed = t.execSQL(`UPDATE jobs SET state = 'running', since = $2, due = $3, attempts = attempts + 1
			WHERE id = $4 AND `+claimableCondition, t.getTimeBefore(jobLeaseTimeout), t.now, due, job.ID)
		current = t.getJob(job.ID)
	})
	if err != nil || !claimed {
		return current, false, err
	}
	q.heartbeat.addLease(job.ID, jobLeaseKind)
	return current, true, nil
}

// FinishJob marks a claimed job done.
func (q *JobQueue) FinishJob(ctx context.Context, job Job) error {
	return q.endClaim(ctx, job, func(t *tx) { t.closeJob(job.ID, JobDone, "") })
}

// FailJob enqueues a failure event for a claimed job. With retry, the job is due again after a backoff.
func (q *JobQueue) FailJob(ctx context.Context, job Job, cause error, retry bool) error {
	text := sanitizeText(cause.Error())
	return q.endClaim(ctx, job, func(t *tx) {
		t.enqueueEvent(job.Cube, EventFailed, EventDetails{Stage: "merge", Job: job.ID, Inputs: job.Segments, Cause: text})
		if retry {
			t.execSQL(`UPDATE jobs SET state = 'waiting', cause = $1, due = $2 WHERE id = $3`, text, t.getTimeBefore(-computeBackoff(job.AttemptCount)), job.ID)
		} else {
			t.closeJob(job.ID, JobFailed, text)
		}
	})
}

// ReleaseJob returns an interrupted job to the queue, without counting the attempt.
func (q *JobQueue) ReleaseJob(ctx context.Context, job Job) error {
	return q.endClaim(ctx, job, func(t *tx) {
		t.execSQL(`UPDATE jobs SET state = 'waiting', due = $1, attempts = attempts - 1 WHERE id = $2`, t.now, job.ID)
	})
}

// endClaim runs updateJob, even if ctx is canceled, unless another worker has claimed the job since.
func (q *JobQueue) endClaim(ctx context.Context, job Job, updateJob func(*tx)) error {
	q.heartbeat.removeLeases(job.ID)
	return q.runWriteTx(context.WithoutCancel(ctx), getCubeLock(job.Cube), func(t *tx) {
		if t.queryRow(`SELECT id FROM jobs WHERE id = $1 AND state = 'running' AND attempts = $2`, job.ID, job.AttemptCount).scanColumns(new(ID)) {
			updateJob(t)
		}
	})
}

func (t *tx) closeJob(id ID, state, cause string) {
	t.execSQL(`UPDATE jobs SET state = $1, since = $2, cause = $3 WHERE id = $4`, state, t.now, cause, id)
	t.execSQL(`DELETE FROM job_inputs WHERE job = $1`, id)
}

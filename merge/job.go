package merge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"streamcube/catalog"
)

// jobPollInterval is how often MergeAndWait polls a job that it cannot claim.
const jobPollInterval = 50 * time.Millisecond

// MergeAndWait adds a job and returns once it is done, by this process or by a daemon that claimed it first.
// It produces one segment for each coarsest window with enough rows, and one for the other windows, subject to
// the memory limit.
func (m Merger) MergeAndWait(ctx context.Context, cube string, request catalog.MergeRequest) error {
	job, err := m.Catalog.Jobs.RequestMerge(ctx, cube, request)
	for ticks, claimed := time.Tick(jobPollInterval), false; err == nil; {
		job, claimed, err = m.Catalog.Jobs.ClaimJob(ctx, job)
		switch {
		case claimed:
			return m.executeJob(ctx, job, false)
		case job.State == catalog.JobDone:
			return nil
		case job.State == catalog.JobFailed:
			return fmt.Errorf("merge job %s failed: %s", job.ID, job.Cause)
		case err == nil:
			<-ticks
		}
	}
	return err
}

// executeJob runs a claimed job and records its outcome. With retry, a failed job is queued again.
func (m Merger) executeJob(ctx context.Context, job catalog.Job, retry bool) error {
	switch err := m.mergeJobInputs(ctx, job); {
	case err == nil:
		return m.Catalog.Jobs.FinishJob(ctx, job)
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), m.Catalog.Jobs.ReleaseJob(ctx, job))
	default:
		return errors.Join(err, m.Catalog.Jobs.FailJob(ctx, job, err, retry))
	}
}

// mergeJobInputs merges a job's segments. It repeats if another merge or retention removes an input
// concurrently, or if maxMergeBytes split an output with local IDs.
func (m Merger) mergeJobInputs(ctx context.Context, job catalog.Job) error {
	for {
		needsAnotherPass, err := m.runMergePass(ctx, job)
		if errors.Is(err, catalog.ErrStale) {
			continue
		}
		if err != nil || !needsAnotherPass {
			return err
		}
	}
}

func (m Merger) runMergePass(ctx context.Context, job catalog.Job) (needsAnotherPass bool, err error) {
	snapshot, inputs, err := m.Catalog.Jobs.GetInputs(ctx, job)
	if err != nil {
		return false, err
	}
	for _, group := range groupBySchema(snapshot.Definition, inputs) {
		wasSplit, err := m.mergeGroup(ctx, snapshot, group, job.Automatic)
		if err != nil {
			return false, err
		}
		needsAnotherPass = needsAnotherPass || wasSplit && !job.Automatic
	}
	return needsAnotherPass, nil
}

package merge

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"streamcube/catalog"
	"streamcube/internal/memory"
)

const (
	planInterval  = time.Second
	claimInterval = 200 * time.Millisecond
	sweepInterval = 10 * time.Second
	// maxRequestedJobAttempts limits the attempts of a requested job. An automatic job is retried without limit:
	// that keeps its segments out of other merges, which can then succeed.
	maxRequestedJobAttempts = 5
)

// Worker runs the background maintenance of every cube in a catalog. Any number of workers may share a catalog.
type Worker struct {
	Catalog *catalog.Catalog
	Memory  *memory.Pool
	Log     *slog.Logger
}

// Run applies retention, plans merges, runs jobs and collects garbage until ctx is canceled. It logs and
// retries failures.
func (w *Worker) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { w.runPeriodically(ctx, planInterval, "planning merges", w.maintainCubes) })
	tasks.Go(func() { w.runPeriodically(ctx, claimInterval, "running merges", w.runDueJobs) })
	tasks.Go(func() { w.runPeriodically(ctx, sweepInterval, "collecting garbage", w.collectGarbage) })
	tasks.Wait()
}

// runPeriodically runs task at each interval, and logs each error that differs from the previous one.
func (w *Worker) runPeriodically(ctx context.Context, interval time.Duration, name string, task func(context.Context) error) {
	lastError := ""
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		if err := task(ctx); err == nil || ctx.Err() != nil {
			lastError = ""
		} else if err.Error() != lastError {
			lastError = err.Error()
			w.Log.Error(name+" failed", "cause", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (w *Worker) newMerger() Merger { return Merger{w.Catalog, w.Memory} }

func (w *Worker) maintainCubes(ctx context.Context) error {
	cubes, err := w.Catalog.Definitions.ListCurrent(ctx)
	for _, d := range cubes {
		stepErr := w.Catalog.Manifest.ApplyRetention(ctx, d.Name)
		if stepErr == nil && d.Merge.Auto {
			stepErr = w.scheduleMerges(ctx, d.Name)
		}
		err = errors.Join(err, stepErr)
	}
	return err
}

// scheduleMerges adds the jobs that the policy plans for the segments that are not yet in a job.
func (w *Worker) scheduleMerges(ctx context.Context, cube string) error {
	jobs, err := w.Catalog.Jobs.ListUnfinished(ctx, cube)
	if err != nil {
		return err
	}
	snapshot, err := w.Catalog.Manifest.GetSnapshot(ctx, cube)
	if err != nil {
		return err
	}
	var scheduledIDs []catalog.ID
	for _, job := range jobs {
		scheduledIDs = append(scheduledIDs, job.Segments...)
	}
	var merges [][]catalog.ID
	for _, group := range groupBySchema(snapshot.Definition, excludeSegments(snapshot.Segments, scheduledIDs)) {
		p := w.newMerger().newPolicy(group.definition.Cube, time.Now().UnixMicro(), snapshot.Cutoff)
		merges = append(merges, p.planMerges(newCandidates(group.segments))...)
	}
	if len(merges) == 0 {
		return nil
	}
	return w.Catalog.Jobs.ScheduleMerges(ctx, cube, merges)
}

// runDueJobs runs the jobs that are due, one at a time: each uses all cores.
func (w *Worker) runDueJobs(ctx context.Context) error {
	jobs, err := w.Catalog.Jobs.ListDue(ctx)
	for _, due := range jobs {
		job, claimed, stepErr := w.Catalog.Jobs.ClaimJob(ctx, due)
		if err = errors.Join(err, stepErr); claimed {
			w.runJob(ctx, job)
		}
	}
	return err
}

func (w *Worker) runJob(ctx context.Context, job catalog.Job) {
	startTime, log := time.Now(), w.Log.With("cube", job.Cube, "job", job.ID, "inputs", len(job.Segments))
	if err := w.newMerger().executeJob(ctx, job, job.Automatic || job.AttemptCount < maxRequestedJobAttempts); err == nil {
		log.Info("merged", "duration", time.Since(startTime).Round(time.Millisecond))
	} else if ctx.Err() == nil {
		log.Error("merge failed", "attempt", job.AttemptCount, "cause", err)
	}
}

func (w *Worker) collectGarbage(ctx context.Context) error {
	expiredEventCount, err := w.Catalog.Files.SweepGarbage(ctx)
	if expiredEventCount > 0 {
		w.Log.Warn("deleted outbox events that expired before they were sent to NATS", "events", expiredEventCount, "retention", catalog.EventRetention)
	}
	cubes, listErr := w.Catalog.Definitions.ListCurrent(ctx)
	for _, d := range cubes {
		err = errors.Join(err, w.Catalog.Rejects.CompactFiles(ctx, d.Name))
	}
	return errors.Join(err, listErr)
}

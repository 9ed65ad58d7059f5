package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/kafka"
	"streamcube/internal/memory"
)

const (
	// A batch is extended by one interval for every segmentsPerInterval segments in the merge backlog.
	segmentsPerInterval = 64
	// maxBackpressureDelay is below the stall threshold of `streamcube status`.
	maxBackpressureDelay = 30 * time.Second
	// logInterval keeps one-second batches from flooding the log.
	logInterval = 10 * time.Second
)

// cubeIngester ingests the cube of one cube file. It starts a new consumer for each version of the definition.
type cubeIngester struct {
	daemon  *Daemon
	watcher *cubeWatcher
	// consumer is nil while none runs. problem then has the cause, unless that is an error in the cube file.
	consumer          atomic.Pointer[kafka.Consumer]
	problem           atomic.Pointer[error]
	backpressureDelay atomic.Int64 // a time.Duration

	countersMutex   sync.Mutex
	unlogged, total catalog.Counters
	loggedAt        time.Time
}

// run ingests the cube with its current definition, which another process may have committed, until ctx ends.
func (ci *cubeIngester) run(ctx context.Context) error {
	untilCaughtUp := ci.daemon.config.UntilCaughtUp
	if _, problem := ci.watcher.getState(); untilCaughtUp && problem != nil {
		return problem
	}
	defer ci.logCounters(0)
	defer startBackground(ctx, ci.reportProgress)()
	for {
		definition, err := ci.watcher.getCurrent(ctx)
		if err == nil && definition.Cube != nil {
			err = checkReadable(definition.Cube, ci.daemon.config.Kafka.Registry)
		}
		if ci.problem.Store(&err); err == nil && definition.Cube != nil {
			if err = ci.runConsumer(ctx, definition); errors.Is(err, catalog.ErrRedefined) {
				continue
			}
		}
		switch {
		case errors.Is(err, errDropped):
			ci.getLog().Error(err.Error())
			if untilCaughtUp {
				return fmt.Errorf("cube %s: %w", ci.getCubeName(), err)
			}
			return nil
		case untilCaughtUp:
			return cmp.Or(err, ci.checkAnyRecordKept())
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// runConsumer fails with ErrRedefined once definition is no longer current.
func (ci *cubeIngester) runConsumer(ctx context.Context, definition catalog.Definition) (err error) {
	d := ci.daemon
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	consumer := &kafka.Consumer{Cluster: d.config.Kafka, Log: ci.getLog(), AddAdvice: admin.AddAdvice, Pipeline: &ingest.Pipeline{
		Catalog: d.Catalog, Definition: definition,
		Memory:               memory.NewPool(d.config.Memory.Ingestion.GetCapacity() / int64(len(d.ingesters))), // so that no cube can starve another
		GetBackpressureDelay: func() time.Duration { return time.Duration(ci.backpressureDelay.Load()) },
		OnCommit:             ci.countEdit,
		OnRedefined:          func() { cancel(catalog.ErrRedefined) },
	}}
	ci.consumer.Store(consumer)
	defer ci.consumer.Store(nil)
	// A stalled or unassigned consumer starts no batch, and so cannot detect a new definition itself.
	defer startBackground(ctx, func(ctx context.Context) {
		runPeriodically(ctx, pollInterval, func() {
			if current, err := ci.watcher.getCurrent(ctx); errors.Is(err, errDropped) || err == nil && current.ID != definition.ID {
				consumer.Pipeline.OnRedefined()
			}
		})
	})()
	consumer.Log.Info("reading", "topics", definition.Topics, "brokers", consumer.Cluster, "definition", definition.Version)
	if d.config.UntilCaughtUp {
		err = consumer.CatchUp(ctx)
	} else {
		consumer.FollowTopics(ctx)
	}
	if errors.Is(context.Cause(ctx), catalog.ErrRedefined) {
		return catalog.ErrRedefined
	}
	return err
}

// checkAnyRecordKept fails if this process has rejected records and kept none.
func (ci *cubeIngester) checkAnyRecordKept() error {
	ci.countersMutex.Lock()
	defer ci.countersMutex.Unlock()
	if ci.total.Rejected == 0 || ci.total.Kept > 0 {
		return nil
	}
	return fmt.Errorf("cube %s rejected %s and kept none: see `streamcube rejects %[1]s`", ci.getCubeName(), english.Plural(int(ci.total.Rejected), "record", ""))
}

// getCubeName returns "" while the cube file has defined no cube.
func (ci *cubeIngester) getCubeName() string {
	if identity, _ := ci.watcher.getState(); identity.Cube != nil {
		return identity.Name
	}
	return ""
}

func (ci *cubeIngester) getLog() *slog.Logger {
	return ci.daemon.config.Log.With("cube", ci.getCubeName())
}

// getProgress returns the lag, and the error that blocks ingestion, if any.
func (ci *cubeIngester) getProgress() (lag int64, problem error) {
	if consumer := ci.consumer.Load(); consumer != nil {
		lag, problem = consumer.GetProgress()
		return lag, admin.AddAdvice(problem)
	}
	if stored := ci.problem.Load(); stored != nil {
		problem = *stored
	}
	return 0, problem
}

// reportProgress periodically stores the consumer's progress in the catalog, and updates backpressureDelay from
// the merge backlog. It ignores errors, since a cube without a recent report is not shown as healthy.
func (ci *cubeIngester) reportProgress(ctx context.Context) {
	c := ci.daemon.Catalog
	runPeriodically(ctx, catalog.ReportInterval, func() {
		current, err := ci.watcher.getCurrent(ctx)
		if err != nil || current.Cube == nil {
			return
		}
		lag, problem := ci.getProgress()
		progress := catalog.ConsumerProgress{Lag: lag, CubeFileProblem: ci.watcher.describeProblem()}
		if problem != nil {
			progress.Problem = problem.Error()
		}
		_ = c.Statuses.UpdateConsumerProgress(ctx, current.Name, progress)
		ci.logCounters(logInterval)
		if jobs, err := c.Jobs.ListUnfinished(ctx, current.Name); err == nil {
			ci.backpressureDelay.Store(int64(computeBackpressureDelay(current.Batch.Interval, jobs)))
		}
	})
	if current, err := ci.watcher.getCurrent(context.WithoutCancel(ctx)); err == nil && current.Cube != nil {
		_ = c.Statuses.RecordConsumerExit(ctx, current.Name)
	}
}

// computeBackpressureDelay returns how much to extend each batch, so that fewer segments are built while automatic
// merges have a backlog.
func computeBackpressureDelay(interval time.Duration, unfinishedJobs []catalog.Job) time.Duration {
	pendingSegmentCount := 0
	for _, job := range unfinishedJobs {
		if job.Automatic {
			pendingSegmentCount += len(job.Segments)
		}
	}
	return min(interval*time.Duration(pendingSegmentCount/segmentsPerInterval), maxBackpressureDelay)
}

func (ci *cubeIngester) countEdit(e catalog.Edit) {
	ci.daemon.metrics.observeEdit(e)
	ci.countersMutex.Lock()
	defer ci.countersMutex.Unlock()
	ci.unlogged.Add(e.Counters)
	ci.total.Add(e.Counters)
}

// logCounters logs the counters committed since the last such line, if that line is at least minInterval old.
func (ci *cubeIngester) logCounters(minInterval time.Duration) {
	ci.countersMutex.Lock()
	defer ci.countersMutex.Unlock()
	c := ci.unlogged
	if c.Read == 0 || time.Since(ci.loggedAt) < minInterval {
		return
	}
	ci.unlogged, ci.loggedAt = catalog.Counters{}, time.Now()
	log := ci.getLog()
	log.Info("committed", "read", c.Read, "kept", c.Kept, "filtered", c.Filtered, "rejected", c.Rejected, "tombstones", c.Tombstones)
	if c.Rejected > 0 {
		log.Warn("records were rejected", "records", c.Rejected, "see", "streamcube rejects "+ci.getCubeName())
	}
	if c.Expired > 0 {
		log.Warn("events were older than the retention on arrival, and count as filtered", "events", c.Expired)
	}
}

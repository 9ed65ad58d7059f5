package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/schema"
)

const (
	metadataInterval = time.Second
	// The retry interval grows exponentially between these limits, and is reset after a period without failure.
	minRetryInterval, maxRetryInterval = 100 * time.Millisecond, 5 * time.Second
)

// Consumer reads a cube's topics into its pipeline.
type Consumer struct {
	Cluster  Cluster
	Pipeline *ingest.Pipeline
	Log      *slog.Logger
	// AddAdvice, if set, adds the remedy to a problem that is logged.
	AddAdvice func(error) error

	progress     progressTracker
	schemaFinder *schema.Finder // reused across retries, so that only new schemas need the registry
}

// FollowTopics ingests until ctx ends, and then commits what it has read. After any failure it restarts from the
// catalog's positions, so a stopped cube continues once it is resumed.
func (c *Consumer) FollowTopics(ctx context.Context) {
	consume, leaveGroup := c.joinGroup()
	defer leaveGroup()
	retryBackoff := backoff.NewExponentialBackOff()
	retryBackoff.InitialInterval, retryBackoff.MaxInterval = minRetryInterval, maxRetryInterval
	for {
		startTime := time.Now()
		err := consume(ctx)
		if ctx.Err() != nil {
			if !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) {
				c.Log.Warn("the last batch was not committed, and the next run reads it again", "cause", err)
			}
			return
		}
		c.reportProblem(err)
		if time.Since(startTime) > 2*maxRetryInterval {
			retryBackoff.Reset()
		}
		select {
		case <-time.After(retryBackoff.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// CatchUp ingests up to the current end offsets. It retries after ErrStale, and for up to stallMargin while the
// schema registry is unavailable. It returns any other error.
func (c *Consumer) CatchUp(ctx context.Context) error {
	for outageStart := time.Now(); ; {
		err := c.consumeTopics(ctx, true, nil)
		if errors.Is(err, catalog.ErrStale) {
			continue
		}
		if _, problem := c.progress.getState(); problem == nil {
			outageStart = time.Now()
		}
		if !errors.Is(err, schema.ErrUnavailable) || errors.Is(err, schema.ErrMisconfigured) || time.Since(outageStart) > stallMargin {
			return cmp.Or(err, ctx.Err())
		}
		c.reportProblem(err)
		select {
		case <-time.After(metadataInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// consumeTopics reads from the catalog's positions until an error occurs, and then discards uncommitted records.
func (c *Consumer) consumeTopics(ctx context.Context, isBounded bool, assignment partitionAssignment) error {
	cube := c.Pipeline.Definition
	_, err := c.getCommittedPositions(ctx) // A stopped cube makes no connection.
	if err != nil {
		return err
	}
	if c.schemaFinder == nil {
		if c.schemaFinder, err = schema.NewFinder(cube.Cube, c.Cluster.Registry); err != nil {
			return err
		}
	}
	cluster, err := c.Cluster.selectSeed(ctx)
	if err != nil {
		return err
	}
	admin, err := cluster.connectAdmin()
	if err != nil {
		return err
	}
	defer admin.Close()
	seekSequence, err := c.completeSeek(ctx, admin)
	if err != nil {
		return c.Cluster.annotateCredentialError(err)
	}
	stored, err := c.initStartPositions(ctx, admin)
	if err != nil {
		return c.Cluster.annotateCredentialError(err)
	}
	initialLogs, err := fetchPartitionMetadata(ctx, admin, cube.Topics)
	if err != nil && (isBounded || len(initialLogs) == 0) {
		return c.Cluster.annotateCredentialError(err)
	}
	c.progress.updateBacklogs(initialLogs, stored)

	s := &source{admin: admin, topics: cube.Topics, schemaFinder: c.schemaFinder, memoryBytes: c.Pipeline.GetSourceMemoryLimit(), isBounded: isBounded, assignment: assignment, seekSequence: seekSequence}
	if err = s.open(ctx, cluster, stored, initialLogs); err == nil {
		err = c.runPipeline(ctx, s)
		s.client.Close()
	}
	if gap, ok := errors.AsType[*gapError](err); ok {
		return c.Pipeline.Catalog.Checkpoints.StopCube(context.WithoutCancel(ctx), cube.Name, gap.Error(), s.markedPositions, gap.resumePositions)
	}
	return err
}

// runPipeline runs the pipeline on s, concurrently with monitorTopics.
func (c *Consumer) runPipeline(ctx context.Context, s *source) error {
	ctx, cancel := context.WithCancelCause(ctx)
	groupOffsets := offsetWriter{client: s.admin.Client, group: c.getGroupName(), log: c.Log}
	var monitor sync.WaitGroup
	monitor.Go(func() { cancel(c.monitorTopics(ctx, s, &groupOffsets)) })
	err := c.Pipeline.StreamSource(ctx, s)
	err = cmp.Or(err, context.Cause(ctx))
	cancel(nil)
	monitor.Wait()

	ctx = context.WithoutCancel(ctx)
	if committed, err := c.getCommittedPositions(ctx); err == nil {
		groupOffsets.writeOffsets(ctx, committed)
	}
	return err
}

// getGroupName returns the consumer group to which the cube's offsets are copied for lag monitoring.
func (c *Consumer) getGroupName() string { return "streamcube-" + c.Pipeline.Definition.Name }

// getCommittedPositions returns the stored positions of the topics in the cube's definition.
func (c *Consumer) getCommittedPositions(ctx context.Context) (catalog.Positions, error) {
	cube := c.Pipeline.Definition
	positions, err := c.Pipeline.Catalog.Checkpoints.GetPositions(ctx, cube.Name)
	maps.DeleteFunc(positions, func(p catalog.Partition, _ catalog.Position) bool {
		return !slices.Contains(cube.Topics, p.Topic)
	})
	return positions, err
}

// monitorTopics periodically fetches partition metadata for s and for GetProgress. It returns an error if `resume`
// has moved the offsets, or if a bounded source has had a problem for longer than stallMargin.
func (c *Consumer) monitorTopics(ctx context.Context, s *source, groupOffsets *offsetWriter) error {
	for ticks, lastHealthyTime := time.Tick(metadataInterval), time.Now(); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		if err := c.checkSeekSequence(ctx, s.seekSequence); err != nil {
			return err
		}
		c.refreshProgress(ctx, s, groupOffsets)
		if _, problem := c.GetProgress(); problem == nil {
			lastHealthyTime = time.Now()
		} else if s.isBounded && time.Since(lastHealthyTime) > stallMargin {
			return problem
		}
	}
}

func (c *Consumer) refreshProgress(ctx context.Context, s *source, groupOffsets *offsetWriter) {
	logs, metadataErr := fetchPartitionMetadata(ctx, s.admin, s.topics)
	s.publishMetadata(logs)
	committed, err := c.getCommittedPositions(ctx)
	if ctx.Err() != nil {
		return
	}
	if err = cmp.Or(err, metadataErr); err != nil {
		c.reportProblem(err)
		return
	}
	if c.progress.updateBacklogs(logs, committed) {
		c.reportProblem(nil)
	}
	groupOffsets.writeOffsets(ctx, committed)
}

// reportProblem records the current ingestion error, or nil, and logs it if it differs from the previous one.
func (c *Consumer) reportProblem(problem error) {
	if previous := c.progress.swapProblem(problem); fmt.Sprint(problem) == fmt.Sprint(previous) {
		return
	}
	if c.AddAdvice != nil {
		problem = c.AddAdvice(problem)
	}
	switch {
	case problem == nil:
		c.Log.Info("ingestion has recovered")
	case errors.Is(problem, catalog.ErrStopped):
		c.Log.Error("ingestion is stopped", "cause", problem)
	default:
		c.Log.Warn("ingestion failed, and will be retried", "cause", problem)
	}
}

// GetProgress returns the number of uncommitted offsets as of the last metadata fetch, and the error that blocks
// ingestion, if any.
func (c *Consumer) GetProgress() (lag int64, problem error) {
	lag, problem = c.progress.getState()
	return lag, cmp.Or(problem, c.progress.checkStall(c.Pipeline.GetBatchInterval()))
}

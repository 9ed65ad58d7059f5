package ingest

import (
	"context"
	"errors"
	"io"
	"time"

	"streamcube/build"
	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/segment"
)

// Pipeline ingests into one cube.
type Pipeline struct {
	Catalog    *catalog.Catalog
	Definition catalog.Definition
	// Proposal, if set, contains Definition. LoadSource and ReplayRejects commit it with their records.
	Proposal *catalog.Proposal
	// Memory is exclusive to the pipeline. Batches are sized to fit it, so none blocks on memory.
	Memory *memory.Pool

	// GetBackpressureDelay, if set, returns the time to add to the cube's batch interval for the next batch.
	GetBackpressureDelay func() time.Duration
	// OnCommit, if set, is called after each commit.
	OnCommit func(catalog.Edit)
	// OnRedefined, if set, is called when Definition is found to be no longer current. No batch can then commit.
	OnRedefined func()
}

// GetBatchInterval returns the current maximum duration of a batch.
func (p *Pipeline) GetBatchInterval() time.Duration {
	if p.GetBackpressureDelay == nil {
		return p.Definition.Batch.Interval
	}
	return p.Definition.Batch.Interval + p.GetBackpressureDelay()
}

// GetSourceMemoryLimit returns the bytes of Memory that are reserved for records not yet decoded.
func (p *Pipeline) GetSourceMemoryLimit() int64 { return p.Memory.GetCapacity() / 4 }

// computeMaxFlatTableBytes returns the size of the largest flat table that can be filled while another is built.
func (p *Pipeline) computeMaxFlatTableBytes() int64 {
	const minBytes = 1 << 20
	availableBytes := p.Memory.GetCapacity() - p.GetSourceMemoryLimit()
	maxBytes := availableBytes
	for maxBytes > minBytes && maxBytes+build.EstimateMemory(p.Definition.Cube, maxBytes) > availableBytes {
		maxBytes -= maxBytes / 8
	}
	return maxBytes
}

// runBatches reads batches from f, and runs processBatch on each while it reads the next. If the source fails,
// the records read before the error are processed first. If processBatch fails, the next batch is discarded.
// It returns nil at the end of the source, or when ctx is cancelled.
func (p *Pipeline) runBatches(ctx context.Context, f *batchReader, processBatch func(*batch) error) (err error) {
	defer func() {
		if errors.Is(err, catalog.ErrRedefined) && p.OnRedefined != nil {
			p.OnRedefined()
		}
	}()
	previousBuild := startBackgroundTask(func() error { return nil })
	for {
		b, readErr := f.readBatch(ctx, previousBuild)
		if err := previousBuild.waitForResult(); err != nil {
			return err
		}
		previousBuild = startBackgroundTask(func() error { return processBatch(b) })
		if readErr == nil && ctx.Err() == nil {
			continue
		}
		if err := previousBuild.waitForResult(); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		return readErr
	}
}

// writeBatch writes a batch's flat table and rejects to files, and releases their memory. If it fails, it
// leaves no file.
func (p *Pipeline) writeBatch(ctx context.Context, b *batch) error {
	err := p.writeRejects(ctx, b)
	if err == nil {
		err = p.writeSegments(ctx, b)
	}
	if err != nil {
		p.Catalog.Files.AbandonEdit(ctx, b.Edit)
	}
	return err
}

func (p *Pipeline) writeRejects(ctx context.Context, b *batch) error {
	for _, group := range b.rejectGroups {
		written, err := p.Catalog.Files.WriteRejects(ctx, p.Definition.Name, group.rejects, group.replayedFile)
		if err != nil {
			return err
		}
		b.Rejects = append(b.Rejects, written)
	}
	b.rejectGroups = nil
	return nil
}

func (p *Pipeline) writeSegments(ctx context.Context, b *batch) error {
	builder := build.Builder{Cube: p.Definition.Cube, MemoryLimit: p.Memory.GetCapacity() - p.GetSourceMemoryLimit() - p.computeMaxFlatTableBytes(), Store: p.Catalog.Files.Store}
	windows := build.PartitionByWindow(builder.Cube, b.splits)
	b.splits = nil
	for i, splits := range windows {
		windows[i] = nil
		built, err := p.Catalog.Files.WriteSegment(ctx, p.Definition, func(w io.Writer) (segment.Summary, error) {
			return builder.BuildSegment(ctx, splits, w)
		})
		if err != nil {
			return err
		}
		b.Add = append(b.Add, built)
	}
	return nil
}

func (p *Pipeline) commitEdit(ctx context.Context, e catalog.Edit) error {
	e.Definition = p.Definition
	err := p.Catalog.Commit(ctx, e)
	if err == nil && p.OnCommit != nil {
		p.OnCommit(e)
	}
	return err
}

// backgroundTask is a running goroutine. err is valid once done is closed.
type backgroundTask struct {
	done chan struct{}
	err  error
}

func startBackgroundTask(work func() error) *backgroundTask {
	t := &backgroundTask{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.err = work()
	}()
	return t
}

func (t *backgroundTask) waitForResult() error {
	<-t.done
	return t.err
}

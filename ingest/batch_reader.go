package ingest

import (
	"context"
	"runtime"
	"sync"
	"time"

	"streamcube/catalog"
	"streamcube/cube/lookup"
	"streamcube/ingest/decode"
)

// batchReader reads a source into batches, with a worker on each core.
type batchReader struct {
	*Pipeline
	source        Source
	workers       []*worker
	maxBatchBytes int64
	state         *catalog.IngestState
	// columnCounts counts each column's values: those in the catalog at the start, and those of later batches.
	columnCounts catalog.ColumnCounts

	isStreaming      bool // a batch also ends after its interval, and has its own checkpoint
	failsOnBadRecord bool
}

func (p *Pipeline) newBatchReader(source Source) *batchReader {
	f := &batchReader{Pipeline: p, source: source}
	for range runtime.GOMAXPROCS(0) {
		f.workers = append(f.workers, newWorker(decode.New(p.Definition.Cube)))
	}
	return f
}

// readBatch returns the next batch, which is valid even with an error. Cancelling ctx ends the batch with no error.
func (f *batchReader) readBatch(ctx context.Context, previousBuild *backgroundTask) (*batch, error) {
	if err := f.refreshState(context.WithoutCancel(ctx)); err != nil {
		return &batch{isAborted: true}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go f.cancelAfterInterval(ctx, cancel, previousBuild)

	d := &chunkDispatcher{batchReader: f, readSemaphore: make(chan struct{}, 1), remainingRecordCount: f.Definition.Batch.MaxEvents, rejectsByChunk: map[int]rejectGroup{}}
	samplesKeys := len(listUnseenColumns(f.Definition.Cube, f.columnCounts)) > 0
	var workers sync.WaitGroup
	for _, w := range f.workers {
		w.decoder.Cutoff, w.samplesKeys = f.state.Cutoff, samplesKeys
		w.decoder.SetLookupTables(f.state.Tables)
		workers.Go(func() { d.runWorker(ctx, w) })
	}
	workers.Wait()
	return d.collectBatch()
}

// refreshState reads the cutoff and the lookups, and subtracts the lookups' size from maxBatchBytes. A load
// reads them only once.
func (f *batchReader) refreshState(ctx context.Context) (err error) {
	var state catalog.IngestState
	switch {
	case f.state != nil && !f.isStreaming:
		return nil
	case f.Proposal != nil:
		state = f.Proposal.IngestState
	default:
		if state, err = f.Catalog.Definitions.GetIngestState(ctx, f.Definition); err != nil {
			return err
		}
	}
	f.state = &state
	for name, counts := range state.Columns { // other workers commit too
		if f.columnCounts[name].Present == 0 {
			f.columnCounts.Add(catalog.ColumnCounts{name: counts})
		}
	}
	f.maxBatchBytes = f.computeMaxFlatTableBytes()
	minBatchBytes := f.maxBatchBytes / 4
	for _, table := range state.Tables {
		f.maxBatchBytes = max(f.maxBatchBytes-lookup.ComputeSize(table.Columns), minBatchBytes)
	}
	return nil
}

// cancelAfterInterval ends a batch once its interval has elapsed and previousBuild has finished: the batch
// could not be built earlier, so it keeps growing. It ends the batch immediately if previousBuild fails.
func (f *batchReader) cancelAfterInterval(ctx context.Context, cancel func(), previousBuild *backgroundTask) {
	defer cancel()
	var intervalElapsed <-chan time.Time
	if f.isStreaming {
		intervalElapsed = time.After(f.GetBatchInterval())
	}
	if previousBuild.waitForResult() != nil {
		return
	}
	select {
	case <-intervalElapsed:
	case <-ctx.Done():
	}
}

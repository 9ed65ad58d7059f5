package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"streamcube/segment/reject"
)

// chunkDispatcher distributes the chunks of one batch to the workers.
type chunkDispatcher struct {
	*batchReader
	decodedBytes, rejectBytes atomic.Int64 // totals of all workers

	readSemaphore        chan struct{} // readSemaphore is held during Source.Next, which may block for a long time. It guards the next three fields.
	remainingRecordCount int
	chunkCount           int
	readErr              error

	rejectsMutex   sync.Mutex
	rejectsByChunk map[int]rejectGroup
}

// runWorker decodes chunks with w until the batch ends.
func (d *chunkDispatcher) runWorker(ctx context.Context, w *worker) {
	for {
		chunk, chunkNumber, ok := d.readNextChunk(ctx)
		if !ok {
			w.flushSplit()
			return
		}
		addedBytes, rejects := w.decodeChunk(chunk)
		d.decodedBytes.Add(addedBytes)
		d.addChunkRejects(chunkNumber, rejectGroup{rejects, chunk.ReplayedFile})
	}
}

func (d *chunkDispatcher) readNextChunk(ctx context.Context) (chunk Chunk, chunkNumber int, ok bool) {
	d.readSemaphore <- struct{}{}
	defer func() { <-d.readSemaphore }()
	if d.readErr != nil || ctx.Err() != nil || d.isFull() {
		return Chunk{}, 0, false
	}
	chunk, err := d.source.Next(ctx, d.remainingRecordCount)
	if err != nil {
		if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
			d.readErr = err
		}
		return Chunk{}, 0, false
	}
	d.remainingRecordCount -= chunk.RecordCount
	d.chunkCount++
	return chunk, d.chunkCount, true
}

func (d *chunkDispatcher) isFull() bool {
	rejectBytes := d.rejectBytes.Load()
	return d.remainingRecordCount <= 0 || d.decodedBytes.Load() >= d.maxBatchBytes || rejectBytes >= reject.TargetFileSize || d.failsOnBadRecord && rejectBytes > 0
}

func (d *chunkDispatcher) addChunkRejects(chunkNumber int, group rejectGroup) {
	if len(group.rejects) == 0 {
		return
	}
	d.rejectsMutex.Lock()
	defer d.rejectsMutex.Unlock()
	d.rejectsByChunk[chunkNumber] = group
	for _, r := range group.rejects {
		d.rejectBytes.Add(r.GetMemorySize())
	}
}

// collectBatch merges the workers' output into one batch, with its rejects in source order.
func (d *chunkDispatcher) collectBatch() (*batch, error) {
	b := newBatch()
	for _, w := range d.workers {
		b.mergeBatch(w.output)
		w.output = newBatch()
	}
	for _, chunkNumber := range slices.Sorted(maps.Keys(d.rejectsByChunk)) {
		b.addRejects(d.rejectsByChunk[chunkNumber])
	}
	d.columnCounts.Add(b.Columns)
	if d.isStreaming {
		d.source.WriteCheckpoint(&b.Edit)
		err := checkUnseenColumns(d.Definition.Cube, d.columnCounts, b.sampledKeys)
		b.isAborted = err != nil
		return b, cmp.Or(err, d.readErr)
	}
	var badRecordErr error
	if d.failsOnBadRecord && len(b.rejectGroups) > 0 {
		badRecordErr = &BadRecordError{b.rejectGroups[0].rejects[0]}
	}
	err := cmp.Or(badRecordErr, d.readErr)
	b.isAborted = err != nil && !errors.Is(err, io.EOF)
	return b, err
}

package file

import (
	"sync"
	"sync/atomic"

	"streamcube/ingest"
)

// chunkTracker tracks chunks that detect corruption only when a worker decodes them. Corruption fails a load even if bad
// records are skipped.
type chunkTracker struct {
	pendingChunks sync.WaitGroup
	firstError    atomic.Pointer[error]
}

func (t *chunkTracker) newChunk(recordCount int, read func(yield func(*ingest.Record) bool) error) ingest.Chunk {
	t.pendingChunks.Add(1)
	return ingest.Chunk{RecordCount: recordCount, Records: func(yield func(*ingest.Record) bool) {
		defer t.pendingChunks.Done()
		if err := read(yield); err != nil {
			t.firstError.CompareAndSwap(nil, &err)
		}
	}}
}

// getError returns the first error of any chunk so far.
func (t *chunkTracker) getError() error {
	if err := t.firstError.Load(); err != nil {
		return *err
	}
	return nil
}

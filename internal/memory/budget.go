// Package memory divides the process's memory limit into pools, so that memory-intensive work
// blocks until it can reserve memory instead of growing the process.
package memory

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Budget is the memory limit of a process, divided into independent pools.
type Budget struct {
	Total                      int64
	Ingestion, Merges, Queries *Pool
}

// New divides total bytes into pools. 20% is left for the runtime and for uncollected garbage.
func New(total int64) *Budget {
	percent := total / 100
	return &Budget{
		Total:     total,
		Ingestion: NewPool(40 * percent),
		Merges:    NewPool(25 * percent),
		Queries:   NewPool(15 * percent),
	}
}

// Pool is an amount of memory from which callers reserve bytes before they allocate them.
type Pool struct {
	size int64
	free *semaphore.Weighted
}

// NewPool returns a pool of size bytes.
func NewPool(size int64) *Pool { return &Pool{size: size, free: semaphore.NewWeighted(size)} }

// GetCapacity returns the capacity of the pool in bytes. Callers that can split their work should size each part to fit.
func (s *Pool) GetCapacity() int64 { return s.size }

// ReserveBytes blocks, in FIFO order, until bytes are available. A request larger than the pool
// reserves the entire pool, and so runs alone. A caller that holds a reservation must not wait for
// a second one. release is idempotent.
func (s *Pool) ReserveBytes(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(bytes, s.size)
	if err := s.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { s.free.Release(bytes) }), nil
}

// Package query executes SQL over the segments of a cube.
//
// A query is planned as a chain of SELECTs, the first of which groups the cube's events. It scans each segment's
// smallest covering cuboid and combines the cells by the dimensions that the query references. All later steps run in
// memory on the combined rows.
package query

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/internal/sql/parser"
)

// DefaultTimeout is the initial value of Engine.Timeout.
const DefaultTimeout = time.Minute

const (
	// cacheMemoryDivisor assigns 1/4 of the engine's memory to the dictionaries that are cached between queries.
	cacheMemoryDivisor = 4
	// maxConcurrentQueries is the number of queries that run at once under the default memory limit. A query that exceeds
	// that limit is retried with all the memory.
	maxConcurrentQueries = 6
	// maxSnapshotAttempts limits the attempts of a query whose snapshot references deleted files.
	maxSnapshotAttempts = 3
)

// ErrStorage marks a failure of the catalog or the store, as opposed to an invalid query.
var ErrStorage = errors.New("cannot read the cube")

// ErrMemoryLimit is returned for a query that needs more than the engine's memory.
var ErrMemoryLimit = errors.New("the query exceeds the query memory limit")

func wrapStorageError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStorage, err)
}

// Engine executes queries, and is safe for concurrent use. It caches open files, but not results.
type Engine struct {
	// Timeout limits the duration of a query, including its wait for memory. 0 means no limit.
	Timeout time.Duration

	catalog *catalog.Catalog
	memory  *memory.Pool
	files   *fileCache
	hits    hitCounter
	// missingFileCount counts the retries caused by a deleted file. It is part of the cache key of ID mappers, which may
	// reference that file.
	missingFileCount atomic.Int64
}

// NewEngine returns an engine that reserves its memory from the given pool. The caller must close it.
func NewEngine(c *catalog.Catalog, memory *memory.Pool) *Engine {
	return &Engine{Timeout: DefaultTimeout, catalog: c, memory: memory, files: newFileCache(memory.GetCapacity() / cacheMemoryDivisor)}
}

// Close closes the cached files. All queries must have returned.
func (e *Engine) Close() { e.files.close() }

// ExecuteSQL executes a SELECT or EXPLAIN SELECT on a single snapshot of its cube.
func (e *Engine) ExecuteSQL(ctx context.Context, sql string) (*Result, error) {
	return e.parseAndExecute(ctx, e.catalog.Manifest.GetSnapshot, sql)
}

// ExecuteSQLAt is ExecuteSQL on a given snapshot, so that several queries can read the same events.
func (e *Engine) ExecuteSQLAt(ctx context.Context, snapshot catalog.Snapshot, sql string) (*Result, error) {
	return e.parseAndExecute(ctx, func(_ context.Context, cube string) (catalog.Snapshot, error) {
		if !strings.EqualFold(cube, snapshot.Name) {
			return catalog.Snapshot{}, fmt.Errorf("cube %q %w: the snapshot is of %s", cube, catalog.ErrNotFound, snapshot.Name)
		}
		return snapshot, nil
	}, sql)
}

// snapshotGetter returns a snapshot of the named cube.
type snapshotGetter func(ctx context.Context, name string) (catalog.Snapshot, error)

func (e *Engine) parseAndExecute(ctx context.Context, from snapshotGetter, sql string) (*Result, error) {
	tree, err := parser.ParseStatement(sql)
	if err != nil {
		return nil, err
	}
	return e.executeWithTimeout(ctx, from, Statement{Tree: tree})
}

func (e *Engine) executeWithTimeout(ctx context.Context, getSnapshot snapshotGetter, statement Statement) (*Result, error) {
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, e.Timeout,
			fmt.Errorf("the query exceeded its time limit of %s: %w", e.Timeout, context.DeadlineExceeded))
		defer cancel()
	}
	result, err := e.executeWithRetry(ctx, getSnapshot, statement)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, err
}

// executeWithRetry restarts the query if a file was deleted, or if it exceeds the default memory limit. A query
// cannot grow its reservation instead: waiting for memory while holding some could deadlock.
func (e *Engine) executeWithRetry(ctx context.Context, getSnapshot snapshotGetter, statement Statement) (*Result, error) {
	maxBytes := e.memory.GetCapacity() - e.files.capacity
	exec := execContext{engine: e, memoryLimit: maxBytes / maxConcurrentQueries}
	for attempts := 1; ; {
		exec.ctx, exec.allocatedBytes = ctx, 0
		result, err := exec.executeStatement(getSnapshot, statement)
		switch {
		case errors.Is(err, errAttemptMemoryLimit) && exec.memoryLimit < maxBytes:
			exec.memoryLimit = maxBytes
		case errors.Is(err, errAttemptMemoryLimit):
			return nil, fmt.Errorf("%w of %s", ErrMemoryLimit, humanize.IBytes(uint64(maxBytes)))
		case errors.Is(err, fs.ErrNotExist) && attempts < maxSnapshotAttempts:
			attempts++
			e.missingFileCount.Add(1)
		default:
			return result, err
		}
	}
}

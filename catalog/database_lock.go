package catalog

import (
	"context"
	"strings"
	"sync"
)

// lockName identifies the writers that run one at a time. SQLite has only one writer, so there all
// names are one lock. In PostgreSQL, writers with different names run concurrently, and must not
// wait for each other's rows in a cycle.
type lockName string

const (
	// catalogLock excludes every other writer.
	catalogLock lockName = ""
	outboxLock  lockName = "outbox"
	// deletionLock is for the rows of deleted files.
	deletionLock lockName = "deletion"
	// noLock is for a writer that changes one row, or only rows that its process owns.
	noLock lockName = "-"
)

// getCubeLock ignores case, so that two cubes whose names differ only in it cannot both be created.
func getCubeLock(cube string) lockName { return lockName("cube " + strings.ToLower(cube)) }

// runExclusiveTx runs body in a write transaction that excludes all other writers.
func (d *database) runExclusiveTx(ctx context.Context, body func(*tx)) error {
	return d.runWriteTx(ctx, catalogLock, body)
}

// runCubeTx runs body in a write transaction with the cube's lock, which serializes changes to that cube. It
// fails with ErrNotFound unless the cube exists.
func (d *database) runCubeTx(ctx context.Context, cube string, body func(*tx)) error {
	return d.runWriteTx(ctx, getCubeLock(cube), func(t *tx) {
		t.requireCube(cube)
		body(t)
	})
}

// runWriteTx runs body in a write transaction with lock. This process's writers wait for a mutex first, since
// in SQLite they would poll, and in PostgreSQL each would occupy a connection.
func (d *database) runWriteTx(ctx context.Context, lock lockName, body func(*tx)) error {
	key := lock
	if d.postgres == nil {
		key = catalogLock
	}
	mutex, _ := d.writerMutexes.LoadOrStore(key, new(sync.Mutex))
	mutex.(*sync.Mutex).Lock()
	defer mutex.(*sync.Mutex).Unlock()
	return d.runTxWithTimeout(ctx, &lock, body)
}

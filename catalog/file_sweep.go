package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// GracePeriod is how long a retired file is kept, for the queries that started before it was retired.
const GracePeriod = time.Minute

const (
	// EventRetention is how long an unsent event is kept: as long as the default stream keeps a sent one.
	EventRetention       = 7 * 24 * time.Hour
	finishedJobRetention = 24 * time.Hour
)

// SweepGarbage deletes expired rows, the files whose write lease has expired, and those retired for longer
// than GracePeriod. It is safe at any time, and from any number of processes. It returns the number of unsent
// events that it deleted for being older than EventRetention.
func (m *FileManager) SweepGarbage(ctx context.Context) (expiredEventCount int64, err error) {
	trimErr := m.runExclusiveTx(ctx, func(t *tx) { expiredEventCount = t.deleteExpiredRows() })
	if trimErr != nil {
		expiredEventCount = 0 // Continue: if the disk is full, deleting files frees space.
	}
	var garbage []fileRecord
	if err := m.runReadTx(ctx, func(t *tx) { garbage = t.listDeletableFiles() }); err != nil {
		return expiredEventCount, err
	}
	return expiredEventCount, errors.Join(trimErr, m.deleteFiles(ctx, garbage))
}

func (t *tx) deleteExpiredRows() (expiredEventCount int64) {
	t.resetFutureTimes()
	for _, f := range t.listLeaseExpiredFiles() {
		t.transitionFileState(f.id, "building", "abandoned")
	}
	t.execSQL(`DELETE FROM pins WHERE heartbeat < $1`, t.getTimeBefore(fileLeaseTimeout))
	t.execSQL(`DELETE FROM jobs WHERE state IN ('done', 'failed') AND since < $1`, t.getTimeBefore(finishedJobRetention))
	for _, cube := range t.listCubeNames() {
		t.deleteRetiredLookupVersions(cube)
	}
	oldest := t.readClock().getEarliestTime() - EventRetention.Microseconds()
	for _, cube := range queryColumn[string](t, `SELECT DISTINCT cube FROM outbox WHERE created_at < $1`, oldest) {
		count := t.execAndCountRows(`DELETE FROM outbox WHERE cube = $1 AND created_at < $2`, cube, oldest)
		t.execSQL(`UPDATE cubes SET expired_events = expired_events + $1 WHERE name = $2`, count, cube)
		expiredEventCount += count
	}
	return expiredEventCount
}

// listLeaseExpiredFiles returns the files in state "building" whose last heartbeat is older than
// fileLeaseTimeout. They can still be committed until they are marked abandoned.
func (t *tx) listLeaseExpiredFiles() []fileRecord {
	return queryRows(t, (*fileRecord).getScanTargets, `SELECT id, name FROM files WHERE state = 'building' AND since < $1`, t.getTimeBefore(fileLeaseTimeout))
}

// listDeletableFiles returns the abandoned files and, unless a pin is held, those retired for longer than GracePeriod.
func (t *tx) listDeletableFiles() []fileRecord {
	return queryRows(t, (*fileRecord).getScanTargets, `SELECT id, name FROM files WHERE state = 'abandoned'
		OR state = 'retired' AND since < $1 AND NOT EXISTS (SELECT 1 FROM pins WHERE heartbeat >= $2)`, t.getTimeBefore(GracePeriod), t.getTimeBefore(fileLeaseTimeout))
}

// DeleteRetired deletes a cube's retired files whose names end in suffix without waiting for GracePeriod, and
// the copies of deleted rows in the write-ahead log. It returns the number of files that remain because of a
// pin.
func (m *FileManager) DeleteRetired(ctx context.Context, cube, suffix string) (pinnedCount int, err error) {
	var files []fileRecord
	var isPinned bool
	err = m.runReadTx(ctx, func(t *tx) {
		files = slices.DeleteFunc(queryRows(t, (*fileRecord).getScanTargets, `SELECT id, name FROM files WHERE state IN ('retired', 'abandoned')`),
			func(f fileRecord) bool {
				return !strings.HasPrefix(f.name, cube+"/") || !strings.HasSuffix(f.name, suffix)
			})
		isPinned = t.isPinned()
	})
	if err != nil || isPinned {
		return len(files), err
	}
	return 0, errors.Join(m.deleteFiles(ctx, files), m.truncateLog(ctx))
}

// FileState is the state of a file that has a row in the catalog.
type FileState struct{ IsRetired, IsDeletable bool }

// ListStates returns the state of each file, by name. SweepGarbage deletes the deletable ones.
func (m *FileManager) ListStates(ctx context.Context) (map[string]FileState, error) {
	states := map[string]FileState{}
	err := m.runReadTx(ctx, func(t *tx) {
		t.forEachRow(func(r resultRow) {
			var name, state string
			r.scanColumns(&name, &state)
			states[name] = FileState{IsRetired: state == "retired"}
		}, `SELECT name, state FROM files`)
		for _, f := range append(t.listDeletableFiles(), t.listLeaseExpiredFiles()...) {
			states[f.name] = FileState{IsRetired: states[f.name].IsRetired, IsDeletable: true}
		}
	})
	return states, err
}

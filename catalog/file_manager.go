package catalog

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"streamcube/internal/storage"
	"streamcube/segment/format"
)

// fileRecord is the catalog's record of a file in the store.
type fileRecord struct {
	id   ID
	name string

	size    int64
	trailer string // hexadecimal
}

func (f *fileRecord) getScanTargets() []any { return []any{&f.id, &f.name} }

var dataFileNamePattern = regexp.MustCompile(`^[^/]+/\d+-[a-z2-7]{8}\.(segment|dictionary|rejects)$`)

// IsDataFileName reports whether name matches the pattern of the file names that the catalog generates.
func IsDataFileName(name string) bool { return dataFileNamePattern.MatchString(name) }

// writeFile writes and syncs a new file. It inserts the row first, so that SweepGarbage finds the file after a
// crash at any step.
func (m *FileManager) writeFile(ctx context.Context, cube, extension string, writeContent func(io.Writer) error) (f fileRecord, err error) {
	err = m.runWriteTx(ctx, noLock, func(t *tx) {
		f.id = t.allocateID()
		// The random part keeps a restored catalog from reusing a name for other content.
		f.name = fmt.Sprintf("%s/%d-%s.%s", cube, f.id, strings.ToLower(rand.Text()[:8]), extension)
		t.execSQL(`INSERT INTO files (id, name, state, since) VALUES ($1, $2, 'building', $3)`, f.id, f.name, t.now)
	})
	if err != nil {
		return fileRecord{}, err
	}
	m.heartbeat.addLease(f.id, fileLeaseKind)
	var recorder trailerRecorder
	if err := storage.WriteFile(ctx, m.Store, f.name, func(w io.Writer) error { return writeContent(io.MultiWriter(w, &recorder)) }); err != nil {
		m.abandonFiles(ctx, f)
		return fileRecord{}, err
	}
	f.size, f.trailer = recorder.size, hex.EncodeToString(recorder.trailer)
	return f, nil
}

// trailerRecorder keeps the size and the last bytes of what is written to it.
type trailerRecorder struct {
	size    int64
	trailer []byte
}

func (r *trailerRecorder) Write(data []byte) (int, error) {
	r.size += int64(len(data))
	r.trailer = append(r.trailer, data[max(len(data)-format.TrailerSize, 0):]...)
	r.trailer = r.trailer[max(len(r.trailer)-format.TrailerSize, 0):]
	return len(data), nil
}

// publishFiles runs body in a write transaction that marks files ready. On any error except a
// ConcurrentLoadError, it abandons them.
func (m *FileManager) publishFiles(ctx context.Context, lock lockName, files []fileRecord, body func(*tx)) error {
	err := m.runWriteTx(ctx, lock, func(t *tx) {
		for _, f := range files {
			t.checkPrecondition(t.execSQL(`UPDATE files SET state = 'ready', since = $1, size = $2, trailer = $3 WHERE id = $4 AND state = 'building'`,
				t.now, f.size, f.trailer, f.id), "the write lease of %s expired after %s without a heartbeat", f.name, fileLeaseTimeout)
		}
		body(t)
	})
	if _, isRetryable := errors.AsType[*ConcurrentLoadError](err); isRetryable {
		return err
	} else if err != nil {
		m.abandonFiles(ctx, files...)
		return err
	}
	for _, f := range files {
		m.heartbeat.removeLeases(f.id)
	}
	return nil
}

// transitionFileState changes a file's state to the state to, and reports whether it was in the state from.
func (t *tx) transitionFileState(id ID, from, to string) bool {
	return t.execSQL(`UPDATE files SET state = $1, since = $2 WHERE id = $3 AND state = $4`, to, t.now, id, from)
}

// abandonFiles deletes the files that were never published. A commit that returned an error may have
// succeeded, so it checks their rows. SweepGarbage deletes any that it fails to delete.
func (m *FileManager) abandonFiles(ctx context.Context, files ...fileRecord) {
	if len(files) == 0 {
		return
	}
	ctx = context.WithoutCancel(ctx)
	for _, f := range files {
		m.heartbeat.removeLeases(f.id)
	}
	var unpublished []fileRecord
	// The lock makes this wait for a commit whose outcome is unknown, which the server may still be completing.
	err := m.runWriteTx(ctx, getCubeLock(path.Dir(files[0].name)), func(t *tx) {
		for _, f := range files {
			t.transitionFileState(f.id, "building", "abandoned")
			if !t.queryRow(`SELECT id FROM files WHERE id = $1 AND state <> 'abandoned'`, f.id).scanColumns(&f.id) {
				unpublished = append(unpublished, f)
			}
		}
	})
	if err == nil {
		_ = m.deleteFiles(ctx, unpublished)
	}
}

// deleteFiles deletes files before their rows, so that a crash in between leaves no file without a row.
func (m *FileManager) deleteFiles(ctx context.Context, files []fileRecord) error {
	var deleted []ID
	var deleteErr error
	for _, f := range files {
		if err := m.Store.Delete(ctx, f.name); err != nil {
			deleteErr = err
			continue
		}
		deleted = append(deleted, f.id)
	}
	return errors.Join(deleteErr, m.runWriteTx(ctx, deletionLock, func(t *tx) {
		for _, id := range deleted {
			t.execSQL(`DELETE FROM files WHERE id = $1`, id)
		}
	}))
}

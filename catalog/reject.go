package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"streamcube/segment/reject"
)

// DefaultRejectLimit is the default of Options.RejectLimit.
const DefaultRejectLimit = 1 << 30

// RejectsSuffix ends the name of a reject file.
const RejectsSuffix = "rejects"

// RejectFile is a file of the store with consecutive rejects of a cube.
type RejectFile struct {
	fileRecord
	FirstID, Count int64

	rawSize   int64
	createdAt int64 // 0 until it is committed
	// source identifies the loaded file that all its rejects are from. It is "" for Kafka.
	source string
	// fileName is the name of that file, until the commit replaces it by source.
	fileName string
}

// GetName returns the name of the file in the store.
func (f RejectFile) GetName() string { return f.name }

// GetSize returns the size of the file in bytes.
func (f RejectFile) GetSize() int64 { return f.size }

// CountRejects returns the total number of rejects in files.
func CountRejects(files []RejectFile) (count int64) {
	for _, f := range files {
		count += f.Count
	}
	return count
}

// WriteRejects writes and syncs a reject file, which the caller must pass to Commit or AbandonEdit. The
// rejects must all be from Kafka, from one loaded file, or from the reject file original, whose creation time
// they keep.
func (m *FileManager) WriteRejects(ctx context.Context, cube string, rejects []reject.Reject, original *RejectFile) (f RejectFile, err error) {
	if original != nil {
		f.FirstID, f.createdAt, f.source = original.FirstID, original.createdAt, original.source
	} else if rejects[0].Partition < 0 {
		f.fileName = rejects[0].Origin
	}
	f.Count = int64(len(rejects))
	for _, r := range rejects {
		f.rawSize += r.GetMemorySize()
	}
	f.fileRecord, err = m.writeFile(ctx, cube, RejectsSuffix, reject.NewWriter(rejects))
	return f, err
}

// ListFiles returns the files of a cube's rejects, oldest first. They exist for at least GracePeriod.
func (rs *Rejects) ListFiles(ctx context.Context, cube string) (files []RejectFile, err error) {
	err = rs.runReadTx(ctx, func(t *tx) { files = t.listAllRejectFiles(t.getCurrentDefinition(cube).Name) })
	return files, err
}

// ListUnexpiredFiles is ListFiles without those that are before the cube's QueryCutoff.
func (rs *Rejects) ListUnexpiredFiles(ctx context.Context, cube string) (files []RejectFile, err error) {
	err = rs.runReadTx(ctx, func(t *tx) {
		current := t.getCurrentDefinition(cube)
		files = t.listRejectFiles(current.Name, `created_at >= $2`, t.computeCutoff(current.Cube, t.now))
	})
	return files, err
}

// ReadRejects returns the rejects of a file, with their IDs.
func (m *FileManager) ReadRejects(ctx context.Context, f RejectFile) ([]reject.Reject, error) {
	rejects, err := reject.ReadFile(ctx, m.Store, f.name)
	for i := range rejects {
		rejects[i].ID = f.FirstID + int64(i)
	}
	return rejects, err
}

// RejectExcerpt is a reject whose Value is a prefix of its record.
type RejectExcerpt struct {
	reject.Reject
	Bytes int64 // of the whole record
}

// ListNewest returns, newest first, at most limit of a cube's rejects with IDs below before,
// each with at most maxBytes of its record.
func (rs *Rejects) ListNewest(ctx context.Context, cube string, before int64, limit, maxBytes int) (excerpts []RejectExcerpt, err error) {
	files, err := rs.ListUnexpiredFiles(ctx, cube)
	for _, f := range slices.Backward(files) {
		if f.FirstID >= before || len(excerpts) == limit {
			continue
		}
		rejects, err := rs.files.ReadRejects(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, r := range slices.Backward(rejects) {
			if size := len(r.Value); r.ID < before && len(excerpts) < limit {
				r.Value, r.Key, r.Headers = slices.Clone(r.Value[:min(size, maxBytes)]), nil, nil
				r.Time = ClampTime(r.Time, time.UTC)
				excerpts = append(excerpts, RejectExcerpt{r, int64(size)})
			}
		}
	}
	return excerpts, err
}

// PurgeAll removes a cube's rejects, which stay counted, and returns their number.
func (rs *Rejects) PurgeAll(ctx context.Context, cube string) (count int64, err error) {
	err = rs.runCubeTx(ctx, cube, func(t *tx) {
		files := t.listAllRejectFiles(cube)
		count = CountRejects(files)
		t.retireRejectFiles(files)
		t.updateQuality(cube, (*qualityStats).clearRejectCounts)
	})
	return count, err
}

// RejectUsage is the number and the stored size of a cube's rejects.
type RejectUsage struct{ Count, Bytes, Limit int64 }

func (t *tx) getRejectUsage(cube string) RejectUsage {
	usage := RejectUsage{Limit: t.database.rejectLimit}
	t.queryRow(`SELECT CAST(COALESCE(SUM(reject_count), 0) AS BIGINT), CAST(COALESCE(SUM(size), 0) AS BIGINT)
		FROM reject_files JOIN files USING (id) WHERE cube = $1`, cube).scanColumns(&usage.Count, &usage.Bytes)
	return usage
}

// CheckLimit fails with a RejectLimitError if u.Bytes plus the size of added exceeds u.Limit.
func (u RejectUsage) CheckLimit(cube string, added []RejectFile) error {
	for _, f := range added {
		u.Bytes += f.size
	}
	if u.Bytes <= u.Limit {
		return nil
	}
	return &RejectLimitError{Cube: cube, Limit: u.Limit}
}

func (t *tx) listAllRejectFiles(cube string) []RejectFile { return t.listRejectFiles(cube, `TRUE`) }

// listRejectFiles returns, oldest first, the files that meet a condition, whose parameters start at $2.
func (t *tx) listRejectFiles(cube, condition string, args ...any) []RejectFile {
	return queryRows(t, func(f *RejectFile) []any {
		return []any{&f.id, &f.name, &f.size, &f.FirstID, &f.Count, &f.rawSize, &f.createdAt, &f.source}
	}, `SELECT id, name, size, first_id, reject_count, raw_size, created_at, source FROM reject_files JOIN files USING (id)
		WHERE cube = $1 AND `+condition+` ORDER BY first_id`, append([]any{cube}, args...)...)
}

// addRejectFiles inserts the rows of files, and assigns IDs to their rejects.
func (t *tx) addRejectFiles(cube string, files []RejectFile) {
	for _, f := range files {
		t.queryRow(`UPDATE cubes SET last_reject = last_reject + $1 WHERE name = $2 RETURNING last_reject - $1 + 1`, f.Count, cube).scanColumns(&f.FirstID)
		f.createdAt = cmp.Or(f.createdAt, t.readClock().getLatestTime())
		t.insertRejectFile(cube, f)
	}
}

func (t *tx) insertRejectFile(cube string, f RejectFile) {
	t.execSQL(`INSERT INTO reject_files VALUES ($1, $2, $3, $4, $5, $6, $7)`, f.id, cube, f.FirstID, f.Count, f.rawSize, f.createdAt, f.source)
}

// retireRejectFiles fails with ErrStale unless every file is ready.
func (t *tx) retireRejectFiles(files []RejectFile) {
	for _, f := range files {
		t.execSQL(`DELETE FROM reject_files WHERE id = $1`, f.id)
		t.checkPrecondition(t.transitionFileState(f.id, "ready", "retired"), "the rejects in %s were replayed, purged or expired", f.name)
	}
}

package catalog

import (
	"context"
	"errors"
	"time"

	"streamcube/segment/reject"
)

// A batch with one bad record writes a file, so small files are compacted: at least
// minCompactionFiles at a time, and only within one period, since a file expires as a whole.
const (
	minCompactionFiles = 32
	compactionPeriod   = 24 * time.Hour
)

// CompactFiles replaces each long run of a cube's small reject files by one file.
func (rs *Rejects) CompactFiles(ctx context.Context, cube string) error {
	var files []RejectFile
	err := rs.runReadTx(ctx, func(t *tx) {
		if !t.isPinned() {
			files = t.listAllRejectFiles(cube)
		}
	})
	for err == nil && len(files) > 0 {
		fileCount := countCompactableFiles(files)
		if fileCount >= minCompactionFiles {
			err = rs.replaceFiles(ctx, cube, files[:fileCount])
		}
		files = files[fileCount:]
	}
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}

// countCompactableFiles returns the length of the longest prefix of files that can be combined into one: at least 1.
func countCompactableFiles(files []RejectFile) int {
	period, rawSize := compactionPeriod.Microseconds(), files[0].rawSize
	for i := 1; i < len(files); i++ {
		previous, f := files[i-1], files[i]
		rawSize += f.rawSize
		if rawSize > reject.TargetFileSize || f.FirstID != previous.FirstID+previous.Count || f.source != previous.source ||
			f.createdAt/period != previous.createdAt/period {
			return i
		}
	}
	return len(files)
}

func (rs *Rejects) replaceFiles(ctx context.Context, cube string, inputs []RejectFile) error {
	var rejects []reject.Reject
	var createdAt int64
	for _, f := range inputs {
		fileRejects, err := rs.files.ReadRejects(ctx, f)
		if err != nil {
			return err
		}
		rejects, createdAt = append(rejects, fileRejects...), max(createdAt, f.createdAt)
	}
	output, err := rs.files.WriteRejects(ctx, cube, rejects, &inputs[0])
	if err != nil {
		return err
	}
	output.createdAt = createdAt
	return rs.files.publishFiles(ctx, getCubeLock(cube), []fileRecord{output.fileRecord}, func(t *tx) {
		t.requireCube(cube)
		t.checkPrecondition(!t.isPinned(), "a replay may be reading the rejects") // its commit needs these files to be ready
		t.retireRejectFiles(inputs)
		t.insertRejectFile(cube, output)
	})
}

package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack is only a hint. It does not wait, so any I/O error is still Sync's to report.
func startWriteBack(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}

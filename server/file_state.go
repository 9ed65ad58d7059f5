package server

import "os"

// fileState detects that a file has changed, and has then stayed the same between two polls with no writer.
type fileState struct {
	path string
	// The file's metadata at the last poll, and at the last read. Nil means that the file was missing.
	polledInfo, readInfo os.FileInfo
	isRead               bool
}

// pollForChange reports whether the file should be read now.
func (f *fileState) pollForChange() bool {
	previous := f.polledInfo
	f.polledInfo, _ = os.Stat(f.path) // the later read reports the error
	return isSameFile(f.polledInfo, previous) && (!f.isRead || !isSameFile(f.polledInfo, f.readInfo)) && !isOpenForWriting(f.path)
}

// isUnchanged reports whether the file is still as it was at the last poll.
func (f *fileState) isUnchanged() bool {
	info, _ := os.Stat(f.path)
	return isSameFile(info, f.polledInfo)
}

func (f *fileState) markRead() { f.readInfo, f.isRead = f.polledInfo, true }

// isSameFile compares the mode too, since chmod corrects an unreadable file.
func isSameFile(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

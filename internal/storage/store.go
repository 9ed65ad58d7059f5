// Package storage stores immutable files. All their I/O passes through the Store interface.
package storage

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"
)

// Store stores files under slash-separated names. The error for a missing file is fs.ErrNotExist.
//
// Files are never renamed. A file is valid once the catalog commits it, and may be incomplete until then.
type Store interface {
	// Create starts a file that does not exist yet.
	Create(ctx context.Context, name string) (Writer, error)
	Open(ctx context.Context, name string) (File, error)
	// List returns the files whose names start with prefix.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Delete removes a file, if it exists.
	Delete(ctx context.Context, name string) error
	// CreateScratch returns an unlinked local file, whose space is freed on Close or after a crash.
	CreateScratch(ctx context.Context) (ScratchFile, error)
}

// ScratchFile is a file whose bytes can be read as soon as they are written.
type ScratchFile interface {
	io.Writer
	File
}

// Writer writes a new file.
type Writer interface {
	io.WriteCloser
	// Sync must be called after the last write. Once it succeeds, the file and its name survive a crash.
	Sync() error
}

// File reads a file, and is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Entry describes a file.
type Entry struct {
	Name    string
	Size    int64
	ModTime time.Time
}

// WriteFile creates a file, calls fill to write it, and syncs it. After an error, a partial file may remain.
func WriteFile(ctx context.Context, s Store, name string, writeContent func(io.Writer) error) error {
	file, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 128<<10)
	if err = writeContent(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

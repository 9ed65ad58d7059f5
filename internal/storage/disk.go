package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// writeBackBytes is the interval between write-back hints. They overlap disk I/O with computation, and shorten the
// final Sync.
const writeBackBytes = 4 << 20

type diskStore struct{ root string }

// NewDisk returns the store in a local directory, which is created on first use.
func NewDisk(directory string) Store { return diskStore{filepath.Clean(directory)} }

func (d diskStore) resolvePath(name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", fmt.Errorf("%q is not a valid file name in the store: %w", name, err)
	}
	return filepath.Join(d.root, local), nil
}

func (d diskStore) Create(_ context.Context, name string) (Writer, error) {
	path, err := d.resolvePath(name)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return nil, err
	}
	return &diskWriter{file: file, depth: strings.Count(name, "/")}, nil
}

func (d diskStore) Open(_ context.Context, name string) (File, error) {
	path, err := d.resolvePath(name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return diskFile{file, info.Size()}, nil
}

func (d diskStore) List(_ context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	err := fs.WalkDir(os.DirFS(d.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(name, prefix) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				entries = append(entries, Entry{name, info.Size(), info.ModTime()})
			}
		}
		return ignoreNotExist(err)
	})
	return entries, err
}

func (d diskStore) Delete(_ context.Context, name string) error {
	path, err := d.resolvePath(name)
	if err != nil {
		return err
	}
	return ignoreNotExist(os.Remove(path))
}

// CreateScratch uses the store's directory, because the system's temporary directory may be in memory.
func (d diskStore) CreateScratch(context.Context) (ScratchFile, error) {
	file, err := d.createUnlinkedFile()
	if err != nil {
		return nil, err
	}
	return &diskScratch{File: file}, nil
}

func (d diskStore) createUnlinkedFile() (*os.File, error) {
	if err := os.MkdirAll(d.root, 0o750); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(d.root, "scratch-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type diskScratch struct {
	*os.File
	size atomic.Int64
}

func (s *diskScratch) Write(data []byte) (int, error) {
	n, err := s.File.Write(data)
	s.size.Add(int64(n))
	return n, err
}

func (s *diskScratch) Size() int64 { return s.size.Load() }

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

type diskWriter struct {
	file                          *os.File
	depth                         int // the number of directories between the store's root and the file
	writtenBytes, writeBackOffset int64
}

func (w *diskWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if w.writtenBytes += int64(n); w.writtenBytes-w.writeBackOffset >= writeBackBytes {
		startWriteBack(w.file, w.writeBackOffset, w.writtenBytes-w.writeBackOffset)
		w.writeBackOffset = w.writtenBytes
	}
	return n, err
}

// Sync also syncs each directory up to the parent of the store's root: any of them may be new, and a crash that
// lost its entry would lose the file.
func (w *diskWriter) Sync() error {
	err, directory := w.file.Sync(), w.file.Name()
	for level := 0; err == nil && level < w.depth+2; level++ {
		directory = filepath.Dir(directory)
		err = syncDirectory(directory)
	}
	return err
}

func (w *diskWriter) Close() error { return w.file.Close() }

func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

// Package storagetest provides an in-memory store that can fail or crash at any step.
package storagetest

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"streamcube/internal/storage"
	"streamcube/segment/format"
)

// Memory is a storage.Store that tracks which bytes have been synced.
type Memory struct {
	// BeforeStep, if set, is called before each create, write, sync, close and delete. An error fails the step; a
	// failed write still stores half of its bytes.
	BeforeStep func(step, name string) error

	mu    sync.Mutex
	files map[string]*file
}

type file struct {
	data       []byte
	syncedSize int // bytes; -1 until the directory entry is synced
	modified   time.Time
}

// NewMemoryWithFile returns a store with one file.
func NewMemoryWithFile(name string, data []byte) *Memory {
	return &Memory{files: map[string]*file{name: {data: data, syncedSize: len(data)}}}
}

// SimulateCrash returns a copy of the store after a power loss. Unsynced bytes are lost, or half of them if isTorn.
func (m *Memory) SimulateCrash(isTorn bool) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	recovered := &Memory{files: map[string]*file{}}
	for name, f := range m.files {
		size := f.syncedSize
		if isTorn {
			size = (max(size, 0) + len(f.data)) / 2
		}
		if size >= 0 {
			recovered.files[name] = &file{slices.Clone(f.data[:size]), size, f.modified}
		}
	}
	return recovered
}

// runStep calls BeforeStep, and then calls apply with the mutex held.
func (m *Memory) runStep(step, name string, apply func(failed bool) error) error {
	var failure error
	if m.BeforeStep != nil {
		failure = m.BeforeStep(step, name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := apply(failure != nil); failure == nil {
		failure = err
	}
	if failure != nil {
		return &fs.PathError{Op: step, Path: name, Err: failure}
	}
	return nil
}

// Create implements storage.Store.
func (m *Memory) Create(_ context.Context, name string) (storage.Writer, error) {
	w := writer{m, name, &file{syncedSize: -1, modified: time.Now()}}
	return w, m.runStep("create", name, func(failed bool) error {
		if m.files == nil {
			m.files = map[string]*file{}
		}
		if m.files[name] != nil {
			return fs.ErrExist
		}
		if !failed {
			m.files[name] = w.file
		}
		return nil
	})
}

// Open implements storage.Store.
func (m *Memory) Open(_ context.Context, name string) (storage.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.files[name]; f != nil {
		return reader{bytes.NewReader(f.data)}, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// List implements storage.Store.
func (m *Memory) List(_ context.Context, prefix string) (entries []storage.Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, f := range m.files {
		if strings.HasPrefix(name, prefix) {
			entries = append(entries, storage.Entry{Name: name, Size: int64(len(f.data)), ModTime: f.modified})
		}
	}
	return entries, nil
}

// Delete implements storage.Store.
func (m *Memory) Delete(_ context.Context, name string) error {
	return m.runStep("delete", name, func(failed bool) error {
		if !failed {
			delete(m.files, name)
		}
		return nil
	})
}

// CreateScratch implements storage.Store.
func (m *Memory) CreateScratch(context.Context) (storage.ScratchFile, error) {
	return scratchFile{writer{m, "scratch", &file{}}}, m.runStep("create", "scratch", func(bool) error { return nil })
}

type scratchFile struct{ writer }

func (s scratchFile) newReader() *bytes.Reader {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	return bytes.NewReader(s.file.data)
}

func (s scratchFile) ReadAt(data []byte, offset int64) (int, error) {
	return s.newReader().ReadAt(data, offset)
}

func (s scratchFile) Size() int64 { return s.newReader().Size() }

type reader struct{ *bytes.Reader }

func (reader) Close() error { return nil }

type writer struct {
	store *Memory
	name  string
	file  *file
}

func (w writer) Write(data []byte) (int, error) {
	err := w.store.runStep("write", w.name, func(failed bool) error {
		if failed {
			data = data[:len(data)/2]
		}
		w.file.data = append(w.file.data, data...)
		return nil
	})
	return len(data), err
}

func (w writer) Sync() error {
	return w.store.runStep("sync", w.name, func(failed bool) error {
		if !failed {
			w.file.syncedSize = len(w.file.data)
		}
		return nil
	})
}

func (w writer) Close() error {
	return w.store.runStep("close", w.name, func(bool) error { return nil })
}

// GenerateDamagedCopies yields two copies of data for each offset: one with a bit flipped there, and one truncated
// there.
func GenerateDamagedCopies(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for offset := range data {
			flipped := slices.Clone(data)
			flipped[offset] ^= 1 << (offset % 8)
			if !yield(offset, flipped) || !yield(offset, data[:offset]) {
				return
			}
		}
	}
}

// GetExpectedError returns the error for a damaged copy of a sectioned file. No checksum covers
// the trailer's version, so a change there is reported as an unsupported version.
func GetExpectedError(original, damaged []byte) error {
	versionOffset := len(original) - 8
	if len(damaged) == len(original) && !bytes.HasPrefix(damaged[versionOffset:], original[versionOffset:][:4]) {
		return format.ErrUnsupportedVersion
	}
	return format.ErrDamaged
}

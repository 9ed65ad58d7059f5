package catalog

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"streamcube/internal/storage"
	"streamcube/segment/format"
)

// checkedStore wraps the catalog's store. It verifies the store's identity before a change, compares each
// opened file with its row, and records missing or damaged files.
type checkedStore struct {
	storage.Store
	files              *FileManager
	address            string
	isIdentityVerified atomic.Bool
}

func (s *checkedStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if err := s.checkIdentity(ctx); err != nil {
		return nil, err
	}
	return s.Store.Create(ctx, name)
}

func (s *checkedStore) Delete(ctx context.Context, name string) error {
	if err := s.checkIdentity(ctx); err != nil {
		return err
	}
	return s.Store.Delete(ctx, name)
}

// List omits the marker file.
func (s *checkedStore) List(ctx context.Context, prefix string) (entries []storage.Entry, err error) {
	if err := s.checkIdentity(ctx); err != nil {
		return nil, err
	}
	allEntries, err := s.Store.List(ctx, prefix)
	for _, e := range allEntries {
		if !markerNamePattern.MatchString(e.Name) {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func (s *checkedStore) Open(ctx context.Context, name string) (storage.File, error) {
	opened, err := s.Store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if mismatch := s.checkIdentity(ctx); mismatch != nil { // a wrong store is this process's error, not the file's
			return nil, mismatch
		}
		s.files.RecordProblem(ctx, name, fmt.Errorf("%s is missing", name))
	}
	if err != nil {
		return nil, err
	}
	f := checkedFile{opened, func(damage error) { s.files.RecordProblem(context.WithoutCancel(ctx), name, damage) }}
	if err := s.verifyFileTrailer(ctx, name, f); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return f, nil
}

// verifyFileTrailer detects a well-formed file that differs from the one that was committed.
func (s *checkedStore) verifyFileTrailer(ctx context.Context, name string, f checkedFile) error {
	var expected fileRecord
	err := s.files.runReadTx(ctx, func(t *tx) {
		t.queryRow(`SELECT size, trailer FROM files WHERE name = $1`, name).scanColumns(&expected.size, &expected.trailer)
	})
	if err != nil || expected.trailer == "" {
		return err
	}
	trailer, err := readTrailer(f)
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if f.Size() != expected.size || trailer != expected.trailer {
		err = fmt.Errorf("%s is %w: it has %d bytes and the trailer %s, and the catalog recorded %d and %s",
			name, format.ErrDamaged, f.Size(), trailer, expected.size, expected.trailer)
		f.ReportDamage(err)
	}
	return err
}

func readTrailer(f storage.File) (string, error) {
	trailer := make([]byte, min(f.Size(), format.TrailerSize))
	if n, err := f.ReadAt(trailer, f.Size()-int64(len(trailer))); n < len(trailer) {
		return "", err
	}
	return hex.EncodeToString(trailer), nil
}

type checkedFile struct {
	storage.File
	reportDamage func(error)
}

// ReportDamage implements format.DamageReporter.
func (f checkedFile) ReportDamage(damage error) { f.reportDamage(damage) }

// RecordProblem marks a ready file's cube unhealthy until MarkIntact is called.
func (m *FileManager) RecordProblem(ctx context.Context, name string, problem error) {
	// The failed read reports its own error, whether or not this is stored.
	_ = m.runWriteTx(ctx, noLock, func(t *tx) {
		t.execSQL(`UPDATE files SET problem = $1 WHERE name = $2 AND state = 'ready' AND problem <> $1`, sanitizeText(problem.Error()), name)
	})
}

// MarkIntact clears the problem of a file that has been verified, and records its trailer if format 1 did not.
func (m *FileManager) MarkIntact(ctx context.Context, name string) error {
	var isOutdated bool
	err := m.runReadTx(ctx, func(t *tx) {
		isOutdated = t.queryRow(`SELECT 1 FROM files WHERE name = $1 AND (trailer = '' OR problem <> '')`, name).scanColumns(new(int))
	})
	if err != nil || !isOutdated {
		return err
	}
	f, err := m.Store.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	trailer, err := readTrailer(f)
	if err != nil {
		return err
	}
	return m.runWriteTx(ctx, noLock, func(t *tx) {
		t.execSQL(`UPDATE files SET size = $1, trailer = $2, problem = '' WHERE name = $3`, f.Size(), trailer, name)
	})
}

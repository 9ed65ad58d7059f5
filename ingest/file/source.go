// Package file reads the records of JSON, CSV, Parquet, Avro and Arrow files, in chunks that are decoded in parallel.
package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest"
)

// Options configure a Source.
type Options struct {
	Cube  *cube.Cube
	Paths []string // from ExpandPaths
	Stdin io.Reader
	// LoadedFiles are the files already in the cube. A file with equal content is skipped; a prefix or an extension of one
	// is an error.
	LoadedFiles []catalog.LoadedFile
	// Force loads each file even if its content overlaps LoadedFiles or an earlier file of Paths.
	Force bool
	// HeadOnly is for reading only the first records: no file is fingerprinted before its records are returned.
	HeadOnly bool
}

// SkippedFile is a file with the same content as one loaded before.
type SkippedFile struct{ Name, DuplicateOf string }

// Source reads files one after another.
type Source struct {
	Options
	// SkippedFiles is complete once Next has returned io.EOF.
	SkippedFiles []SkippedFile
	// SkippedTitles has the CSV files that had rows above their header. It is also complete at io.EOF.
	SkippedTitles []SkippedTitle

	ctx       context.Context
	cancel    context.CancelFunc
	readFiles []catalog.LoadedFile

	file            *openedFile
	reader          chunkReader
	recordCount     int64 // of the open file, so far
	deferredTracker chunkTracker

	finishedBytes atomic.Int64
	currentInput  atomic.Pointer[input]
}

// NewSource returns a source that reads until ctx ends or it is closed.
func NewSource(ctx context.Context, options Options) *Source {
	s := &Source{Options: options}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// Close stops reading.
func (s *Source) Close() {
	s.cancel()
	s.closeFile()
}

// Next implements ingest.Source. In an Avro file it may exceed maxRecordCount by less than one block.
func (s *Source) Next(ctx context.Context, maxRecordCount int) (ingest.Chunk, error) {
	for s.reader != nil || len(s.Paths) > 0 {
		chunk, err := s.advanceReader(ctx, maxRecordCount)
		if _, hasLine := errors.AsType[*lineError](err); hasLine {
			err = fmt.Errorf("%s, %w", s.file.name, err)
		} else if err != nil && s.file != nil {
			err = fmt.Errorf("%s: %w", s.file.name, err)
		}
		if err != nil || chunk.RecordCount > 0 {
			return chunk, err
		}
	}
	s.deferredTracker.pendingChunks.Wait()
	return ingest.Chunk{}, cmp.Or(s.deferredTracker.getError(), io.EOF)
}

// WriteCheckpoint implements ingest.Source.
func (s *Source) WriteCheckpoint(edit *catalog.Edit) {
	if edit.Files, edit.Force = s.readFiles, s.Force; s.Force {
		return
	}
	edit.KnownFiles = map[string]bool{}
	for _, f := range s.LoadedFiles {
		edit.KnownFiles[f.Hash] = true
	}
}

func (s *Source) advanceReader(ctx context.Context, maxRecordCount int) (ingest.Chunk, error) {
	if s.reader == nil {
		return ingest.Chunk{}, s.openNextFile()
	}
	if err := s.file.tracker.getError(); err != nil {
		return ingest.Chunk{}, err
	}
	chunk, err := s.reader.readChunk(ctx, maxRecordCount)
	if errors.Is(err, io.EOF) {
		return ingest.Chunk{}, s.finishFile()
	}
	s.recordCount += int64(chunk.RecordCount)
	return chunk, err
}

// openNextFile leaves the source with no reader if it skips the file.
func (s *Source) openNextFile() error {
	in, err := openInput(s.Paths[0], s.Stdin, s.Cube.GetTextEncoding())
	if err != nil {
		return err
	}
	s.Paths, s.file, s.recordCount = s.Paths[1:], newOpenedFile(s.ctx, in, s.Cube), 0
	s.file.isHeadOnly, s.file.deferredTracker = s.HeadOnly, &s.deferredTracker
	if err := s.file.startReading(); err != nil {
		return err
	}
	if skip, err := s.skipIfLoaded(); skip || err != nil {
		return err
	}
	s.currentInput.Store(in)
	if s.reader, err = detectFormat(s.file)(s.file); s.file.titleRowCount > 0 {
		s.SkippedTitles = append(s.SkippedTitles, SkippedTitle{s.file.name, s.file.titleRowCount})
	}
	return err
}

// finishFile closes the file. It does not record one without records, which would be a prefix of many others.
func (s *Source) finishFile() error {
	s.file.tracker.pendingChunks.Wait()
	if err := cmp.Or(s.file.tracker.getError(), s.file.blocks.drainBlocks(s.ctx)); err != nil {
		return err
	}
	if s.recordCount > 0 {
		current := s.file.describeContent(s.recordCount)
		if err := s.checkPrefixes(current); err != nil {
			return err
		}
		s.readFiles = append(s.readFiles, current)
	}
	s.closeFile()
	return nil
}

func (s *Source) closeFile() {
	if s.file != nil {
		s.currentInput.Store(nil)
		s.finishedBytes.Add(max(s.file.size, s.file.bytesRead.Load()))
		s.file.close()
	}
	s.file, s.reader = nil, nil
}

// GetBytesRead returns how many stored bytes have been read. Any goroutine may call it.
func (s *Source) GetBytesRead() int64 {
	byteCount := s.finishedBytes.Load()
	if in := s.currentInput.Load(); in != nil {
		byteCount += in.bytesRead.Load()
	}
	return byteCount
}

// ComputeTotalSize returns the stored bytes of files, or -1 if one is a pipe.
func ComputeTotalSize(paths []string) (total int64) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == StandardInput || err != nil || !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return total
}

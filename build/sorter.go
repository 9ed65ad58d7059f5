package build

import (
	"context"
	"sync"

	"streamcube/internal/storage"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// maxMergeFanIn limits the runs merged in one pass, because each has a block in memory.
const maxMergeFanIn = 64

// externalSorter combines sorted tables whose key ranges may overlap. It spills to a scratch file above
// chunkBytes.
type externalSorter struct {
	ctx        context.Context
	store      storage.Store
	chunkBytes int64 // the maximum size of the buffered rows
	emit       func(*cuboid.Table) error

	mu            sync.Mutex
	buffered      []*cuboid.Table
	bufferedBytes int64
	scratch       *segment.ScratchFile
	runs          []*segment.SortedRun
}

// addTable adds a sorted table. It is safe for concurrent use.
func (s *externalSorter) addTable(t *cuboid.Table) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.Len() == 0 {
		return nil
	}
	size := t.GetMemorySize(0, t.Len())
	if s.bufferedBytes+size > s.chunkBytes {
		if err := s.spillBuffer(); err != nil {
			return err
		}
	}
	s.buffered, s.bufferedBytes = append(s.buffered, t), s.bufferedBytes+size
	return s.ctx.Err()
}

// spillBuffer writes the buffered tables as one run.
func (s *externalSorter) spillBuffer() (err error) {
	if len(s.buffered) == 0 {
		return nil
	}
	if s.scratch == nil {
		if s.scratch, err = segment.NewScratchFile(s.ctx, s.store); err != nil {
			return err
		}
	}
	run := s.scratch.NewRun()
	s.runs = append(s.runs, run)
	return s.drainBuffer(run.AppendRows)
}

func (s *externalSorter) drainBuffer(emit func(*cuboid.Table) error) error {
	buffered := s.buffered
	if s.buffered, s.bufferedBytes = nil, 0; len(buffered) == 0 {
		return nil
	}
	return emit(cuboid.MergeTables(buffered))
}

// flushRows emits, in order, all the rows added so far.
func (s *externalSorter) flushRows() error {
	if len(s.runs) == 0 {
		return s.drainBuffer(s.emit)
	}
	defer s.discardRuns()
	err := s.spillBuffer()
	for err == nil && len(s.runs) > maxMergeFanIn {
		run := s.scratch.NewRun()
		err, s.runs = s.mergeRuns(s.runs[:maxMergeFanIn], run.AppendRows), append(s.runs[maxMergeFanIn:], run)
	}
	if err != nil {
		return err
	}
	return s.mergeRuns(s.runs, s.emit)
}

// mergeRuns combines runs, a range of keys at a time.
func (s *externalSorter) mergeRuns(runs []*segment.SortedRun, emit func(*cuboid.Table) error) error {
	cursors := make([]*segment.RunCursor, len(runs))
	for i, run := range runs {
		cursors[i] = run.NewCursor()
	}
	for _, boundary := range segment.ComputeRangeBoundaries(runs, s.chunkBytes) {
		var tables []*cuboid.Table
		for _, cursor := range cursors {
			t, err := cursor.ReadRowsBefore(boundary)
			if err != nil {
				return err
			}
			if t.Len() > 0 {
				tables = append(tables, t)
			}
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
		if len(tables) > 0 {
			if err := emit(cuboid.MergeTables(tables)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *externalSorter) discardRuns() {
	if s.scratch != nil {
		_ = s.scratch.Close() // the content is no longer needed
	}
	s.scratch, s.runs = nil, nil
}

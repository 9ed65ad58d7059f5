package segment

import (
	"context"
	"slices"
	"sort"

	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
	"streamcube/segment/format"
)

// ScratchFile is a temporary file for rows that do not fit in memory. Different runs in it may be written or read
// concurrently. It is deleted on Close or after a crash.
type ScratchFile struct {
	writer *format.SectionWriter
	reader *format.SectionReader
}

// NewScratchFile returns an empty scratch file.
func NewScratchFile(ctx context.Context, store storage.Store) (*ScratchFile, error) {
	file, err := store.CreateScratch(ctx)
	if err != nil {
		return nil, err
	}
	return &ScratchFile{format.NewSectionWriter(file), &format.SectionReader{File: file, Name: "a scratch file"}}, nil
}

// Close closes and deletes the file.
func (s *ScratchFile) Close() error { return s.reader.Close() }

// SortedRun is a sequence of sorted rows in a scratch file.
type SortedRun struct {
	scratch    *ScratchFile
	writer     blockWriter
	emptyTable *cuboid.Table // provides the dictionaries and measure types of the rows
}

// NewRun starts a run.
func (s *ScratchFile) NewRun() *SortedRun {
	return &SortedRun{scratch: s, writer: blockWriter{file: s.writer}}
}

// AppendRows appends rows whose keys are greater than all previous keys.
func (r *SortedRun) AppendRows(t *cuboid.Table) error {
	if r.emptyTable == nil {
		r.emptyTable = t.NewEmpty(0)
	}
	return r.writer.appendRows(t)
}

// GetLayout returns the key layout. The run must not be empty.
func (r *SortedRun) GetLayout() cuboid.Layout { return r.emptyTable.Layout }

// ComputeRangeBoundaries returns ascending keys that divide the rows of runs into ranges of about targetBytes of
// memory. The last boundary is nil, which means no upper bound.
func ComputeRangeBoundaries(runs []*SortedRun, targetBytes int64) []cuboid.Key {
	type blockStart struct {
		key    cuboid.Key
		memory int64
	}
	var starts []blockStart
	for _, r := range runs {
		for i, b := range r.listBlocks() {
			starts = append(starts, blockStart{b.getFirstKey(), r.writer.blockMemorySizes[i]})
		}
	}
	slices.SortFunc(starts, func(a, b blockStart) int { return slices.Compare(a.key, b.key) })
	var boundaries []cuboid.Key
	var rangeBytes int64
	for _, s := range starts {
		if rangeBytes >= targetBytes {
			boundaries, rangeBytes = append(boundaries, s.key), 0
		}
		rangeBytes += s.memory
	}
	return append(boundaries, nil)
}

func (r *SortedRun) listBlocks() []block {
	return parseBlockIndex(r.writer.index, len(r.emptyTable.Keys), len(r.emptyTable.Measures))
}

// RunCursor reads a run sequentially.
type RunCursor struct {
	run      *SortedRun
	blocks   []block // not yet fully read
	rowIndex int     // of the next row in blocks[0]

	buffer    []byte
	keys      cuboid.Keys
	selection []uint32
}

// NewCursor returns a cursor at the first row. The run must not be empty.
func (r *SortedRun) NewCursor() *RunCursor { return &RunCursor{run: r, blocks: r.listBlocks()} }

// ReadRowsBefore returns the unread rows whose keys are less than bound, or all unread rows if bound is nil.
func (c *RunCursor) ReadRowsBefore(bound cuboid.Key) (*cuboid.Table, error) {
	isBelowBound := func(key cuboid.Key) bool { return bound == nil || slices.Compare(key, bound) < 0 }
	blockCount, rowCount := 0, 0
	for ; blockCount < len(c.blocks) && isBelowBound(c.blocks[blockCount].getFirstKey()); blockCount++ {
		rowCount += c.blocks[blockCount].getRowCount()
	}
	t := c.run.emptyTable.NewEmpty(rowCount)
	for _, b := range c.blocks[:blockCount] {
		var err error
		if c.keys, c.buffer, err = b.readKeys(c.run.scratch.reader, c.keys, c.buffer); err != nil {
			return nil, err
		}
		end := c.rowIndex + sort.Search(b.getRowCount()-c.rowIndex, func(i int) bool { return !isBelowBound(c.keys.GetKey(c.rowIndex + i)) })
		if err := c.readBlockRows(t, b, end); err != nil {
			return nil, err
		}
		if c.rowIndex = end; end == b.getRowCount() {
			c.blocks, c.rowIndex = c.blocks[1:], 0
		}
	}
	return t, nil
}

// readBlockRows appends the rows [c.rowIndex, end) of b to t.
func (c *RunCursor) readBlockRows(t *cuboid.Table, b block, end int) (err error) {
	if end == c.rowIndex {
		return nil
	}
	var selection []uint32
	if end-c.rowIndex < b.getRowCount() {
		c.selection = vector.ResizeSlice(c.selection, end-c.rowIndex)
		for i := range c.selection {
			c.selection[i] = uint32(c.rowIndex + i)
		}
		selection = c.selection
	}
	for w, words := range c.keys {
		t.Keys[w] = append(t.Keys[w], words[c.rowIndex:end]...)
	}
	for m := 0; m < len(t.Measures) && err == nil; m++ {
		c.buffer, err = b.readMeasure(c.run.scratch.reader, m, t.Measures[m], selection, c.buffer)
	}
	return err
}

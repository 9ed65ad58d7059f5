package segment

import (
	"fmt"
	"sync"

	"streamcube/internal/aggregate"
	"streamcube/internal/bitpack"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
	"streamcube/segment/format"
)

const (
	// maxBlockMemory limits the block size when cells contain large sets.
	maxBlockMemory = 128 << 10
	// flushThresholdBytes is the write size, small enough that the encoded blocks are still in the CPU cache.
	flushThresholdBytes = 256 << 10
)

// blockWriter writes sorted rows as blocks, and builds their index.
type blockWriter struct {
	file                *format.SectionWriter
	index               []int64
	blockMemorySizes    []int64 // in bytes, by block
	rowCount, byteCount int64
}

// pendingBlocks buffers blocks that are encoded but not yet written.
type pendingBlocks struct {
	data                  []byte
	relativeOffsetIndexes []int // the index fields whose offsets are still relative to data
	deltas                []uint64
}

var pendingBlocksPool = sync.Pool{New: func() any { return new(pendingBlocks) }}

func (w *blockWriter) appendRows(t *cuboid.Table) error {
	measures := make([]aggregate.StoredColumn, len(t.Measures))
	for m, column := range t.Measures {
		var isStored bool
		if measures[m], isStored = column.(aggregate.StoredColumn); !isStored {
			return fmt.Errorf("measure %d is a query accumulator (%T), which has no storage format", m, column)
		}
	}
	p := pendingBlocksPool.Get().(*pendingBlocks)
	defer pendingBlocksPool.Put(p)
	for from := 0; from < t.Len(); {
		rowCount := min(maxBlockRows, t.Len()-from)
		for rowCount > 1 && t.GetMemorySize(from, from+rowCount) > maxBlockMemory {
			rowCount /= 2
		}
		w.encodeBlock(p, t, measures, from, from+rowCount)
		if from += rowCount; len(p.data) >= flushThresholdBytes || from == t.Len() {
			w.flushBlocks(p)
		}
	}
	return w.file.GetError()
}

func (w *blockWriter) encodeBlock(p *pendingBlocks, t *cuboid.Table, measures []aggregate.StoredColumn, from, to int) {
	w.rowCount, w.blockMemorySizes = w.rowCount+int64(to-from), append(w.blockMemorySizes, t.GetMemorySize(from, to))
	w.index = append(w.index, int64(to-from))
	for _, row := range []int{from, to - 1} {
		for _, words := range t.Keys {
			w.index = append(w.index, int64(words[row]))
		}
	}
	w.endSection(p, p.encodeKeys(t.Keys, from, to))
	for _, column := range measures {
		w.endSection(p, column.EncodeRange(p.data, from, to))
	}
}

// encodeKeys delta-encodes the first word of each key, and bit-packs all words.
func (p *pendingBlocks) encodeKeys(keys cuboid.Keys, from, to int) []byte {
	p.deltas = vector.ResizeSlice(p.deltas, to-from)
	previous := keys[0][from]
	for i, word := range keys[0][from:to] {
		p.deltas[i], previous = word-previous, word
	}
	data := bitpack.Append(p.data, p.deltas)
	for _, words := range keys[1:] {
		data = bitpack.Append(data, words[from:to])
	}
	return data
}

// endSection records the bytes that data has after p.data as one section.
func (w *blockWriter) endSection(p *pendingBlocks, data []byte) {
	p.relativeOffsetIndexes = append(p.relativeOffsetIndexes, len(w.index))
	w.index = format.NewSection(int64(len(p.data)), data[len(p.data):]).AppendTo(w.index)
	p.data = data
}

func (w *blockWriter) flushBlocks(p *pendingBlocks) {
	offset := w.file.AppendBytes(p.data)
	for _, fieldIndex := range p.relativeOffsetIndexes {
		w.index[fieldIndex] += offset
	}
	w.byteCount += int64(len(p.data))
	p.data, p.relativeOffsetIndexes = p.data[:0], p.relativeOffsetIndexes[:0]
}

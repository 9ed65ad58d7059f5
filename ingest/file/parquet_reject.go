package file

import (
	"slices"
	"sync"

	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

// maxOtherFieldsMemory bounds the pages of one otherFieldsCursor. The fields past it are omitted from rejects.
const maxOtherFieldsMemory = 64 << 20

// otherFieldsCursor is a cursor over the fields of a row group that only rejects need.
type otherFieldsCursor struct {
	columns []*parquetColumn // of each column of RowEncoder.UnreadFields; nil for a list, or if it cannot be read
	nextRow int64
	indexes [maxColumnarChunkRows]int32
}

// otherFieldsPool holds a row group's idle cursors. Its chunks are decoded concurrently and a cursor only
// moves forward, so there is about one cursor for each worker, and each passes over the row group once.
type otherFieldsPool struct {
	mutex sync.Mutex
	idle  []*otherFieldsCursor // sorted by nextRow
}

// takeCursor returns the cursor that is closest before row, or nil.
func (p *otherFieldsPool) takeCursor(row int64) *otherFieldsCursor {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, cursor := range slices.Backward(p.idle) {
		if cursor.nextRow <= row {
			p.idle = slices.Delete(p.idle, i, i+1)
			return cursor
		}
	}
	return nil
}

func (p *otherFieldsPool) putCursor(cursor *otherFieldsCursor) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, cursor)
	slices.SortFunc(p.idle, func(a, b *otherFieldsCursor) int { return int(a.nextRow - b.nextRow) })
}

// otherFieldsLease is a chunk's use of a cursor, which it takes at its first reject.
type otherFieldsLease struct {
	reader *parquetReader
	group  *rowGroup
	start  int64 // the index of the chunk's first row in group
	cursor *otherFieldsCursor
}

func (l *otherFieldsLease) releaseCursor() {
	if l.cursor != nil {
		l.group.otherFields.putCursor(l.cursor)
	}
}

// fillCells implements columnarRow.fillUnreadFields. A corrupt field is omitted: the load does not depend on it.
func (l *otherFieldsLease) fillCells(cells []scalar.Cell, chunkRow int) (err error) {
	defer recoverCorruption(&err)
	row := l.start + int64(chunkRow)
	if l.cursor == nil || l.cursor.nextRow > row {
		if l.cursor = l.group.otherFields.takeCursor(row); l.cursor == nil {
			l.cursor = l.openCursor()
		}
	}
	for i, fieldIndex := range l.reader.encoder.UnreadIndexes {
		if l.reader.fields[fieldIndex].IsList {
			cells[i].Form = scalar.Nested
		} else if l.cursor.columns[i] == nil || l.cursor.readCell(&cells[i], i, row) != nil {
			cells[i].Form, l.cursor.columns[i] = decode.Omitted, nil
		}
	}
	l.cursor.nextRow = row + 1
	return nil
}

func (l *otherFieldsLease) openCursor() *otherFieldsCursor {
	r := l.reader
	cursor, remainingMemory := &otherFieldsCursor{columns: make([]*parquetColumn, len(r.encoder.UnreadIndexes))}, int64(maxOtherFieldsMemory)
	for i, fieldIndex := range r.encoder.UnreadIndexes {
		if r.fields[fieldIndex].IsList {
			continue
		}
		column, err := openParquetColumn(r.file, l.group.index, r.leaves[fieldIndex], decode.NewSetter(r.encoder.UnreadFields, i))
		if err == nil && column.memorySize <= remainingMemory {
			cursor.columns[i], remainingMemory = column, remainingMemory-column.memorySize
		}
	}
	return cursor
}

// readCell advances one column from f.nextRow past row, and sets cell to the value at row.
func (f *otherFieldsCursor) readCell(cell *scalar.Cell, columnIndex int, row int64) (err error) {
	defer recoverCorruption(&err)
	column, n := f.columns[columnIndex], 0
	for remaining := row + 1 - f.nextRow; remaining > 0; remaining -= int64(n) {
		if n, err = column.readIndexes(f.indexes[:min(remaining, maxColumnarChunkRows)]); err != nil {
			return err
		}
	}
	if cell.Form = scalar.Null; f.indexes[n-1] != nullIndex {
		column.values.getCell(cell, int(f.indexes[n-1]))
	}
	return nil
}

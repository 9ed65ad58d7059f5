package file

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go"

	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// dictionaryHeaderPadding extends each column chunk, because early versions of parquet-mr left the dictionary
// page's header out of its size. Reading stops at the chunk's last row, so no other file is affected.
const dictionaryHeaderPadding = 100

// parquetReader reads several row groups concurrently. Each chunk is a range of rows in one group.
type parquetReader struct {
	*openedFile
	*parquetSchema
	file         *parquet.File
	fieldIndexes []int // of each of the cube's columns, or -1
	encoder      *decode.RowEncoder

	nextGroup      int
	nextRow        int64
	openGroupCount int            // groups that have rows left, or are being read
	idleGroups     chan *rowGroup // open groups that no chunk is reading
}

type rowGroup struct {
	index             int
	firstRow          int64            // the row number in the file, from 1
	rowCount, nextRow int64            // nextRow is an index within the group
	columns           []*parquetColumn // once a chunk has opened them; nil for a column with no field
	otherFields       otherFieldsPool
}

func openParquet(o *openedFile) (_ chunkReader, err error) {
	defer recoverCorruption(&err)
	content, err := o.openRandomAccess()
	if err != nil {
		return nil, err
	}
	file, err := openParquetFile(content)
	if err != nil {
		return nil, err
	}
	r := &parquetReader{openedFile: o, parquetSchema: newParquetSchema(file), file: file, nextRow: 1, idleGroups: make(chan *rowGroup, runtime.GOMAXPROCS(0))}
	o.declareFields(r.fields)
	r.encoder = decode.NewRowEncoder(o.cube, r.fields, true)
	r.fieldIndexes, err = decode.FindFields(o.cube, r.fields)
	return r, err
}

func openParquetFile(content *io.SectionReader) (*parquet.File, error) {
	var footerSize uint32
	if err := binary.Read(io.NewSectionReader(content, max(content.Size()-8, 0), 4), binary.LittleEndian, &footerSize); err != nil {
		return nil, newCorruptionError(err)
	} else if footerSize > maxBlockBytes && int64(footerSize) < content.Size() {
		return nil, errLargeBlock
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, newCorruptionError(err)
	}
	unreferencedSize := content.Size() - int64(footerSize)
	for i, group := range file.Metadata().RowGroups {
		for j := range group.Columns {
			column := &group.Columns[j]
			unreferencedSize -= column.MetaData.TotalCompressedSize
			column.MetaData.TotalCompressedSize += dictionaryHeaderPadding
			if column.MetaData.NumValues < group.NumRows || group.NumRows <= 0 && column.MetaData.NumValues != 0 {
				return nil, newCorruptionError(fmt.Sprintf("row group %d has %d rows, but a column with %d values", i, group.NumRows, column.MetaData.NumValues))
			}
		}
	}
	return file, checkNotConcatenated(content, unreferencedSize, "PAR1PAR1\x15")
}

func (r *parquetReader) readChunk(ctx context.Context, maxRecordCount int) (ingest.Chunk, error) {
	group, err := r.acquireRowGroup(ctx)
	if err != nil {
		return ingest.Chunk{}, err
	}
	start, record := group.nextRow, r.newFirstRecord()
	rowCount := int(min(group.rowCount-start, int64(maxRecordCount), maxColumnarChunkRows))
	record.Offset, group.nextRow = group.firstRow+start, start+int64(rowCount)
	return r.tracker.newChunk(rowCount, func(yield func(*ingest.Record) bool) error {
		buffers, err := r.readColumns(group, rowCount)
		if err != nil {
			group.nextRow = group.rowCount
		}
		if r.idleGroups <- group; err != nil {
			return err
		}
		others := otherFieldsLease{reader: r, group: group, start: start}
		defer others.releaseCursor()
		table := &columnarRow{encoder: r.encoder, fillUnreadFields: others.fillCells}
		for _, buffer := range buffers {
			defer buffer.releasePages()
			if table.columns = append(table.columns, buffer.getCell); buffer.isConverted {
				record.Columns = append(record.Columns, buffer.converted)
			}
		}
		if len(record.Columns) < len(buffers) {
			record.Columns = nil
		}
		return table.yieldRows(rowCount, record, yield)
	}), nil
}

// acquireRowGroup prefers a group that is already open, so that few are open and rows stay nearly in order.
func (r *parquetReader) acquireRowGroup(ctx context.Context) (*rowGroup, error) {
	for groups := r.file.Metadata().RowGroups; ; {
		if len(r.idleGroups) == 0 && r.openGroupCount < cap(r.idleGroups) && r.nextGroup < len(groups) {
			rowCount := groups[r.nextGroup].NumRows
			r.idleGroups <- &rowGroup{index: r.nextGroup, firstRow: r.nextRow, rowCount: rowCount}
			r.nextGroup, r.nextRow, r.openGroupCount = r.nextGroup+1, r.nextRow+rowCount, r.openGroupCount+1
		}
		if r.openGroupCount == 0 {
			return nil, io.EOF
		}
		select {
		case group := <-r.idleGroups:
			if group.nextRow < group.rowCount {
				return group, nil
			}
			r.openGroupCount--
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// readColumns reads the group's next rowCount rows, into a buffer for each of the cube's columns.
func (r *parquetReader) readColumns(group *rowGroup, rowCount int) (buffers []*columnBuffer, err error) {
	defer recoverCorruption(&err)
	for i, fieldIndex := range r.fieldIndexes {
		if i == len(group.columns) {
			var column *parquetColumn
			if fieldIndex >= 0 {
				if column, err = openParquetColumn(r.file, group.index, r.leaves[fieldIndex], decode.NewSetter(r.cube, i)); err != nil {
					return nil, err
				}
			}
			group.columns = append(group.columns, column)
		}
		buffer := columnBufferPool.Get().(*columnBuffer)
		if err := buffer.readRows(group.columns[i], rowCount, r.cube.Columns[i].Type.IsText()); err != nil {
			return nil, err
		}
		buffers = append(buffers, buffer)
	}
	return buffers, nil
}

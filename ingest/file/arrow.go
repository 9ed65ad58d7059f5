package file

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/arrio"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"streamcube/cube"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

// arrowOptions disable the library's body size limit, so that boundedAllocator reports the limit in its error.
var arrowOptions = []ipc.Option{ipc.WithAllocator(&boundedAllocator{}), ipc.WithBodySizeLimit(0)}

// arrowReader reads one record batch after another, and splits each into chunks.
type arrowReader struct {
	*openedFile
	batches    arrio.Reader
	nextRecord ingest.Record

	schema       *arrow.Schema // of the current batch
	leaves       []arrowLeaf
	fieldIndexes []int // in leaves, of each of the cube's columns, or -1

	nextRow  columnarRow // in the current batch
	rowCount int
}

func openArrowFile(o *openedFile) (_ chunkReader, err error) {
	defer recoverCorruption(&err)
	content, err := o.openRandomAccess()
	if err != nil {
		return nil, err
	}
	if err := checkFileFooter(content); err != nil {
		return nil, err
	}
	batches, err := ipc.NewFileReader(content, arrowOptions...)
	if err != nil {
		return nil, newCorruptionError(err)
	}
	return &arrowReader{openedFile: o, batches: batches, nextRecord: o.newFirstRecord()}, nil
}

func openArrowStream(o *openedFile) (chunkReader, error) {
	return &arrowReader{openedFile: o, batches: &arrowStreamReader{input: bufio.NewReader(o.blocks.newStream(o.ctx))}, nextRecord: o.newFirstRecord()}, nil
}

// arrowStreamReader reads concatenated IPC streams, each with its own schema.
type arrowStreamReader struct {
	input   *bufio.Reader
	current *ipc.Reader // nil between streams
}

func (s *arrowStreamReader) Read() (arrow.RecordBatch, error) {
	for {
		if s.current == nil {
			if _, err := s.input.Peek(1); err != nil {
				return nil, err
			}
			stream, err := checkStreamSchema(s.input)
			if errors.Is(err, io.EOF) {
				return nil, io.ErrUnexpectedEOF
			} else if err != nil {
				return nil, err
			}
			if s.current, err = ipc.NewReader(stream, arrowOptions...); err != nil {
				return nil, err
			}
		}
		if batch, err := s.current.Read(); err != io.EOF { //nolint:errorlint // a wrapped io.EOF is a truncated stream
			return batch, err
		}
		s.current = nil
	}
}

func (r *arrowReader) readChunk(_ context.Context, maxRecordCount int) (ingest.Chunk, error) {
	for r.nextRow.index == r.rowCount {
		if err := r.readBatch(); err != nil {
			return ingest.Chunk{}, err
		}
	}
	rowCount := min(r.rowCount-r.nextRow.index, maxRecordCount, maxColumnarChunkRows)
	firstRow, record := r.nextRow, r.nextRecord
	r.nextRow.index, r.nextRecord.Offset = r.nextRow.index+rowCount, r.nextRecord.Offset+int64(rowCount)
	return r.tracker.newChunk(rowCount, func(yield func(*ingest.Record) bool) error {
		return firstRow.yieldRows(firstRow.index+rowCount, record, yield)
	}), nil
}

func (r *arrowReader) readBatch() (err error) {
	defer recoverCorruption(&err)
	batch, err := r.batches.Read()
	if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a truncated stream
		return err
	} else if errors.Is(err, errLargeBlock) {
		return errLargeBlock
	} else if err != nil {
		return newCorruptionError(err)
	}
	batch.Retain() // the next Read would release it; the garbage collector frees it
	if batch.Schema() != r.schema {
		if err := r.bindSchema(batch.Schema()); err != nil {
			return err
		}
	}
	root, leaves, encoder := array.RecordToStructArray(batch), r.leaves, r.nextRow.encoder
	others := sync.OnceValue(func() []cellGetter { return newArrowGetters(root, leaves, encoder.UnreadIndexes, encoder.UnreadFields) })
	r.nextRow.fillUnreadFields = func(cells []scalar.Cell, row int) (err error) {
		defer recoverCorruption(&err)
		return fillCells(cells, others(), row)
	}
	r.nextRow.columns, r.nextRow.index, r.rowCount = newArrowGetters(root, leaves, r.fieldIndexes, r.cube), 0, max(int(batch.NumRows()), 0)
	return nil
}

func (r *arrowReader) bindSchema(schema *arrow.Schema) (err error) {
	r.schema, r.leaves = schema, appendArrowLeaves(nil, schema.Fields(), arrowLeaf{})
	fields := make([]decode.Field, len(r.leaves))
	for i, leaf := range r.leaves {
		fields[i] = leaf.Field
	}
	r.declareFields(fields)
	r.nextRow.encoder = decode.NewRowEncoder(r.cube, fields, true)
	r.fieldIndexes, err = decode.FindFields(r.cube, fields)
	return err
}

// newArrowGetters returns a getter for each column of c, whose index in leaves is in fieldIndexes.
func newArrowGetters(root *array.Struct, leaves []arrowLeaf, fieldIndexes []int, c *cube.Cube) []cellGetter {
	getters := make([]cellGetter, len(fieldIndexes))
	for i, index := range fieldIndexes {
		switch {
		case index < 0:
			getters[i] = setNull
		case leaves[index].IsList:
			getters[i] = setNested
		default:
			getters[i] = newArrowGetter(root, leaves[index].childIndexes, leaves[index].extension, decode.NewSetter(c, i))
		}
	}
	return getters
}

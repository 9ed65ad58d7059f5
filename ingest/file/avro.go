package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

const avroHeaderSchema = `{"type": "record", "name": "Header", "fields": [
	{"name": "magic", "type": {"type": "fixed", "name": "Magic", "size": 4}},
	{"name": "meta", "type": {"type": "map", "values": "bytes"}},
	{"name": "sync", "type": {"type": "fixed", "name": "Sync", "size": 16}}]}`

var errAvroBlock = errors.New("an Avro block is damaged or truncated")

// avroFramer splits a container file at block boundaries, so that blocks are decompressed in parallel.
type avroFramer struct {
	schema     *decode.AvroDecoder
	syncMarker []byte
	codec      avroCodec
	tracker    *chunkTracker
}

type avroBlock struct {
	rowCount int
	data     []byte
}

func openAvro(o *openedFile) (chunkReader, error) {
	var header struct {
		Magic [4]byte           `avro:"magic"`
		Meta  map[string][]byte `avro:"meta"`
		Sync  [16]byte          `avro:"sync"`
	}
	rest, err := avro.MustParse(avroHeaderSchema).Decode(o.firstBlock, &header)
	if err != nil {
		return nil, fmt.Errorf("the Avro header is damaged, or longer than 1 MiB: %w", err)
	}
	codec, isSupported := avroCodecs[string(header.Meta["avro.codec"])]
	if !isSupported {
		return nil, fmt.Errorf("unsupported Avro codec %.40q: expected deflate, snappy, zstandard, bzip2, xz or none", header.Meta["avro.codec"])
	}
	if err := o.declareAvroFields(string(header.Meta["avro.schema"])); err != nil {
		return nil, err
	}
	schema, err := decode.NewAvroDecoder(o.cube, string(header.Meta["avro.schema"]))
	if err != nil {
		return nil, err
	}
	return newFramedReader(o, &avroFramer{schema, header.Sync[:], codec, &o.tracker}, len(o.firstBlock)-len(rest)), nil
}

// frameRecords may exceed maxRecordCount by less than one block.
func (a *avroFramer) frameRecords(pending unframedBuffer, maxRecordCount int) (result framedChunk, err error) {
	var blocks []avroBlock
	for result.lineCount < maxRecordCount && result.length < len(pending.text) {
		next, length, err := a.parseBlock(pending.text[result.length:])
		if err != nil {
			return framedChunk{}, err
		} else if length == 0 && pending.isFinal {
			return framedChunk{}, errAvroBlock
		} else if length == 0 {
			break
		}
		blocks, result.length, result.lineCount = append(blocks, next), result.length+length, result.lineCount+next.rowCount
	}
	if result.lineCount > 0 {
		result.Chunk = a.tracker.newChunk(result.lineCount, func(yield func(*ingest.Record) bool) error { return a.readBlocks(blocks, pending.firstRecord, yield) })
	}
	return result, nil
}

// parseBlock returns a length of 0 if text ends inside the block.
func (a *avroFramer) parseBlock(text []byte) (_ avroBlock, length int, err error) {
	rowCount, n := binary.Varint(text)
	size, m := binary.Varint(text[max(n, 0):])
	start := n + m
	switch {
	case n < 0 || m < 0 || rowCount < 0 || size < 0:
		return avroBlock{}, 0, errAvroBlock
	case size > maxBlockBytes || rowCount > maxBlockBytes:
		return avroBlock{}, 0, errLargeBlock
	case n == 0 || m == 0 || len(text) < start+int(size)+len(a.syncMarker):
		return avroBlock{}, 0, nil
	case !bytes.HasPrefix(text[start+int(size):], a.syncMarker):
		return avroBlock{}, 0, errAvroBlock
	}
	return avroBlock{int(rowCount), text[start : start+int(size)]}, start + int(size) + len(a.syncMarker), nil
}

func (a *avroFramer) readBlocks(blocks []avroBlock, record ingest.Record, yield func(*ingest.Record) bool) (err error) {
	d := avroDecompressorPool.Get().(*avroDecompressor)
	defer avroDecompressorPool.Put(d)
	row := &avroRow{avroFramer: a}
	record.Row = row
	for _, b := range blocks {
		if row.rest, err = a.codec(d, b.data); err != nil {
			return err
		}
		for range b.rowCount {
			if row.data = row.rest; !yield(&record) || row.err != nil {
				return row.err
			}
			record.Offset++
		}
		if len(row.rest) > 0 {
			return errAvroBlock
		}
	}
	return nil
}

// avroRow is the record at the start of data. Fill sets rest to the bytes after it.
type avroRow struct {
	*avroFramer
	data, rest []byte
	err        error
}

func (r *avroRow) FillCells(cells []scalar.Cell) error {
	r.rest, r.err = r.schema.ReadRecord(r.data, cells)
	return r.err
}

func (r *avroRow) EncodeOriginal() (format string, record []byte) {
	return r.schema.EncodeOriginal(r.data)
}

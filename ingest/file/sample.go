package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"streamcube/cube"
	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// MaxSampleFields limits the fields that are sampled. It equals the maximum number of columns in a cube.
const MaxSampleFields = 1000

// A Sampler receives the first records of a file that is read without a cube.
type Sampler interface {
	// DeclareFields receives the fields of the file's header or schema, and returns the cube
	// for which its rows are decoded. It is not called for JSON.
	DeclareFields(fields []decode.Field) *cube.Cube
	// SetCSVDialect is called for a CSV file, after DeclareFields.
	SetCSVDialect(dialect *decode.CSVLayout)
	// AddRecord must not retain record.
	AddRecord(record *ingest.Record)
	// GetRemainingCapacity returns the maximum number of records still needed. Reading stops at 0.
	GetRemainingCapacity() int
}

// ReadSample passes the first records of the file at path to sampler.
func ReadSample(ctx context.Context, path string, stdin io.Reader, sampler Sampler) error {
	in, err := openInput(path, stdin, nil)
	if err != nil {
		return err
	}
	o := newOpenedFile(ctx, in, &cube.Cube{})
	defer o.close()
	o.isHeadOnly = true
	if err := o.sampleRecords(sampler); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", in.name, err)
	}
	return nil
}

func (o *openedFile) sampleRecords(sampler Sampler) error {
	if err := o.startReading(); err != nil {
		return err
	}
	r, err := o.openSampleReader(sampler)
	for err == nil && sampler.GetRemainingCapacity() > 0 {
		var chunk ingest.Chunk
		if chunk, err = r.readChunk(o.ctx, sampler.GetRemainingCapacity()); err == nil {
			chunk.Records(func(record *ingest.Record) bool {
				sampler.AddRecord(record)
				return sampler.GetRemainingCapacity() > 0
			})
			err = o.tracker.getError()
		}
	}
	return err
}

func (o *openedFile) openSampleReader(sampler Sampler) (chunkReader, error) {
	if detectFormatByMagic(o.firstBlock) != nil {
		o.onSchema = func(fields []decode.Field) { o.cube = sampler.DeclareFields(fields) }
	} else if o.looksLikeCSV() {
		return o.openCSVSampleReader(sampler)
	}
	return detectFormat(o)(o)
}

func (o *openedFile) looksLikeCSV() bool {
	extension := getExtension(o.name)
	return extension == ".csv" || extension == ".tsv" || detectFormatByExtension(extension) == nil && !looksLikeJSON(o.firstBlock)
}

func (o *openedFile) openCSVSampleReader(sampler Sampler) (chunkReader, error) {
	text, newline := bytes.TrimPrefix(o.firstBlock, byteOrderMark), detectNewline(o.firstBlock)
	if 100*bytes.Count(text, []byte{0}) > len(text) {
		return nil, errors.New("the file is neither text nor a Parquet, Avro or Arrow file")
	}
	dialect, start := InferCSVDialect(text, newline, true, sampler.DeclareFields)
	sampler.SetCSVDialect(dialect)
	return newCSVReader(o, dialect, len(o.firstBlock)-len(text)+start), nil
}

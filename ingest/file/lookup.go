package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/internal/vector"
)

// ReadLookups reads the file of each of a cube's lookups.
func ReadLookups(ctx context.Context, c *cube.Cube) (tables []*lookup.Table, err error) {
	for i := range c.Lookups {
		table, err := ReadLookup(ctx, c, &c.Lookups[i])
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// ReadLookup reads a lookup's file in any format that a load reads. It fails at the first invalid row.
func ReadLookup(ctx context.Context, c *cube.Cube, l *cube.Lookup) (*lookup.Table, error) {
	table, err := newLookupReader(c, l, lookup.MaxBytes).readTable(ctx)
	if err != nil {
		return nil, fmt.Errorf("lookup %s: %w", l.Name, err)
	}
	return table, nil
}

const sampledLookupRows = 100

type lookupReader struct {
	*cube.Lookup
	rowCube  *cube.Cube // a cube whose events are the file's rows
	maxBytes int64

	decoder     *decode.Decoder
	columns     []*vector.Vector
	lineNumbers []int64          // of each row
	offsetUnit  string           // what lineNumbers counts: lines or rows
	keySample   ingest.KeySample // of the first rows, if they are JSON
}

func newLookupReader(c *cube.Cube, l *cube.Lookup, maxBytes int64) *lookupReader {
	r := &lookupReader{Lookup: l, rowCube: &cube.Cube{Name: l.Name, Columns: l.Columns, Encoding: l.Encoding, Zone: c.Zone}, maxBytes: maxBytes, keySample: ingest.KeySample{}}
	r.decoder, r.columns = decode.NewVectorDecoder(r.rowCube)
	r.decoder.SetOrigin(l.File)
	return r
}

func (r *lookupReader) readTable(ctx context.Context) (*lookup.Table, error) {
	switch info, err := os.Stat(r.File); {
	case err != nil:
		return nil, fmt.Errorf("%w (a relative path starts at the cube file's directory)", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: a lookup must be a single file that can be read repeatedly", r.File)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty: a lookup with no rows still needs its header", r.File)
	}
	if err := r.readRows(ctx); err != nil {
		return nil, err
	}
	return r.buildTable()
}

func (r *lookupReader) buildTable() (*lookup.Table, error) {
	for i, column := range r.Columns {
		if nulls := r.columns[i].Nulls; len(r.lineNumbers) == 0 || len(nulls) < len(r.lineNumbers) || slices.Contains(nulls, false) {
			continue
		}
		if slices.Contains(r.Keys, i) {
			return nil, fmt.Errorf("%s: no row has a value for the key %s: check its name and path", r.File, column.Name)
		}
		if err := r.keySample.CheckUnseenColumn(column, r.Columns); err != nil && !column.Optional {
			return nil, fmt.Errorf("%s: %w", r.File, err)
		}
	}
	table, err := lookup.New(r.columns, r.Keys)
	if duplicate, ok := errors.AsType[*lookup.DuplicateKeyError](err); ok {
		return nil, fmt.Errorf("%s, %s %d: the key %s is already on %s %d, and an event must match one row at most: "+
			"remove one, or add a column to the keys", r.File, r.offsetUnit, r.lineNumbers[duplicate.Second], r.formatKey(duplicate.First), r.offsetUnit, r.lineNumbers[duplicate.First])
	}
	return table, err
}

func (r *lookupReader) readRows(ctx context.Context) error {
	source := NewSource(ctx, Options{Cube: r.rowCube, Paths: []string{r.File}})
	defer source.Close()
	for {
		chunk, err := source.Next(ctx, maxColumnarChunkRows)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for record := range chunk.Records {
			r.offsetUnit = ingest.GetOffsetUnit(record.IsBinary)
			if err := r.addRecord(record); err != nil {
				return fmt.Errorf("%s, %s %d: %w", r.File, r.offsetUnit, record.Offset, err)
			}
		}
	}
}

func (r *lookupReader) addRecord(record *ingest.Record) (err error) {
	if row, isCSV := record.Row.(*decode.CSVRow); isCSV {
		_, err = r.decoder.DecodeRow(decode.PaddedCSVRow{CSVRow: row, Columns: r.Keys})
	} else if record.Row != nil {
		_, err = r.decoder.DecodeRow(record.Row)
	} else {
		if _, err = r.decoder.DecodeRecord(record.Value, record.Time); len(r.lineNumbers) < sampledLookupRows {
			r.keySample.AddRecord(record)
		}
	}
	for len(r.lineNumbers) < r.decoder.Len() {
		r.lineNumbers = append(r.lineNumbers, record.Offset)
	}
	if err == nil && lookup.ComputeSize(r.columns) > r.maxBytes {
		return fmt.Errorf("the lookup exceeds the memory limit of %d MiB: list fewer columns, "+
			"or put these values in the events", r.maxBytes>>20)
	}
	return err
}

func (r *lookupReader) formatKey(row int) string {
	var parts []string
	for _, column := range r.Keys {
		parts = append(parts, r.Columns[column].Name+" = "+vector.QuotePrefix(r.columns[column].FormatValue(nil, row, r.rowCube.Zone)))
	}
	return strings.Join(parts, ", ")
}

package sample

import (
	"context"
	"fmt"
	"io"

	"streamcube/cube"
	"streamcube/ingest"
	"streamcube/ingest/decode"
	"streamcube/ingest/file"
)

// ReadFiles samples the first events of paths, in any format that a load reads. It stops when the table is full.
func ReadFiles(ctx context.Context, paths []string, stdin io.Reader) (*Table, error) {
	t := &Table{}
	for _, path := range paths {
		t.Partitions = decode.ParsePartitions(path)
		if err := file.ReadSample(ctx, path, stdin, &fileSampler{table: t}); err != nil {
			return nil, err
		}
		if t.IsFull() {
			return t, nil
		}
	}
	t.IsComplete = true
	return t, nil
}

// DeclareCSV declares the columns of headerless CSV rows, and returns their layout and dialect.
func (t *Table) DeclareCSV(rows []byte) (*Layout, *decode.CSVLayout) {
	s := &fileSampler{table: t}
	dialect, _ := file.InferCSVDialect(rows, '\n', false, s.DeclareFields)
	s.SetCSVDialect(dialect)
	return s.layout, dialect
}

// fileSampler implements file.Sampler for one file.
type fileSampler struct {
	table  *Table
	layout *Layout // nil for JSON
}

func (s *fileSampler) DeclareFields(fields []decode.Field) *cube.Cube {
	s.layout = s.table.DeclareFields(fields)
	return s.layout.Cube
}

func (s *fileSampler) SetCSVDialect(dialect *decode.CSVLayout) {
	s.table.CSV, s.table.IsText = dialect, true
}

func (s *fileSampler) GetRemainingCapacity() int {
	if s.table.IsFull() {
		return 0
	}
	return MaxEvents - s.table.EventCount - s.table.SkippedCount
}

func (s *fileSampler) AddRecord(record *ingest.Record) {
	var err error
	switch {
	case record.Row == nil:
		err = s.table.AddJSON(record.Value)
	case s.layout == nil: // an oversized JSON line, whose Fill returns the error
		err = record.Row.FillCells(nil)
	default:
		err = s.table.AddRow(s.layout, record.Row)
	}
	if err != nil {
		s.table.SkipRecord(fmt.Errorf("%s, %s %d: %w", record.Origin, ingest.GetOffsetUnit(record.IsBinary), record.Offset, err))
	}
}

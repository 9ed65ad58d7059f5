package ingest

import (
	"context"
	"fmt"
	"io"
	"slices"

	"streamcube/catalog"
	"streamcube/ingest/decode"
	"streamcube/ingest/schema"
	"streamcube/segment/reject"
)

// ReplayRejects decodes a cube's stored rejects again, and returns their counters. One commit removes them,
// updates the counters and applies the pipeline's Proposal, so none is replayed twice. A record that is still
// invalid is stored as a reject again. registry may be nil.
func (p *Pipeline) ReplayRejects(ctx context.Context, registry *schema.Registry) (_ catalog.Counters, err error) {
	source := &rejectSource{catalog: p.Catalog}
	if source.schemas, err = schema.NewFinder(p.Definition.Cube, registry); err != nil {
		return catalog.Counters{}, err
	}
	var committed catalog.Edit
	err = p.Catalog.Leases.RunPinned(ctx, func() error {
		if source.files, err = p.Catalog.Rejects.ListUnexpiredFiles(ctx, p.Definition.Name); err != nil {
			return err
		}
		f := p.newBatchReader(source)
		committed, err = p.commitAll(ctx, f, nil, func(*batch) error { return checkReplayedColumns(f) })
		return err
	})
	return committed.Counters, err
}

// checkReplayedColumns fails if replayed events lack a column that has never had a value, because the commit
// would delete their rejects. A reject of storage format 1 has only the columns that the cube read at the
// time.
func checkReplayedColumns(f *batchReader) error {
	for _, column := range listUnseenColumns(f.Definition.Cube, f.columnCounts) {
		if f.columnCounts[column.Name].Missing > f.state.Columns[column.Name].Missing {
			return fmt.Errorf("no replayed record has a value for column %s, nor has any event before: "+
				"correct its name or path in the cube file, or add `optional: true` to it", column.Name)
		}
	}
	return nil
}

// replayChunkSize is small enough to distribute one file across all cores.
const replayChunkSize = 4096

// rejectSource is a Source that reads reject files.
type rejectSource struct {
	catalog   *catalog.Catalog
	schemas   *schema.Finder // nil if the format has none
	files     []catalog.RejectFile
	nextFile  int
	remaining []reject.Reject // of the last file read
}

func (s *rejectSource) Next(ctx context.Context, limit int) (_ Chunk, err error) {
	ctx = context.WithoutCancel(ctx) // ctx is cancelled when the batch ends, which must not lose a reject
	if len(s.remaining) == 0 {
		if s.nextFile == len(s.files) {
			return Chunk{}, io.EOF
		}
		if s.remaining, err = s.catalog.Files.ReadRejects(ctx, s.files[s.nextFile]); err != nil {
			return Chunk{}, err
		}
		s.nextFile++
	}
	var records []*Record
	for _, r := range s.remaining[:min(limit, replayChunkSize, len(s.remaining))] {
		if r.Origin != s.remaining[0].Origin {
			break
		}
		record, err := s.restoreRecord(ctx, r)
		if err != nil {
			return Chunk{}, err
		}
		records = append(records, record)
	}
	s.remaining = s.remaining[len(records):]
	return Chunk{RecordCount: len(records), ReplayedFile: &s.files[s.nextFile-1], Records: slices.Values(records)}, nil
}

func (s *rejectSource) restoreRecord(ctx context.Context, r reject.Reject) (_ *Record, err error) {
	record := &Record{Value: r.Value, Format: r.Format, Time: r.Time, Origin: r.Origin, Partition: r.Partition, Offset: r.Offset}
	if r.Value == nil {
		record.Value = []byte{} // an empty value, not a tombstone
	}
	if r.Partition < 0 {
		return record, nil
	}
	record.Envelope = &decode.Envelope{Key: r.Key}
	for _, header := range r.Headers {
		record.Envelope.Headers = append(record.Envelope.Headers, decode.Header(header))
	}
	if s.schemas != nil && r.Format == reject.FormatMessage {
		record.Envelope.Schema, err = s.schemas.FindSchema(ctx, record.Value)
	}
	return record, err
}

func (s *rejectSource) WriteCheckpoint(edit *catalog.Edit) { edit.Replayed = s.files }

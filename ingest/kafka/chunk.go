package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// takeChunk returns at most limit pending records, and advances the position past them. It stops before a record
// whose schema is unavailable, and fails if that is the first record.
func (s *source) takeChunk(ctx context.Context, limit int) (ingest.Chunk, error) {
	first := &s.pendingRuns[0]
	records := first.records[:min(limit, len(first.records))]
	var schemas []*decode.Schema
	if s.schemaFinder != nil {
		var err error
		if schemas, err = s.findSchemas(ctx, records); len(schemas) == 0 {
			return ingest.Chunk{}, err
		}
		records = records[:len(schemas)]
	}
	last := records[len(records)-1]
	s.advancePosition(first.partition, last.Offset+1, last.LeaderEpoch)
	if first.records = first.records[len(records):]; len(first.records) == 0 {
		*first = recordRun{}
		s.pendingRuns = s.pendingRuns[1:]
	}
	return newChunk(records, schemas), nil
}

// findSchemas returns the schemas of a prefix of records, which is all of them unless a lookup fails or ctx ends.
// ctx does not cancel a request in flight, or a registry slower than the batch interval would never complete one.
func (s *source) findSchemas(ctx context.Context, records []*kgo.Record) (schemas []*decode.Schema, err error) {
	schemas = make([]*decode.Schema, len(records))
	uncancelledCtx, done := context.WithoutCancel(ctx), ctx.Done()
	for i, r := range records {
		if r.Value != nil && !r.Attrs.IsControl() {
			if schemas[i], err = s.schemaFinder.FindSchema(uncancelledCtx, r.Value); err != nil {
				return schemas[:i], err
			}
		}
		if i > 0 && schemas[i] == schemas[i-1] {
			continue
		}
		select {
		case <-done:
			return schemas[:i+1], nil
		default:
		}
	}
	return schemas, nil
}

func newChunk(records []*kgo.Record, schemas []*decode.Schema) ingest.Chunk {
	return ingest.Chunk{RecordCount: len(records), Records: func(yield func(*ingest.Record) bool) {
		var envelope decode.Envelope
		record := ingest.Record{Origin: records[0].Topic, Partition: records[0].Partition, Envelope: &envelope}
		for i, r := range records {
			record.Value, record.Row, record.Time, record.Offset = r.Value, nil, r.Timestamp, r.Offset
			if len(r.Value) > decode.MaxRecordBytes {
				record.Value, record.Row = nil, decode.OversizedRecord(r.Value)
			}
			if envelope.Key, envelope.Headers = r.Key, r.Headers; schemas != nil {
				envelope.Schema = schemas[i]
			}
			if !r.Attrs.IsControl() && !yield(&record) {
				break
			}
		}
		for _, r := range records { // a separate loop is faster than interleaving this with decoding
			r.Recycle()
		}
	}}
}

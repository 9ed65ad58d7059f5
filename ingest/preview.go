package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/catalog"
	"streamcube/ingest/decode"
)

// Limits on a preview in addition to its record count, for sources with large records.
const maxPreviewChunks, maxPreviewBytes = 128, 64 << 20

// Preview is the flat table of a source's first records.
type Preview struct {
	catalog.Counters
	Splits        []arrow.Record
	UnseenColumns []string // the columns that no event had a value for
	IsComplete    bool     // the source has no more records
	BadRecordErr  error    // the first rejected record, or nil
}

// ReadPreview decodes about limit records, and commits nothing.
func ReadPreview(ctx context.Context, source Source, decoder *decode.Decoder, limit int) (preview Preview, err error) {
	w, size := newWorker(decoder), int64(0)
	for chunkCount := 0; limit > 0 && chunkCount < maxPreviewChunks && size < maxPreviewBytes; chunkCount++ {
		chunk, err := source.Next(ctx, limit)
		if preview.IsComplete = errors.Is(err, io.EOF); preview.IsComplete {
			break
		} else if err != nil {
			return Preview{}, err
		}
		addedBytes, rejects := w.decodeChunk(chunk)
		if preview.BadRecordErr == nil && len(rejects) > 0 {
			preview.BadRecordErr = &BadRecordError{rejects[0]}
		}
		limit, size = limit-chunk.RecordCount, size+addedBytes
	}
	w.flushSplit()
	preview.Counters, preview.Splits, preview.UnseenColumns = w.output.Counters, w.output.splits, w.output.Columns.ListUnseenColumns()
	return preview, nil
}

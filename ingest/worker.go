package ingest

import (
	"bytes"
	"strings"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest/decode"
	"streamcube/segment/reject"
)

// targetSplitRowCount is the size at which a split is flushed. Larger splits repeat fewer dictionary values;
// smaller ones fit in the CPU cache, and give the build more parallelism.
const targetSplitRowCount = 256 << 10

// worker decodes chunks into splits, on one core.
type worker struct {
	cube    *cube.Cube
	decoder *decode.Decoder
	output  *batch
	// samplesKeys is set while a column has never had a value.
	samplesKeys bool
}

func newWorker(decoder *decode.Decoder) *worker {
	return &worker{cube: decoder.GetCube(), decoder: decoder, output: newBatch()}
}

// decodeChunk returns the bytes that chunk added to the flat table, and its rejects.
func (w *worker) decodeChunk(chunk Chunk) (addedBytes int64, rejects []reject.Reject) {
	var counters catalog.Counters
	var origin string
	sizeBefore, sampleCount := w.decoder.GetMemorySize(), 0
	if w.samplesKeys {
		sampleCount = max(firstSampledRecords-int(w.output.Counters.Read), 1)
	}
	for record := range chunk.Records {
		if origin == "" {
			origin = record.Origin
			w.decoder.SetOrigin(origin)
		}
		if record.Columns != nil && w.decoder.DecodeColumns(record.Columns, chunk.RecordCount) {
			counters.Kept += int64(chunk.RecordCount)
			break
		}
		if err := w.decodeRecord(record, &counters); err != nil {
			rejects = append(rejects, newReject(record, err))
		} else if sampleCount > 0 && record.Row == nil && record.Format == "" {
			sampleCount--
			w.output.sampledKeys.AddRecord(record)
		}
	}
	w.addChunkCounts(origin, counters)
	addedBytes = w.decoder.GetMemorySize() - sizeBefore
	if w.decoder.Len() >= targetSplitRowCount {
		w.flushSplit()
	}
	return addedBytes, rejects
}

// decodeRecord decodes record and updates counters. A record with several events counts once for each.
func (w *worker) decodeRecord(record *Record, counters *catalog.Counters) (err error) {
	var events decode.EventCounts
	switch {
	case record.Row != nil:
		events, err = w.decoder.DecodeRow(record.Row)
	case record.Format != "":
		events, err = w.decoder.DecodeOriginal(record.Format, record.Value)
	case record.Value != nil:
		events, err = w.decoder.DecodeMessage(record.Value, record.Time, record.Envelope)
	default:
		counters.Tombstones++
		return nil
	}
	switch {
	case err != nil:
		counters.Rejected++
	case events == decode.EventCounts{}: // an empty array
		counters.Filtered++
	default:
		counters.Kept += events.Kept
		counters.Filtered += events.Filtered + events.Unmatched + events.Expired
		counters.Unmatched += events.Unmatched
		counters.Expired += events.Expired
	}
	return err
}

func (w *worker) addChunkCounts(origin string, counters catalog.Counters) {
	counters.Read = counters.Kept + counters.Filtered + counters.Rejected + counters.Tombstones
	w.output.Counters.Add(counters)
	statistics, columns := w.decoder.TakeStatistics(), catalog.ColumnCounts{}
	if counters.Kept > 0 {
		w.output.addEventTime(origin, statistics.LatestTime)
	}
	for i, column := range w.cube.Columns {
		missing := statistics.MissingCounts[i]
		columns[column.Name] = catalog.ValueCounts{Present: statistics.EventCount - missing, Missing: missing, Rounded: statistics.RoundedCounts[i]}
	}
	w.output.Columns.Add(columns)
}

func (w *worker) flushSplit() {
	rowCount := int64(w.decoder.Len())
	if rowCount == 0 {
		return
	}
	columns := catalog.ColumnCounts{}
	for name, missing := range w.decoder.CountMissingLookupValues() {
		columns[name] = catalog.ValueCounts{Present: rowCount - missing, Missing: missing}
	}
	w.output.Columns.Add(columns)
	w.output.splits = append(w.output.splits, w.decoder.Flush())
}

// newReject copies the parts of record that a replay needs.
func newReject(record *Record, cause error) reject.Reject {
	r := reject.Reject{
		Origin: record.Origin, Partition: record.Partition, Offset: record.Offset, Binary: record.IsBinary,
		Time: record.Time, Cause: cause.Error(), Format: record.Format,
	}
	if record.Row != nil {
		r.Format, r.Value = record.Row.EncodeOriginal()
	} else {
		r.Value = bytes.Clone(record.Value)
	}
	if e := record.Envelope; e != nil {
		r.Key = bytes.Clone(e.Key)
		for _, header := range e.Headers {
			r.Headers = append(r.Headers, reject.Header{Key: strings.Clone(header.Key), Value: bytes.Clone(header.Value)})
		}
	}
	return r
}

// Package ingest runs the loop that turns records into committed segments. It decodes a batch on all cores,
// builds it while it decodes the next, and commits each batch exactly once.
package ingest

import (
	"context"
	"iter"
	"time"

	"streamcube/catalog"
	"streamcube/ingest/decode"
)

// Source produces records. Its methods are never called concurrently.
type Source interface {
	// Next blocks until records are available and returns at most limit of them, ideally about 1 MiB. It returns
	// io.EOF after the last. If ctx is cancelled, no record is lost, and Next can be called again.
	Next(ctx context.Context, limit int) (Chunk, error)
	// WriteCheckpoint sets the Preconditions and Checkpoint of edit to cover the records that Next has returned.
	WriteCheckpoint(edit *catalog.Edit)
}

// FileSource is a Source whose WriteCheckpoint sets KnownFiles.
type FileSource interface {
	Source
	// CheckOverlap fails if a file that it has read overlaps one that another load has committed since it started.
	CheckOverlap(loaded []catalog.LoadedFile) error
}

// Chunk is consecutive records of one origin, which one worker decodes.
type Chunk struct {
	RecordCount int
	// ReplayedFile is the file that the records are from, if they are rejects.
	ReplayedFile *catalog.RejectFile
	// Records is iterated once, on a worker's goroutine, so work done in it runs in parallel. A record is valid
	// until the next is yielded, so its memory can be reused.
	Records iter.Seq[*Record]
}

// Record is an undecoded event and its position in the source.
type Record struct {
	Value []byte     // nil for a tombstone
	Row   decode.Row // replaces Value if the source has already parsed the record
	// Format is set if Value is a rejected Row, as returned by its EncodeOriginal.
	Format string
	Time   time.Time // Kafka's timestamp; zero in a file
	// Envelope is the rest of a Kafka record; nil in a file.
	Envelope *decode.Envelope
	// Columns, if set on a chunk's first record, has all of the chunk's rows in columnar form.
	Columns []decode.Column

	Origin    string // the topic, or the file's name
	Partition int32  // -1 in a file
	Offset    int64  // in a file, the line
	IsBinary  bool   // the file has no lines, so Offset counts its rows
}

// GetOffsetUnit returns the unit of a file's offsets: "row" or "line".
func GetOffsetUnit(binary bool) string {
	if binary {
		return "row"
	}
	return "line"
}

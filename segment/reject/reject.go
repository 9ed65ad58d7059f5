// Package reject writes and reads the files that store rejected records. docs/format.md specifies the bytes.
package reject

import "time"

// TargetFileSize is the total of GetMemorySize at which a file is complete. A file is read and written in
// memory.
const TargetFileSize = 4 << 20

// The formats that the catalog's upgrade shares with the decoders, which define the others.
const (
	// FormatMessage is a Kafka message in the cube's format, or JSON from a file.
	FormatMessage = ""
	// FormatOversized is the prefix of a record that exceeded the size limit.
	FormatOverlong = "overlong"
)

// Reject is a record that could not be decoded as an event.
type Reject struct {
	ID        int64     // ascending in commit order; not stored in the file
	Origin    string    // the topic, or the file's name
	Partition int32     // -1 for a record from a file
	Offset    int64     // the Kafka offset, or the line number in a file
	Binary    bool      // the input file has rows, not lines; not stored
	Time      time.Time // Kafka's timestamp; zero in a file
	Cause     string
	Format    string // how a replay reads Value

	// A nil key or header value is distinct from an empty one.
	Value, Key []byte
	Headers    []Header
}

// CountSameSource returns the length of the longest prefix of rejects that is all from Kafka, or all from one
// file.
func CountSameSource(rejects []Reject) int {
	for i, r := range rejects {
		if first := rejects[0]; (r.Partition < 0 || first.Partition < 0) && (r.Partition != first.Partition || r.Origin != first.Origin) {
			return i
		}
	}
	return len(rejects)
}

// Header is a header of a Kafka record.
type Header struct {
	Key   string
	Value []byte
}

// GetMemorySize returns the approximate bytes used by the reject.
func (r *Reject) GetMemorySize() int64 {
	size := 192 + len(r.Origin) + len(r.Cause) + len(r.Value) + len(r.Key)
	for _, header := range r.Headers {
		size += 40 + len(header.Key) + len(header.Value)
	}
	return int64(size)
}

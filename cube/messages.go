package cube

import (
	"strings"
	"time"

	"streamcube/internal/vector"
)

// The message formats that need a schema.
const (
	Avro     = "avro"
	Protobuf = "protobuf"
)

// The values of Column.From.
const (
	FromKey       = "key"
	FromTimestamp = "timestamp"
	FromHeader    = "header." // followed by its name
)

// Start is the initial position in a topic. The zero Start is the earliest offset.
type Start struct {
	Latest bool
	Time   time.Time // compared with Kafka record timestamps
}

// ParseStartTime parses a time for Start, in zone unless text has an offset. It rejects a time before
// 1970, and a plain number, which could be intended as a Kafka offset.
func ParseStartTime(text string, zone *time.Location) (start time.Time, ok bool) {
	micros, err := vector.Parser{Kind: vector.Timestamp, Zone: zone}.ParseWord([]byte(text))
	return time.UnixMicro(micros).UTC(), err == nil && micros >= 0 && strings.ContainsAny(text, "-/ T")
}

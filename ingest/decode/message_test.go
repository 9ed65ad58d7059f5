package decode_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
)

func TestLargeMessageIsNotRetained(t *testing.T) {
	for format, message := range map[string]string{"json": `{"d": "a"}%s`, "csv": "a%s"} {
		c, err := cubefile.Parse("t.yaml", fmt.Appendf(nil,
			"{name: t, format: %s, columns: {d: string, k: {type: string, from: key}}, dimensions: [d, k]}", format))
		require.NoError(t, err)
		decoder := decode.New(c)
		for range 2 {
			record := fmt.Appendf(nil, message, strings.Repeat(" ", 2<<20))
			memory := weak.Make(&record[0])
			events, err := decoder.DecodeMessage(record, time.Now(), &decode.Envelope{Key: record[:1]})
			require.NoError(t, err)
			require.Equal(t, decode.EventCounts{Kept: 1}, events)
			runtime.GC()
			require.True(t, memory.Value() == nil, format)
		}
		require.Equal(t, 2, decoder.Len())
	}
}

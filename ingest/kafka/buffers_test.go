package kafka

import (
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFetchesShrinkWithCompression(t *testing.T) {
	const memory = 16 << 20
	for ratio, expected := range map[int64]int32{1: maxFetchBytes, 64: memory / 129, 10_000: minFetchBytes} {
		var b fetchBuffers
		b.fetchedBytes.Store(1000)
		b.expandedBytes.Store(1000 * ratio)
		require.Equal(t, expected, b.computeFetchSize(memory))
	}
}

func TestDecompressionLimitDefersBatches(t *testing.T) {
	r, err := newLimitedDecompressor(Cluster{Brokers: []string{"127.0.0.1:0"}}, 1500)
	require.NoError(t, err)
	batch := snappy.Encode(nil, make([]byte, 1000))
	for _, expected := range []error{nil, nil, errDecompressionLimit} {
		_, err := r.Decompress(batch, kgo.CodecSnappy)
		require.Equal(t, expected, err)
	}
	r.resetUsage()
	_, err = r.Decompress(batch, kgo.CodecSnappy)
	require.NoError(t, err)
}

package kafka

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// minBatchLimitBytes is the decompressed size of a record batch that is accepted under any memory budget.
const minBatchLimitBytes = 64 << 20

// errDecompressionLimit defers a batch to the next fetch. The client does not advance its offset.
var errDecompressionLimit = errors.New("decompression limit reached for this poll")

// limitedDecompressor limits the total bytes decompressed between two polls. The client limits only each batch,
// and a fetch of minFetchBytes can contain a hundred batches of that size.
type limitedDecompressor struct {
	inner      kgo.Decompressor
	limitBytes int64
	usedBytes  atomic.Int64
}

// newLimitedDecompressor wraps the decompressor of a temporary client, since kgo has no constructor for one with a
// batch limit. That client makes no connection.
func newLimitedDecompressor(cluster Cluster, limitBytes int64, pools ...kgo.Pool) (*limitedDecompressor, error) {
	const maxBatchLimitBytes = 1 << 30
	client, err := cluster.Connect(kgo.WithPools(pools...), kgo.MaxDecompressBatchBytes(int(min(max(limitBytes, minBatchLimitBytes), maxBatchLimitBytes))))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return &limitedDecompressor{inner: client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), limitBytes: limitBytes}, nil
}

// Decompress implements kgo.Decompressor. It may exceed limitBytes by one batch for each broker.
func (d *limitedDecompressor) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.usedBytes.Load() > d.limitBytes {
		return nil, errDecompressionLimit
	}
	decompressed, err := d.inner.Decompress(compressed, codec)
	d.usedBytes.Add(int64(len(decompressed)))
	return decompressed, err
}

func (d *limitedDecompressor) resetUsage() { d.usedBytes.Store(0) }

package kafka

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// These limit the compressed size of a fetch. Smaller fetches need too many round trips, and larger ones are
	// evicted from the CPU cache before they are decoded.
	minFetchBytes = 64 << 10
	maxFetchBytes = 2 << 20

	// maxPooledBytes is the largest buffer capacity that is pooled. Larger buffers, most of which the client has
	// grown, would accumulate in the pool, where the garbage collector counts them as live.
	maxPooledBytes = 8 << 20

	// recordOverheadBytes is what the client allocates for each record, excluding its payload.
	recordOverheadBytes = int64(unsafe.Sizeof(kgo.Record{}) + unsafe.Sizeof(&kgo.Record{}))
)

// fetchBuffers pools the client's decompression and record buffers, and measures the ratio of decoded bytes to
// fetched bytes.
type fetchBuffers struct {
	bytes   slicePool[byte]
	records slicePool[kgo.Record]

	fetchedBytes, expandedBytes atomic.Int64 // on the wire and in memory, since the last computeFetchSize
	compressionRatio            atomic.Int64 // of the last batch, rounded up
}

var (
	_ kgo.PoolDecompressBytes = (*fetchBuffers)(nil)
	_ kgo.PoolRecords         = (*fetchBuffers)(nil)
	_ kgo.HookFetchBatchRead  = (*fetchBuffers)(nil)
)

func (b *fetchBuffers) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	const maxInitialRatio = 16 // the client grows a buffer that is too small
	return b.bytes.getSlice(len(compressed) * int(min(b.compressionRatio.Load(), maxInitialRatio)))
}

func (b *fetchBuffers) PutDecompressBytes(bytes []byte) {
	if cap(bytes) <= maxPooledBytes {
		b.bytes.putSlice(bytes)
	}
}

func (b *fetchBuffers) GetRecords(n int) []kgo.Record   { return b.records.getSlice(n) }
func (b *fetchBuffers) PutRecords(records []kgo.Record) { b.records.putSlice(records) }

func (b *fetchBuffers) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	b.fetchedBytes.Add(int64(batch.CompressedBytes))
	b.expandedBytes.Add(int64(batch.UncompressedBytes) + int64(batch.NumRecords)*recordOverheadBytes)
	b.compressionRatio.Store(int64(batch.UncompressedBytes/max(batch.CompressedBytes, 1) + 1))
}

// computeFetchSize returns the fetch size that expands to memoryBytes, at the ratio measured since the last call.
func (b *fetchBuffers) computeFetchSize(memoryBytes int64) int32 {
	const poolOverheadFactor = 2 // a pooled slice may be half empty
	expansion := poolOverheadFactor*b.expandedBytes.Swap(0)/max(b.fetchedBytes.Swap(0), 1) + 1
	return int32(min(max(memoryBytes/expansion, minFetchBytes), maxFetchBytes))
}

// slicePool pools slices by size class: pool i has slices with a capacity of at least 2^i. The client clears a
// slice's full capacity on release, and a fetch of many small batches must not retain many large slices.
type slicePool[T any] [bits.UintSize]sync.Pool

func (p *slicePool[T]) getSlice(n int) []T {
	sizeClass := bits.Len(uint(max(n, 1) - 1))
	if slice, ok := p[sizeClass].Get().(*[]T); ok {
		return *slice
	}
	return make([]T, 0, 1<<sizeClass)
}

func (p *slicePool[T]) putSlice(slice []T) {
	if cap(slice) > 0 {
		slice = slice[:0]
		p[bits.Len(uint(cap(slice)))-1].Put(&slice)
	}
}

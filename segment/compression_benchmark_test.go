package segment_test

import (
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"streamcube/internal/bitpack"
	"streamcube/internal/storage"
	"streamcube/segment/format"
)

// generateBlockColumns returns the columns of one block of a sparse cuboid: key deltas, a count that is usually 1,
// two sums, a minimum and a maximum.
func generateBlockColumns(random *rand.Rand) [][]int64 {
	columns := make([][]int64, 6)
	for range 4096 {
		cell := []int64{int64(math.Pow(4096, random.Float64())), 0, 0, 0, math.MaxInt64, 0}
		for eventCount := 1 / math.Pow(1-random.Float64(), 0.7); float64(cell[1]+1) <= eventCount; cell[1]++ {
			price := 100 + int64(50_000*math.Pow(random.Float64(), 3))
			cell[2], cell[3], cell[4], cell[5] = cell[2]+price, cell[3]+1+random.Int64N(5), min(cell[4], price), max(cell[5], price)
		}
		for c, v := range cell {
			columns[c] = append(columns[c], v)
		}
	}
	return columns
}

// appendNarrow appends values as the narrowest Arrow integer type that fits them all.
func appendNarrow(dst []byte, values []int64) []byte {
	var usedBits int64
	for _, v := range values {
		usedBits |= v
	}
	width := 1
	for width < 8 && usedBits>>(8*width) != 0 {
		width *= 2
	}
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v))[:len(dst)+width]
	}
	return dst
}

// BenchmarkEncodings times 8M cells from memory to a synced file, on one core.
func BenchmarkEncodings(b *testing.B) {
	const blockCount, cellCount = 2048, 2048 * 4096
	random := rand.New(rand.NewPCG(1, 0))
	samples := make([][][]int64, 64)
	for i := range samples {
		samples[i] = generateBlockColumns(random)
	}
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(b, err)
	var narrow []byte
	for name, encode := range map[string]func(dst []byte, values []int64) []byte{
		"packed": bitpack.Append[int64],
		"narrow": appendNarrow,
		"narrow+s2": func(dst []byte, values []int64) []byte {
			narrow = appendNarrow(narrow[:0], values)
			return s2.Encode(dst[:cap(dst)], narrow) //nolint:staticcheck // its successor writes another format
		},
		"narrow+zstd": func(dst []byte, values []int64) []byte {
			narrow = appendNarrow(narrow[:0], values)
			return compressor.EncodeAll(narrow, dst)
		},
	} {
		b.Run(name, func(b *testing.B) {
			store, buffer, size := storage.NewDisk(b.TempDir()), make([]byte, 1<<20), int64(0)
			for i := 0; b.Loop(); i++ {
				require.NoError(b, storage.WriteFile(b.Context(), store, strconv.Itoa(i), func(w io.Writer) (err error) {
					file := format.NewSectionWriter(w)
					for block := range blockCount {
						for _, column := range samples[block%len(samples)] {
							file.AddSection(encode(buffer[:0], column))
						}
					}
					size, err = file.FinishFile(format.Format{}, nil)
					return err
				}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*cellCount), "ns/cell")
			b.ReportMetric(float64(size)/cellCount, "bytes/cell")
		})
	}
}

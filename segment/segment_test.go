package segment_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/stretchr/testify/require"

	"streamcube/build"
	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
	"streamcube/segment"
	"streamcube/segment/cuboid"
	"streamcube/test/storagetest"
)

const cubeFile = `
name: t
columns: {a: int, b: int, c: string, u: string}
dimensions: [a, b, c]
measures: [sum(b), max(u), count(distinct u), "approx_count_distinct(u, 4)"]
`

func buildSegment(t testing.TB, eventCount int) []byte {
	t.Helper()
	c, err := cubefile.Parse("t.yaml", []byte(cubeFile))
	require.NoError(t, err)
	decoder, random := decode.New(c), rand.New(rand.NewPCG(1, 0))
	for range eventCount {
		record := fmt.Appendf(nil, `{"a":%d,"b":%d,"c":"c%d","u":"u%d"}`, random.IntN(6), random.IntN(7), random.IntN(3000), random.IntN(500))
		_, err := decoder.DecodeRecord(record, time.Time{})
		require.NoError(t, err)
	}
	var file bytes.Buffer
	_, err = build.Builder{Cube: c, MemoryLimit: 1 << 30}.BuildSegment(context.Background(), []arrow.Record{decoder.Flush()}, &file)
	require.NoError(t, err)
	return file.Bytes()
}

func openSegment(ctx context.Context, file []byte) (*segment.Reader, error) {
	return segment.Open(ctx, storagetest.NewMemoryWithFile("t/1.seg", file), "t/1.seg")
}

func verifySegment(ctx context.Context, file []byte) error {
	r, err := openSegment(ctx, file)
	if err != nil {
		return err
	}
	return r.VerifyFile(ctx)
}

type cell struct {
	codes          [3]uint32
	sum, userCount int64
}

func scanBaseCuboid(t *testing.T, r *segment.Reader, request segment.ScanRequest) (cells []cell, stats segment.ScanStats) {
	t.Helper()
	request.Cuboid, request.Dimensions, request.Measures = &r.Cuboids[0], []string{"a", "b", "c"}, r.Measures
	stats, err := r.ScanCuboid(t.Context(), request, func(p cuboid.Part) error {
		sums, _ := p.Measures[1].ComputeResults()
		users, _ := p.Measures[3].ComputeResults()
		for i := range p.Len() {
			codes := [3]uint32{p.Dimensions[0].Codes[i], p.Dimensions[1].Codes[i], p.Dimensions[2].Codes[i]}
			cells = append(cells, cell{codes, sums.Words[i], users.Words[i]})
		}
		return nil
	})
	require.NoError(t, err)
	return cells, stats
}

func TestFiltersPruneBlocksWithoutDroppingRows(t *testing.T) {
	r, err := openSegment(t.Context(), buildSegment(t, 100_000))
	require.NoError(t, err)
	all, _ := scanBaseCuboid(t, r, segment.ScanRequest{})
	random := rand.New(rand.NewPCG(2, 0))
	for range 60 {
		request, expected := segment.ScanRequest{AllowedCodes: map[string][]bool{}}, slices.Clone(all)
		for d, name := range []string{"a", "b", "c"} {
			if random.IntN(3) > 0 {
				allowedCodes := make([]bool, 3000)
				for range 1 + random.IntN(3) {
					allowedCodes[all[random.IntN(len(all))].codes[d]] = true
				}
				request.AllowedCodes[name] = allowedCodes
				expected = slices.DeleteFunc(expected, func(c cell) bool { return !allowedCodes[c.codes[d]] })
			}
		}
		actual, _ := scanBaseCuboid(t, r, request)
		require.True(t, slices.Equal(expected, actual))
	}

	_, stats := scanBaseCuboid(t, r, segment.ScanRequest{AllowedCodes: map[string][]bool{"a": {2: true, 5: false}, "b": {3: true, 6: false}}})
	require.Greater(t, stats.BlockCount, 12)
	require.LessOrEqual(t, stats.BlocksRead, 2)
}

func TestEveryDamagedByteIsReported(t *testing.T) {
	file := buildSegment(t, 5)
	require.NoError(t, verifySegment(t.Context(), file))
	for _, damaged := range storagetest.GenerateDamagedCopies(file) {
		err := verifySegment(t.Context(), damaged)
		require.ErrorIs(t, err, storagetest.GetExpectedError(file, damaged))
		require.ErrorContains(t, err, "t/1.seg")
	}
}

// FuzzFooter tests the reader with arbitrary footers whose checksum is valid.
func FuzzFooter(f *testing.F) {
	file := buildSegment(f, 40)
	trailer := file[len(file)-16:]
	body := file[:len(file)-16-int(binary.LittleEndian.Uint32(trailer))]
	f.Add(file[len(body) : len(file)-16])
	f.Fuzz(func(t *testing.T, footer []byte) {
		changed := binary.LittleEndian.AppendUint32(slices.Concat(body, footer), uint32(len(footer)))
		changed = binary.LittleEndian.AppendUint32(changed, crc32.Checksum(footer, crc32.MakeTable(crc32.Castagnoli)))
		if err := verifySegment(t.Context(), append(changed, trailer[8:]...)); err != nil {
			require.ErrorContains(t, err, "t/1.seg")
		}
	})
}

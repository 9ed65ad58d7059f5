package dict

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/test/storagetest"
)

// testDictionary is a global dictionary with the chunk list that a catalog would store.
type testDictionary struct {
	*Global
	store             storage.Store
	chunkList         []Chunk
	writtenValueCount int64 // including rewritten values
}

func (g *testDictionary) appendValues(t testing.TB, values *vector.Vector) {
	t.Helper()
	chunk, replacedChunkCount := Chunk{Name: fmt.Sprint(g.Len()), ValueCount: int64(values.Len())}, 0
	require.NoError(t, storage.WriteFile(t.Context(), g.store, chunk.Name, func(w io.Writer) (err error) {
		replacedChunkCount, err = g.AppendValues(values, w)
		return err
	}))
	require.NoError(t, g.Close())
	retainedCount := len(g.chunkList) - replacedChunkCount
	for _, replaced := range g.chunkList[retainedCount:] {
		chunk.ValueCount += replaced.ValueCount
		require.NoError(t, g.store.Delete(t.Context(), replaced.Name))
	}
	g.chunkList, g.writtenValueCount = append(g.chunkList[:retainedCount], chunk), g.writtenValueCount+chunk.ValueCount
	var err error
	g.Global, err = OpenGlobal(t.Context(), g.store, g.chunkList)
	require.NoError(t, err)
}

func generateValues(t vector.Type, first, count, step int) *vector.Vector {
	values := &vector.Vector{Type: t}
	for i := first; values.Len() < count; i += step {
		if t.IsText() {
			values.AppendText(strconv.AppendInt([]byte("user-"), int64(i), 10))
		} else {
			values.AppendWord(int64(i))
		}
	}
	return values
}

func TestIDsNeverChange(t *testing.T) {
	for _, kind := range []vector.Type{{Kind: vector.String}, {Kind: vector.Int}} {
		g, random := testDictionary{Global: new(Global), store: new(storagetest.Memory)}, rand.New(rand.NewPCG(1, 0))
		for range 60 {
			g.appendValues(t, generateValues(kind, int(g.Len()), 1+random.IntN(1<<random.IntN(15)), 1))
			step := 1 + random.IntN(500)
			ids, err := g.FindIDs(generateValues(kind, 0, int(g.Len())/step+5, step))
			require.NoError(t, err)
			for i, id := range ids {
				if expected := int64(i * step); expected < g.Len() && int64(id) != expected || expected >= g.Len() && id != NoID {
					t.Fatalf("value %d of %d has id %d", expected, g.Len(), id)
				}
			}
			require.Less(t, len(g.chunkList), 16)
		}
		require.NoError(t, g.VerifyChunks())
		require.Less(t, g.writtenValueCount, 8*g.Len())
	}
}

func TestHashCollisionsGetDistinctIDs(t *testing.T) {
	values := generateValues(vector.Type{}, 0, 400_000, 1)
	sorted, collisions := sortByHash(values), 0
	for i := range sorted[1:] {
		if sorted[i].getHash() == sorted[i+1].getHash() {
			collisions++
		}
	}
	require.Positive(t, collisions)
	g := testDictionary{Global: new(Global), store: new(storagetest.Memory)}
	g.appendValues(t, values)
	ids, err := g.FindIDs(values)
	require.NoError(t, err)
	for i, id := range ids {
		if int(id) != i {
			t.Fatalf("value %d has id %d", i, id)
		}
	}
}

func TestAppendToFullDictionaryFails(t *testing.T) {
	g := &Global{valueCount: NoID - 1}
	_, err := g.AppendValues(generateValues(vector.Type{}, 0, 1, 1), io.Discard)
	require.NoError(t, err)
	_, err = g.AppendValues(generateValues(vector.Type{}, 0, 2, 1), io.Discard)
	require.ErrorIs(t, err, ErrFull)
}

func TestEveryDamagedByteIsReported(t *testing.T) {
	var file bytes.Buffer
	_, err := new(Global).AppendValues(generateValues(vector.Type{}, 0, 300, 1), &file)
	require.NoError(t, err)
	for offset, damaged := range storagetest.GenerateDamagedCopies(file.Bytes()) {
		g, err := OpenGlobal(t.Context(), storagetest.NewMemoryWithFile("t/1.dict", damaged), []Chunk{{Name: "t/1.dict", ValueCount: 300}})
		if err == nil {
			err = g.VerifyChunks()
		}
		require.ErrorIs(t, err, storagetest.GetExpectedError(file.Bytes(), damaged), "byte %d", offset)
		require.ErrorContains(t, err, "t/1.dict")
	}
}

func FuzzPage(f *testing.F) {
	var seed page
	require.NoError(f, newVectorPageSource(generateValues(vector.Type{}, 0, 9, 1), 0)(&seed))
	f.Add(seed.encodeEntries(nil), 9)
	f.Fuzz(func(t *testing.T, data []byte, valueCount int) {
		var p, decoded page
		if p.decodeEntries(data, valueCount) == nil {
			require.NoError(t, decoded.decodeEntries(p.encodeEntries(nil), valueCount))
			require.Equal(t, p.findID(data, hashKey(data)), decoded.findID(data, hashKey(data)))
		}
	})
}

var largeValueCount = flag.Int("values", 0, "size of the dictionary that TestLarge grows, and times at each fifth")

func TestLargeDictionaryTimings(t *testing.T) {
	if *largeValueCount == 0 {
		t.Skip("set -values")
	}
	g := testDictionary{Global: new(Global), store: storage.NewDisk(t.TempDir())}
	var peak uint64
	measureAppend := func(count int) time.Duration {
		values, startTime := generateValues(vector.Type{}, int(g.Len()), count, 1), time.Now()
		ids, err := g.FindIDs(values)
		require.NoError(t, err)
		require.EqualValues(t, uint32(NoID), ids[0])
		g.appendValues(t, values)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		peak = max(peak, memory.Sys)
		return time.Since(startTime).Round(100 * time.Microsecond)
	}
	for range 5 {
		var totalDuration time.Duration
		for range 20 {
			totalDuration += measureAppend(*largeValueCount / 100)
		}
		smallAppendDuration, startTime := measureAppend(1000), time.Now()
		opened, err := OpenGlobal(t.Context(), g.store, g.chunkList)
		require.NoError(t, err)
		t.Logf("%d values in %d chunks: opening %v; finding and appending 1000 values %v, %d values %v on average; %d MiB at most",
			g.Len(), len(g.chunkList), time.Since(startTime), smallAppendDuration, *largeValueCount/100, totalDuration/20, peak>>20)
		require.NoError(t, opened.Close())
	}
	require.NoError(t, g.VerifyChunks())
}

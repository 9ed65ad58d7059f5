package catalog

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDefinitionsAreVersioned(t *testing.T) {
	f := newFixture(t)
	f.commitSegments(1)
	f.defineCube(basicCubeFile + "# only a comment\n")
	require.Equal(t, 1, f.definition.Version)
	f.defineCube(strings.Replace(basicCubeFile, "sum(v)", "sum(v), max(v)", 1))
	f.commitSegments(1)

	s, err := f.openCatalog().Manifest.GetSnapshot(t.Context(), "T")
	require.NoError(t, err)
	require.Equal(t, []int{2, 1, 2}, []int{s.Version, s.Segments[0].Definition.Version, s.Segments[1].Definition.Version})
	require.Len(t, s.Segments[0].Definition.Measures, 3)

	_, err = f.Manifest.GetSnapshot(t.Context(), "u")
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, "the cubes are t")
	_, err = f.tryDefineCube(strings.Replace(basicCubeFile, "name: t", "name: T", 1))
	require.ErrorContains(t, err, "only in case")
}

func TestIncompatibleRedefinitionRequiresEmptyCube(t *testing.T) {
	f := newFixture(t)
	inFlight := f.newBatchEdit(f.writeSegment(1, 0, 0))
	f.defineCube(strings.Replace(basicCubeFile, "v: int", "v: float", 1))
	require.ErrorIs(t, f.Commit(t.Context(), inFlight), ErrRedefined)

	f.commitSegments(1)
	_, err := f.tryDefineCube(basicCubeFile)
	require.ErrorContains(t, err, "column v was float and is now int")
	require.Equal(t, 2, f.getSnapshot().Version)
}

func TestRecreatedCubeInheritsNoState(t *testing.T) {
	f := newFixture(t)
	f.commitEdit(f.newOffsetEdit(nil, Positions{firstPartition: newPosition(10)}))
	require.NoError(t, f.appendValues(0, 5, 0))
	inFlight := f.newBatchEdit(f.writeSegment(1, 0, 0))
	require.NoError(t, f.Definitions.DropCube(t.Context(), "t"))
	require.ErrorIs(t, f.Definitions.DropCube(t.Context(), "t"), ErrNotFound)

	f.defineCube(basicCubeFile)
	require.ErrorIs(t, f.Commit(t.Context(), inFlight), ErrRedefined)
	require.Empty(t, f.getPositions())
	require.Empty(t, f.getSnapshot().Dictionaries)
	f.commitSegments(4)
	require.Equal(t, Counters{Read: 4, Kept: 4}, f.getStatus().Counters)
	require.Equal(t, []string{"built", "dropped", "built"}, listEventKinds(f.drainOutbox()))
}

func (f *fixture) appendValues(firstID, valueCount int64, replacedChunkCount int) error {
	return f.Files.AppendDictionary(f.Context(), f.definition, DictionaryAppend{"u", firstID, valueCount, func(w io.Writer) (int, error) {
		_, err := io.WriteString(w, "values")
		return replacedChunkCount, err
	}})
}

func TestDictionaryIDsAreAssignedOnce(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.appendValues(0, 100, 0))
	require.ErrorIs(t, f.appendValues(0, 7, 0), ErrStale)
	require.NoError(t, f.appendValues(100, 7, 0))
	require.NoError(t, f.appendValues(107, 2, 0))
	require.NoError(t, f.appendValues(109, 5, 2))

	chunks := f.getSnapshot().Dictionaries["u"]
	require.Len(t, chunks, 2)
	require.Equal(t, []int64{100, 14, 6}, []int64{chunks[0].ValueCount, chunks[1].ValueCount, chunks[1].ByteCount})
}

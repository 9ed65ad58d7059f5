package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMergeCommitIsAtomic(t *testing.T) {
	f := newFixture(t)
	s := f.commitSegments(1, 2, 4)
	f.drainOutbox()
	merged := f.writeSegment(3, 0, 0)
	require.NoError(t, f.commitMerge(s[:2], merged))
	require.ErrorIs(t, f.commitMerge([]Segment{s[2], s[1]}, f.writeSegment(6, 0, 0)), ErrStale)
	require.ErrorContains(t, f.commitMerge([]Segment{s[2], merged}, f.writeSegment(6, 0, 0)), "they have 7 events, but the outputs have 6")

	require.Equal(t, []ID{s[2].ID, merged.ID}, ListSegmentIDs(f.getSnapshot().Segments))
	require.Equal(t, 4, f.countStoredFiles())
	require.Equal(t, ListSegmentIDs(s[:2]), f.drainOutbox()[0].Inputs)
}

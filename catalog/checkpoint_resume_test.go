package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPendingSeekBlocksCommitsAndCompletesOnce(t *testing.T) {
	f := newFixture(t)
	before := Positions{firstPartition: newPosition(10), secondPartition: newPosition(8)}
	f.commitEdit(f.newOffsetEdit(nil, before))
	gaps := Positions{secondPartition: {Offset: 6, Epoch: NoEpoch}}
	require.ErrorIs(t, f.Checkpoints.StopCube(t.Context(), "t", "truncated", before, gaps), ErrStopped)
	_, err := f.Checkpoints.ResumeCube(t.Context(), "t", FromFirstUnread)
	require.NoError(t, err)
	require.ErrorIs(t, f.Commit(t.Context(), f.newOffsetEdit(before, Positions{firstPartition: newPosition(11)})), ErrStale)

	seek, err := f.Checkpoints.GetSeek(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, Seek{Sequence: 1, From: FromFirstUnread, Gaps: gaps}, seek)
	require.NoError(t, f.Checkpoints.CompleteSeek(t.Context(), "t", seek, gaps))
	require.ErrorIs(t, f.Checkpoints.CompleteSeek(t.Context(), "t", seek, Positions{secondPartition: newPosition(1)}), ErrStale)
	require.Equal(t, Positions{firstPartition: newPosition(10), secondPartition: gaps[secondPartition]}, f.getPositions())
	f.commitEdit(f.newOffsetEdit(before, Positions{firstPartition: newPosition(11)}))
}

func TestPositionsSpanSeveralStatements(t *testing.T) {
	f := newFixture(t)
	var from Positions
	for round := range int64(2) {
		to := Positions{}
		for i := range int32(2*maxPositionsPerStatement + 1) {
			to[Partition{"events", i}] = Position{TopicID: [16]byte{byte(round), 1}, Offset: round + int64(i), Epoch: int32(round)}
		}
		f.commitEdit(f.newOffsetEdit(from, to))
		require.Equal(t, to, f.getPositions())
		from = to
	}
}

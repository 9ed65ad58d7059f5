package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/internal/storage"
)

var firstPartition, secondPartition = Partition{"events", 0}, Partition{"events", 1}

func newPosition(offset int64) Position { return Position{[16]byte{7}, offset, 3} }

func (f *fixture) newOffsetEdit(from, to Positions) Edit {
	b := f.newBatchEdit(f.writeSegment(1, 0, 0))
	b.From, b.To = from, to
	return b
}

func (f *fixture) getPositions() Positions {
	positions, err := f.Checkpoints.GetPositions(f.Context(), "t")
	require.NoError(f, err)
	return positions
}

func TestABatchCommitsOnlyFromTheStoredPositions(t *testing.T) {
	f := newFixture(t)
	f.commitEdit(f.newOffsetEdit(nil, Positions{firstPartition: newPosition(10)}))
	f.commitEdit(f.newOffsetEdit(nil, Positions{secondPartition: newPosition(5)})) // as another worker would

	otherTopic, otherEpoch := newPosition(10), newPosition(10)
	otherTopic.TopicID[0]++
	otherEpoch.Epoch++
	for _, from := range []Position{{}, newPosition(9), otherTopic, otherEpoch} {
		b := f.newOffsetEdit(Positions{firstPartition: from, secondPartition: newPosition(5)}, Positions{firstPartition: newPosition(20), secondPartition: newPosition(6)})
		require.ErrorIs(t, f.Commit(t.Context(), b), ErrStale)
	}
	require.Equal(t, Positions{firstPartition: newPosition(10), secondPartition: newPosition(5)}, f.getPositions())
	require.Equal(t, Counters{Read: 2, Kept: 2}, f.getStatus().Counters)
	require.Equal(t, 2, f.countStoredFiles())

	events := f.drainOutbox()
	require.Equal(t, []string{"built", "built"}, listEventKinds(events))
	require.Equal(t, []OffsetRange{{firstPartition, 0, 10}}, events[0].Offsets)
	require.Equal(t, f.getSnapshot().Segments[0].ID, events[0].Segment.ID)
	require.Empty(t, f.drainOutbox())
}

func TestRacingWritersCountEachOffsetOnce(t *testing.T) {
	const end = 40
	f := newFixture(t)
	var writers errgroup.Group
	for range 3 {
		c := f.openCatalog()
		writers.Go(func() error {
			for {
				from, err := c.Checkpoints.GetPositions(t.Context(), "t")
				if err != nil || from[firstPartition].Offset == end {
					return err
				}
				b := Edit{Definition: f.definition, From: from, To: Positions{firstPartition: newPosition(from[firstPartition].Offset + 1)}, Counters: Counters{Read: 1, Tombstones: 1}}
				if err := c.Commit(t.Context(), b); err != nil && !errors.Is(err, ErrStale) {
					return err
				}
			}
		})
	}
	require.NoError(t, writers.Wait())
	require.Equal(t, Counters{Read: end, Tombstones: end}, f.getStatus().Counters)
}

func TestCommitRejectsInconsistentCounters(t *testing.T) {
	f := newFixture(t)
	for _, counters := range []Counters{{Read: 4, Kept: 3}, {Read: 2, Kept: 2}} {
		b := f.newBatchEdit(f.writeSegment(3, 0, 0))
		b.Counters = counters
		require.ErrorContains(t, f.Commit(t.Context(), b), "inconsistent record counters")
	}
	require.Empty(t, f.getSnapshot().Segments)
}

// commitFaultConnector opens connections that can return an error for a commit that succeeded.
type commitFaultConnector struct {
	driver.Connector
	failNextCommit *bool
}

type commitFaultConn struct {
	driver.Conn
	driver.Tx
	failNextCommit *bool
}

func (f commitFaultConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := f.Connector.Connect(ctx)
	return commitFaultConn{Conn: conn, failNextCommit: f.failNextCommit}, err
}

func (f commitFaultConn) BeginTx(ctx context.Context, options driver.TxOptions) (_ driver.Tx, err error) {
	f.Tx, err = f.Conn.(driver.ConnBeginTx).BeginTx(ctx, options)
	return f, err
}

func (f commitFaultConn) Commit() error {
	if err := f.Tx.Commit(); err != nil || !*f.failNextCommit {
		return err
	}
	*f.failNextCommit = false
	return errors.New("connection lost")
}

func TestACommitOfUnknownOutcomeKeepsItsFiles(t *testing.T) {
	f, failNextCommit := newFixtureWithOptions(t, Options{}), false
	var err error
	f.Catalog, err = New(t.Context(), sql.OpenDB(commitFaultConnector{Connector: NewSQLiteConnector(f.dir), failNextCommit: &failNextCommit}), storage.NewDisk(filepath.Join(f.dir, StoreName)))
	require.NoError(t, err)
	defer f.Close()

	b := f.newOffsetEdit(nil, Positions{firstPartition: newPosition(1)})
	failNextCommit = true
	require.ErrorContains(t, f.Commit(t.Context(), b), "connection lost")
	f.Files.AbandonEdit(t.Context(), b)
	require.Equal(t, b.To, f.getPositions())
	require.Len(t, f.getSnapshot().Segments, 1)
	require.FileExists(t, filepath.Join(f.dir, StoreName, b.Add[0].File))
}

func TestDuplicateFileLoadFails(t *testing.T) {
	f := newFixture(t)
	a, b := f.newBatchEdit(f.writeSegment(2, 0, 0), f.writeSegment(3, 0, 0)), f.newBatchEdit(f.writeSegment(6, 0, 0))
	a.Files, a.LatestEvents = []LoadedFile{{Name: "a.jsonl", Hash: "1f", Bytes: 50, PrefixHashes: []byte{1}}}, map[string]int64{"a.jsonl": 0}
	b.Files = []LoadedFile{{Name: "b.jsonl", Hash: "2e", Bytes: 10}, {Name: "copy.jsonl", Hash: "1f", Bytes: 50}}
	b.LatestEvents = map[string]int64{"b.jsonl": 0, "copy.jsonl": 0}
	f.commitEdit(a)
	require.ErrorIs(t, f.Commit(t.Context(), b), ErrAlreadyLoaded)

	loaded, err := f.Checkpoints.ListLoadedFiles(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, a.Files, loaded)
	require.EqualValues(t, 5, f.getStatus().EventCount)
}

func TestStopAndResume(t *testing.T) {
	f := newFixture(t)
	before := Positions{firstPartition: newPosition(10), secondPartition: newPosition(8)}
	f.commitEdit(f.newOffsetEdit(nil, before))
	gaps := Positions{firstPartition: {}, secondPartition: newPosition(6)}
	require.ErrorIs(t, f.Checkpoints.StopCube(t.Context(), "t", "stale cause", nil, gaps), ErrStale)
	require.ErrorIs(t, f.Checkpoints.StopCube(t.Context(), "t", "offsets were lost", before, gaps), ErrStopped)

	_, err := f.Checkpoints.GetPositions(t.Context(), "t")
	require.ErrorContains(t, err, "offsets were lost")
	require.ErrorIs(t, f.Commit(t.Context(), f.newOffsetEdit(before, Positions{firstPartition: newPosition(11)})), ErrStopped)
	require.Equal(t, StateStopped, f.getStatus().State)
	require.Equal(t, []string{"built", "failed"}, listEventKinds(f.drainOutbox()))

	for _, expected := range []string{"offsets were lost", ""} {
		result, err := f.Checkpoints.ResumeCube(t.Context(), "t", FromFirstUnread)
		require.NoError(t, err)
		require.Equal(t, expected, result.Cause)
		require.Equal(t, before, f.getPositions())
	}
}

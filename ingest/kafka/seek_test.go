package kafka_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/test/testbed"
)

var firstTimestamp = time.Now().Add(-time.Hour).Truncate(time.Second)

// sendTimestamped sends the events for [from, to), each with the Kafka timestamp firstTimestamp plus its number in seconds.
func (f *fixture) sendTimestamped(partition int32, from, to int) {
	var records []*kgo.Record
	for i, value := range newEvents(from, to) {
		records = append(records, &kgo.Record{Partition: partition, Value: value, Timestamp: firstTimestamp.Add(time.Duration(from+i) * time.Second)})
	}
	require.NoError(f.t, f.NewClient().ProduceSync(f.t.Context(), records...).FirstErr())
}

func (f *fixture) resumeFrom(from catalog.ResumeFrom) {
	f.t.Helper()
	_, err := f.catalog.Checkpoints.ResumeCube(f.t.Context(), "t", from)
	require.NoError(f.t, err)
}

// requireResumeError requires that ResumeCube fails, and changes nothing.
func (f *fixture) requireResumeError(from catalog.ResumeFrom, expected string) {
	f.t.Helper()
	getState := func() []any {
		seek, err := f.catalog.Checkpoints.GetSeek(f.t.Context(), "t")
		positions, stopErr := f.catalog.Checkpoints.GetPositions(f.t.Context(), "t")
		return []any{seek, err, positions, stopErr}
	}
	before := getState()
	_, err := f.catalog.Checkpoints.ResumeCube(f.t.Context(), "t", from)
	require.ErrorContains(f.t, admin.AddAdvice(err), expected)
	require.Equal(f.t, before, getState())
}

func (f *fixture) requireStopped(cause string) {
	f.t.Helper()
	err := f.newConsumer().CatchUp(f.t.Context())
	require.ErrorIs(f.t, err, catalog.ErrStopped)
	require.ErrorContains(f.t, admin.AddAdvice(err), cause)
}

// newMirrorFixture returns a cube that has read events [0, 20) from a topic that an empty one has since replaced.
func newMirrorFixture(t *testing.T, partitionCount int32) *fixture {
	f := newFixture(t, testbed.GetBrokers(t))
	f.sendTimestamped(0, 0, 10)
	f.sendTimestamped(1, 10, 20)
	f.requireCatchUp(20)
	f.Delete()
	f.Create(partitionCount, nil)
	return f
}

func TestMirrorContinuesAtTheSameOffsets(t *testing.T) {
	f := newMirrorFixture(t, 2)
	f.sendTimestamped(0, 0, 10)
	f.sendTimestamped(1, 10, 15)
	f.requireStopped("--from WHERE")
	f.requireResumeError(catalog.FromFirstUnread, "--from WHERE")

	f.resumeFrom(catalog.FromSameOffsets)
	f.requireStopped("ends at offset 5, before the stored offset 10")
	f.requireResumeError(catalog.FromFirstUnread, "--from WHERE")

	f.sendTimestamped(1, 15, 30)
	f.resumeFrom(catalog.FromSameOffsets)
	f.requireCatchUp(30)
}

func TestMirrorWithMorePartitionsContinuesAtATimestamp(t *testing.T) {
	f := newMirrorFixture(t, 3)
	f.sendTimestamped(0, 0, 5)
	f.sendTimestamped(2, 5, 30)
	f.requireStopped("another cluster")
	f.resumeFrom(catalog.FromEarliest) // replaced by the next, since no consumer has applied it
	f.resumeFrom(catalog.FromTime(firstTimestamp.Add(20 * time.Second)))
	f.requireCatchUp(30)
}

func TestBackupKeepsAPendingSeekToLatest(t *testing.T) {
	f := newMirrorFixture(t, 1)
	f.sendTimestamped(0, 0, 20)
	f.requireStopped("another cluster")
	f.resumeFrom(catalog.FromLatest)

	directory := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, admin.WriteBackup(t.Context(), f.catalog, directory))
	f.catalog = testbed.OpenCatalog(t, directory)
	f.requireCatchUp(20)
	f.sendTimestamped(0, 20, 30)
	f.requireCatchUp(30)
}

func TestSeekAppliesOnlyToTheTopicThatStoppedTheCube(t *testing.T) {
	f := newMirrorFixture(t, 1)
	f.requireStopped("another cluster")
	f.resumeFrom(catalog.FromEarliest)
	f.Delete()
	f.Create(1, nil)
	f.sendTimestamped(0, 0, 20)
	f.requireStopped("another cluster")
	testbed.RequireEvents(t, f.catalog, "t", 20)
}

func TestEarliestDoesNotRereadCountedRecords(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.ProduceRecords(1, newEvents(10, 20)...)
	f.requireCatchUp(20)
	for _, from := range []catalog.ResumeFrom{catalog.FromEarliest, catalog.FromLatest, catalog.FromTime(firstTimestamp)} {
		f.requireResumeError(from, "could count records twice")
	}

	stored := f.getPositions()
	truncation := catalog.Positions{f.getFirstPartition(): {TopicID: stored[f.getFirstPartition()].TopicID, Offset: 10, Epoch: catalog.NoEpoch}}
	require.ErrorIs(t, f.catalog.Checkpoints.StopCube(t.Context(), "t", "truncated", stored, truncation), catalog.ErrStopped)
	f.resumeFrom(catalog.FromEarliest)
	f.requireCatchUp(20)
}

// stopAsFormat1 stores the zero Position for each partition, as format 1 did for a deletion or a recreated topic.
func (f *fixture) stopAsFormat1(cause string) {
	stored, gaps := f.getPositions(), catalog.Positions{}
	for p := range stored {
		gaps[p] = catalog.Position{}
	}
	require.ErrorIs(f.t, f.catalog.Checkpoints.StopCube(f.t.Context(), "t", cause, stored, gaps), catalog.ErrStopped)
}

func TestFormat1StopForARecreatedTopicNeedsFrom(t *testing.T) {
	f := newMirrorFixture(t, 2)
	f.sendTimestamped(0, 0, 10)
	f.sendTimestamped(1, 10, 30)
	f.stopAsFormat1("topic " + f.Name + " was deleted and created again")
	f.requireResumeError(catalog.FromFirstUnread, "--from WHERE")
	f.resumeFrom(catalog.FromSameOffsets)
	f.requireCatchUp(30)
}

func TestFormat1StopWithAnOmittedCauseStopsAgain(t *testing.T) {
	f := newMirrorFixture(t, 2)
	f.sendTimestamped(0, 0, 20)
	f.stopAsFormat1("and so for 2 more partitions")
	f.resumeFrom(catalog.FromFirstUnread)
	f.requireStopped("--from WHERE")
}

// newRejectingFixture returns a cube that has rejected all three records of its topic, and so has no segments.
func newRejectingFixture(t *testing.T) *fixture {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, []byte("not JSON"), []byte("not JSON"), []byte("not JSON"))
	require.NoError(t, f.newConsumer().CatchUp(t.Context()))
	require.EqualValues(t, 3, f.getStatus().Rejected)
	return f
}

func TestResetRemovesOnlyTheRejectsThatAreReadAgain(t *testing.T) {
	f := newRejectingFixture(t)
	f.deleteBefore(1)
	f.resumeFrom(catalog.FromEarliest)
	require.NoError(t, f.newConsumer().CatchUp(t.Context()))

	rejects, err := f.catalog.Rejects.ListNewest(t.Context(), "t", 1000, 10, 100)
	require.NoError(t, err)
	var offsets []int64
	for _, r := range rejects {
		offsets = append(offsets, r.Offset)
	}
	require.Equal(t, []int64{2, 1, 0}, offsets)
	require.Equal(t, catalog.Counters{Read: 3, Rejected: 3}, f.getStatus().Counters)
}

func TestResetIsCancelledByANewSegment(t *testing.T) {
	f := newRejectingFixture(t)
	f.resumeFrom(catalog.FromEarliest)
	testbed.CommitEvents(t, f.catalog, "t", newEvents(0, 3), nil) // as a replay does
	f.requireStopped("could count them twice")
	f.resumeCube()
	f.requireCatchUp(3)
	require.EqualValues(t, 6, f.getStatus().Read)
}

func TestIdleConsumerAppliesAReset(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.resumeFrom(catalog.FromLatest)
	f.startConsumer()
	testbed.WaitUntil(t, "the seek to latest", func() bool { return f.getPositions()[f.getFirstPartition()].Offset == 10 })

	f.resumeFrom(catalog.FromEarliest)
	f.waitForEvents(10)
}

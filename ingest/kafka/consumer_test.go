package kafka_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/catalog"
	"streamcube/test/testbed"
)

// These tests run against Apache Kafka if STREAMCUBE_TEST_BROKERS is set.

var newEvents = testbed.GenerateEvents

func TestRestartContinuesFromCommittedOffsets(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.requireCatchUp(0)
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for i, codec := range codecs {
		f.ProduceWithClient(f.NewClient(kgo.ProducerBatchCompression(codec)), int32(i%2), newEvents(i*7000, (i+1)*7000)...)
		f.requireCatchUp((i + 1) * 7000)
	}
}

func TestInvalidRecordsAndTombstonesAreCounted(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(1, newEvents(0, 1)[0], []byte(`{"v":`), nil, []byte{}, []byte(`{"v": "many"}`), newEvents(1, 2)[0])
	f.requireCatchUp(2)
	require.Equal(t, catalog.Counters{Read: 6, Kept: 2, Rejected: 3, Tombstones: 1}, f.getStatus().Counters)

	rejects := testbed.ListRejects(t, f.catalog, "t")
	last := rejects[2]
	require.Equal(t, []any{f.Name, int32(1), int64(4), `{"v": "many"}`}, []any{last.Origin, last.Partition, last.Offset, string(last.Value)})
}

// beginTransaction sends values in a transaction, which stays open until end is called.
func (f *fixture) beginTransaction(values [][]byte) (end func(kgo.TransactionEndTry)) {
	client := f.NewClient(kgo.TransactionalID(rand.Text()))
	require.NoError(f.t, client.BeginTransaction())
	f.ProduceWithClient(client, 0, values...)
	return func(outcome kgo.TransactionEndTry) {
		require.NoError(f.t, client.EndTransaction(f.t.Context(), outcome))
	}
}

// waitForStableOffset waits for transaction markers, which Kafka writes after it responds to EndTxn.
func (f *fixture) waitForStableOffset(offset int64) {
	testbed.WaitUntil(f.t, "the last stable offset", func() bool {
		ends, err := f.Admin.ListCommittedOffsets(f.t.Context(), f.Name)
		return err == nil && ends[f.Name][0].Offset == offset
	})
}

func TestOnlyCommittedRecordsCount(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.beginTransaction(newEvents(0, 10))(kgo.TryCommit)
	f.beginTransaction(newEvents(500, 9500))(kgo.TryAbort)
	f.beginTransaction(newEvents(10, 20))(kgo.TryCommit)
	f.beginTransaction(newEvents(500, 501))(kgo.TryAbort)
	f.waitForStableOffset(9025)
	f.requireCatchUp(20)
	require.EqualValues(t, 9025, f.getPositions()[f.getFirstPartition()].Offset)
	require.EqualValues(t, 20, f.getStatus().Read)
}

func TestCatchUpEndsAtAnOpenTransaction(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 5)...)
	endFirst := f.beginTransaction(newEvents(500, 505))
	endSecond := f.beginTransaction(newEvents(5, 10))
	endFirst(kgo.TryAbort) // Its marker is beyond the last stable offset, so no fetch returns a record after the aborted ones.
	f.waitForStableOffset(10)
	f.requireCatchUp(5)

	endSecond(kgo.TryCommit)
	f.waitForStableOffset(17)
	f.requireCatchUp(10)
}

func TestCatchUpExcludesLaterRecords(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 30_000)...)
	consumer, sent := f.newConsumer(), false
	consumer.Pipeline.OnCommit = func(catalog.Edit) {
		if !sent {
			sent = true
			f.ProduceRecords(1, newEvents(30_000, 30_100)...)
		}
	}
	require.NoError(t, consumer.CatchUp(t.Context()))
	testbed.RequireEvents(t, f.catalog, "t", 30_000)
	f.requireCatchUp(30_100)
}

func TestNewPartitionIsReadFromItsStart(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.startConsumer()
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.waitForEvents(10)
	_, err := f.Admin.UpdatePartitions(t.Context(), 3, f.Name)
	require.NoError(t, err)
	f.WaitForPartitions(3)
	f.ProduceRecords(2, newEvents(10, 20)...)
	f.waitForEvents(20)
}

func TestTwoConsumersCommitNoDuplicates(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	_, stopFirst := f.startConsumer()
	_, stopSecond := f.startConsumer()
	for i := range 10 {
		f.ProduceRecords(int32(i%2), newEvents(i*3000, (i+1)*3000)...)
	}
	f.waitForEvents(30_000)
	stopFirst()
	stopSecond()
	f.requireCatchUp(30_000)
}

func TestGroupOffsetsAreWrittenButNotRead(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 10)...)
	testbed.WaitUntil(t, "the group's offset", func() bool { // Kafka makes its offsets topic at first use.
		f.requireCatchUp(10)
		offsets, err := f.Admin.FetchOffsets(t.Context(), "streamcube-t")
		return err == nil && offsets[f.Name][0].At == 10
	})

	f.ProduceRecords(0, newEvents(10, 20)...)
	wrongOffsets := kadm.Offsets{}
	wrongOffsets.AddOffset(f.Name, 0, 15, -1)
	require.NoError(t, f.Admin.CommitAllOffsets(t.Context(), "streamcube-t", wrongOffsets))
	f.requireCatchUp(20)
}

func TestConsumerWaitsForAMissingTopic(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.Delete()
	consumer, _ := f.startConsumer()
	f.waitForProblem(consumer, "does not exist")
	require.ErrorContains(t, f.newConsumer().CatchUp(t.Context()), "does not exist")

	f.Create(1, nil)
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.waitForEvents(10)
	f.waitForProblem(consumer, "")
}

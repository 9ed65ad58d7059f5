package kafka_test

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"streamcube/ingest/kafka"
	"streamcube/internal/storage"
	"streamcube/test/testbed"
)

// These tests inject faults, so they always run against the fake cluster.

func TestConsumerHandlesLeaderChanges(t *testing.T) {
	cluster := testbed.StartFakeCluster(t)
	f := newFixture(t, cluster.ListenAddrs())
	_, stop := f.startConsumer()
	for i := range 4 {
		f.ProduceRecords(int32(i%2), newEvents(i*100, (i+1)*100)...)
		f.waitForEvents((i + 1) * 100)
		cluster.ShufflePartitionLeaders()
	}
	stop()
	f.ProduceRecords(0, newEvents(400, 500)...)
	f.requireCatchUp(500)
}

func TestDeniedFetchesAreReportedAndRetried(t *testing.T) {
	cluster := testbed.StartFakeCluster(t)
	f := newFixture(t, cluster.ListenAddrs())
	f.ProduceRecords(0, newEvents(0, 10)...)
	fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	consumer, _ := f.startConsumer()
	f.waitForProblem(consumer, "TOPIC_AUTHORIZATION_FAILED")
	fault.Remove()
	f.waitForEvents(10)
	f.waitForProblem(consumer, "")
}

// fullDiskStore fails Create with ENOSPC while isFull is set.
type fullDiskStore struct {
	storage.Store
	isFull atomic.Bool
}

func (d *fullDiskStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if d.isFull.Load() {
		return nil, syscall.ENOSPC
	}
	return d.Store.Create(ctx, name)
}

func TestFailedBatchIsReadAgain(t *testing.T) {
	f := newFixture(t, testbed.StartFakeCluster(t).ListenAddrs())
	disk := &fullDiskStore{Store: f.catalog.Files.Store}
	f.catalog.Files.Store = disk
	consumer, _ := f.startConsumer()
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.waitForEvents(10)

	disk.isFull.Store(true)
	f.ProduceRecords(0, newEvents(10, 12_000)...)
	f.waitForProblem(consumer, syscall.ENOSPC.Error())
	disk.isFull.Store(false)
	f.waitForEvents(12_000)
	f.waitForProblem(consumer, "")
}

func TestDeniedOffsetCommitIsIgnored(t *testing.T) {
	cluster := testbed.StartFakeCluster(t)
	f := newFixture(t, cluster.ListenAddrs())
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.requireCatchUp(10)
}

func TestCompactedOffsetsAreNotAGap(t *testing.T) {
	cluster := testbed.StartFakeCluster(t)
	f := newFixture(t, cluster.ListenAddrs())
	f.Delete()
	f.Create(1, map[string]*string{"cleanup.policy": new("compact")})
	sendWithUniqueKey := func(event []byte) {
		require.NoError(t, f.NewClient().ProduceSync(t.Context(), kgo.KeySliceRecord(event, event)).FirstErr())
	}
	sendWithUniqueKey(newEvents(0, 1)[0])
	f.requireCatchUp(1)
	f.ProduceRecords(0, append(newEvents(500, 510), newEvents(1, 2)...)...)
	sendWithUniqueKey(newEvents(2, 3)[0])
	cluster.Compact()
	f.requireCatchUp(3)
	require.EqualValues(t, 13, f.getPositions()[f.getFirstPartition()].Offset)
}

func TestPingErrorIncludesTheAddress(t *testing.T) {
	t.Parallel()
	unresponsiveListener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer unresponsiveListener.Close()
	for _, address := range []string{unresponsiveListener.Addr().String(), "127.0.0.1:port"} {
		err := kafka.Cluster{Brokers: []string{address}}.Ping(t.Context())
		require.ErrorContains(t, err, address)
		require.ErrorContains(t, err, "--brokers")
	}
}

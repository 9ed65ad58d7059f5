package kafka_test

import (
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"streamcube/ingest/kafka"
	"streamcube/internal/credentials"
	"streamcube/test/testbed"
)

// requireRestartContinues runs three consumers in sequence, and requires each to add ten events.
func (f *fixture) requireRestartContinues() {
	for n := 0; n < 30; n += 10 {
		f.ProduceRecords(0, newEvents(n, n+10)...)
		f.requireCatchUp(n + 10)
	}
}

func TestBrokerWithoutOffsetForLeaderEpoch(t *testing.T) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetForLeaderEpoch.Int16(), -1)
	newFixture(t, testbed.StartFakeCluster(t, kfake.MaxVersions(versions)).ListenAddrs()).requireRestartContinues()
}

func TestBrokerWithZeroEpochEndOffsets(t *testing.T) {
	cluster := testbed.StartFakeCluster(t)
	cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		for _, topic := range request.(*kmsg.OffsetForLeaderEpochRequest).Topics {
			reply := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
			for _, p := range topic.Partitions {
				reply.Partitions = append(reply.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition})
			}
			response.Topics = append(response.Topics, reply)
		}
		return response, nil, true
	})
	newFixture(t, cluster.ListenAddrs()).requireRestartContinues()
}

// listenWithoutReplying returns an address that completes connections, and never reads from them.
func listenWithoutReplying(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestUnresponsiveSeedsAreSkipped(t *testing.T) {
	f := newFixture(t, testbed.StartFakeCluster(t).ListenAddrs())
	f.ProduceRecords(0, newEvents(0, 10)...)
	consumer := f.newConsumer()
	consumer.Cluster.Brokers = []string{listenWithoutReplying(t), f.Brokers[0], listenWithoutReplying(t)}
	require.NoError(t, consumer.Cluster.Ping(t.Context()))
	require.NoError(t, consumer.CatchUp(t.Context()))
	testbed.RequireEvents(t, f.catalog, "t", 10)

	count := 0
	_, err := consumer.Cluster.SampleLatestRecords(t.Context(), f.Name, 100, func(*kgo.Record) bool { count++; return true })
	require.NoError(t, err)
	require.Equal(t, 10, count)
}

func TestPingReportsAFailedLoginBeforeATimeout(t *testing.T) {
	t.Parallel()
	broker := testbed.StartFakeCluster(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ada", "hush")).ListenAddrs()[0]
	cluster := kafka.Cluster{Brokers: []string{listenWithoutReplying(t), broker}, Timeout: time.Second}
	require.ErrorContains(t, cluster.Ping(t.Context()), "--kafka-sasl")

	cluster.Timeout, cluster.SASL = 0, kafka.SASL{Mechanism: "plain"}
	cluster.Credentials = credentials.Credentials{User: "ada", PasswordFile: testbed.WriteTempFile(t, "password", "hush")}
	require.NoError(t, cluster.Ping(t.Context()))
}

func TestTimeoutLimitsPing(t *testing.T) {
	start := time.Now()
	err := kafka.Cluster{Brokers: []string{listenWithoutReplying(t)}, Timeout: 100 * time.Millisecond}.Ping(t.Context())
	require.ErrorContains(t, err, "--kafka-timeout")
	require.Less(t, time.Since(start), kafka.DefaultTimeout)
}

// The client clamps an offset into the log if its first metadata for the topic is an error.
func TestDeletionJustBeforeTheSeekStopsTheCube(t *testing.T) {
	for name, remainingCount := range map[string]int{"of some records": 10, "of all records": 0} {
		t.Run(name, func(t *testing.T) {
			cluster := testbed.StartFakeCluster(t)
			f := newFixture(t, cluster.ListenAddrs())
			f.requireCatchUp(0) // stores positions without an epoch
			f.ProduceRecords(0, slices.Concat(newEvents(500, 505), newEvents(0, remainingCount))...)

			var hasListedEnds, hasDeleted atomic.Bool
			cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				const latestTimestamp = -1
				if request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp == latestTimestamp {
					hasListedEnds.Store(true)
				}
				return nil, nil, false
			})
			cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				if !hasListedEnds.Load() || hasDeleted.Swap(true) {
					return nil, nil, false
				}
				cluster.SleepControl(func() { _ = cluster.DeleteRecords(f.Name, 0, 5) })
				response := request.ResponseKind().(*kmsg.MetadataResponse)
				response.Topics = []kmsg.MetadataResponseTopic{{Topic: &f.Name, ErrorCode: kerr.LeaderNotAvailable.Code}}
				return response, nil, true
			})
			f.requireStoppedThenResume("deleted offsets 0 to 4 of partition 0")
			f.requireCatchUp(remainingCount)
		})
	}
}

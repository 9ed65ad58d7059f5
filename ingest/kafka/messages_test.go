package kafka_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"streamcube/catalog"
	"streamcube/ingest/decode"
	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
	"streamcube/internal/memory"
	"streamcube/test/testbed"
)

// redefineCube applies replacements to the test cube's file, appends keys, and commits the definition.
func (f *fixture) redefineCube(keys string, replacements ...string) {
	f.definition = testbed.DefineCubeFile(f.t, f.catalog, strings.NewReplacer(replacements...).Replace(testbed.FormatCubeFile("t", f.Name))+keys)
}

func (f *fixture) produceRecords(records ...*kgo.Record) {
	require.NoError(f.t, f.NewClient().ProduceSync(f.t.Context(), records...).FirstErr())
}

func TestEveryCodec(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for i, codec := range codecs {
		f.ProduceWithClient(f.NewClient(kgo.ProducerBatchCompression(codec)), 0, testbed.GenerateEvents(1000*i, 1000*(i+1))...)
	}
	f.requireCatchUp(1000 * len(codecs))
}

func TestBatchOverTheDecompressionLimitFails(t *testing.T) {
	f := newFixture(t, testbed.StartFakeCluster(t).ListenAddrs())
	f.ProduceWithClient(f.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(80<<20)), 0, bytes.Repeat([]byte(" "), 70<<20))
	require.ErrorContains(t, f.newConsumer().CatchUp(t.Context()), "raise --memory")
}

func TestFetchOverTheMemoryLimitIsSplitAcrossPolls(t *testing.T) {
	f := newFixture(t, testbed.StartFakeCluster(t, kfake.NumBrokers(1)).ListenAddrs())
	producer := f.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(8<<20))
	for i, event := range testbed.GenerateEvents(0, 16) {
		f.ProduceWithClient(producer, int32(i%2), append(event, bytes.Repeat([]byte(" "), 1<<20)...))
	}
	consumer := f.newConsumer()
	consumer.Pipeline.Memory = memory.NewPool(8 << 20)
	require.NoError(t, consumer.CatchUp(t.Context()))
	testbed.RequireEvents(t, f.catalog, "t", 16)
}

func TestOversizedMessageIsTruncatedAndRejectedOnReplay(t *testing.T) {
	f := newFixture(t, testbed.StartFakeCluster(t).ListenAddrs())
	events := testbed.GenerateEvents(0, 3)
	oversized := append(events[2], bytes.Repeat([]byte(" "), decode.MaxRecordBytes)...) // its prefix is a valid event
	f.ProduceWithClient(f.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(32<<20)), 0, events[0], oversized, events[1])
	f.requireCatchUp(2)

	replayed, err := f.newConsumer().Pipeline.ReplayRejects(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, catalog.Counters{Read: 1, Rejected: 1}, replayed)
	rejects := testbed.ListRejects(t, f.catalog, "t")
	require.Len(t, rejects, 1)
	require.Equal(t, decode.ErrRecordTooLong.Error(), rejects[0].Cause)
	require.EqualValues(t, 1, rejects[0].Offset)
	require.True(t, bytes.Equal(oversized[:64<<10], rejects[0].Value))
}

func TestMissingTopicDoesNotBlockOtherTopics(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	other := &testbed.Topic{}
	*other = *f.Topic
	other.Name += "-later"
	f.ProduceRecords(0, []byte("from before the start"))
	f.redefineCube("start: latest", f.Name, f.Name+", "+other.Name)
	consumer, _ := f.startConsumer()
	testbed.WaitUntil(t, "the missing topic to be named", func() bool {
		_, problem := consumer.GetProgress()
		return problem != nil && strings.Contains(problem.Error(), other.Name+" does not exist")
	})
	f.ProduceRecords(1, testbed.GenerateEvents(0, 10)...)
	f.waitForEvents(10)
	other.Create(1, nil)
	defer other.Delete()
	other.ProduceRecords(0, testbed.GenerateEvents(10, 20)...)
	f.waitForEvents(20)
	require.Zero(t, f.getStatus().Rejected)
}

func TestStartLatestIsResolvedOnce(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, testbed.GenerateEvents(100, 110)...)
	f.redefineCube("start: latest")
	f.requireCatchUp(0)
	f.ProduceRecords(0, testbed.GenerateEvents(0, 5)...)
	f.ProduceRecords(1, testbed.GenerateEvents(5, 10)...)
	f.requireCatchUp(10)

	f.Delete()
	f.Create(2, nil)
	f.ProduceRecords(0, testbed.GenerateEvents(10, 20)...)
	f.requireStopped("created again")
	f.resumeFrom(catalog.FromEarliest)
	f.requireCatchUp(20)
}

func TestStartLatestReadsAllOfATopicCreatedLater(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.Delete()
	f.redefineCube("start: latest")
	testbed.WaitUntil(t, "the topic to be gone", func() bool {
		ends, err := f.Admin.ListTopics(t.Context(), f.Name)
		return err == nil && !ends.Has(f.Name)
	})
	require.ErrorContains(t, f.newConsumer().CatchUp(t.Context()), "does not exist")
	f.Create(2, nil)
	f.ProduceRecords(0, testbed.GenerateEvents(0, 10)...)
	f.requireCatchUp(10)
}

func TestStartAtATimestamp(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	newRecord := func(partition int32, after time.Duration, v int) *kgo.Record {
		return &kgo.Record{Partition: partition, Timestamp: start.Add(after), Value: testbed.GenerateEvents(v, v+1)[0]}
	}
	f.produceRecords(newRecord(0, -time.Millisecond, 100), newRecord(0, 0, 0), newRecord(0, -time.Minute, 1), newRecord(0, time.Minute, 2), newRecord(1, -time.Minute, 101))
	f.redefineCube("time: {zone: Etc/GMT-9}\nstart: " + start.UTC().Add(9*time.Hour).Format(time.DateTime))
	f.requireCatchUp(3)
}

func TestEnvelopeColumnsSurviveAReplay(t *testing.T) {
	for format, values := range map[string][]string{"json": {`[{"v": 1, "k": "inner"}, {"v": 1}]`, `{"v": 2}`, `{"v": 3}`}, "csv": {"1", "2", "3"}} {
		t.Run(format, func(t *testing.T) {
			f := newFixture(t, testbed.GetBrokers(t))
			define := func(header string) {
				f.definition = testbed.DefineCubeFile(t, f.catalog, fmt.Sprintf(`{name: e, topics: [%s], format: %s, dimensions: [k, h, at, v],
					columns: {k: {type: string, from: key}, v: int, h: {type: int, from: header.%s}, at: {type: timestamp, from: timestamp}}}`, f.Name, format, header))
			}
			timestamp := time.Now().UTC().Truncate(time.Second)
			headers := []kgo.RecordHeader{{Key: "bad", Value: []byte("x")}, {Key: "n", Value: []byte("6")}, {Key: "n", Value: []byte("7")}, {Key: "N", Value: []byte("8")}}
			f.produceRecords(
				&kgo.Record{Key: []byte("é"), Value: []byte(values[0]), Timestamp: timestamp, Headers: headers},
				&kgo.Record{Key: []byte{}, Value: []byte(values[1]), Timestamp: timestamp, Headers: []kgo.RecordHeader{headers[0], {Key: "n"}}},
				&kgo.Record{Value: []byte(values[2]), Timestamp: timestamp},
				&kgo.Record{Key: []byte{0, 0, 0, 1}, Value: []byte(values[2]), Timestamp: timestamp})
			define("bad")
			require.NoError(t, f.newConsumer().CatchUp(t.Context()))
			require.EqualValues(t, 3, testbed.GetStatus(t, f.catalog, "e").Rejected)

			define("n")
			replayed, err := f.newConsumer().Pipeline.ReplayRejects(t.Context(), nil)
			require.NoError(t, err)
			require.EqualValues(t, 1, replayed.Rejected, "the binary key")
			require.Len(t, testbed.QueryRows(t, f.catalog, `select v from e where at = '`+timestamp.Format(time.RFC3339)+`' and
				(v = 1 and k = 'é' and h = 7 or v = 2 and k = '' and h is null or v = 3 and k is null and h is null) group by v`), 3)
			require.Len(t, testbed.QueryRows(t, f.catalog, "select k, h, v from e group by 1, 2, 3"), 3)
		})
	}
}

// newAvroEvents returns the test cube's events with v alone, in the wire format.
func newAvroEvents(id uint32, from, to int) (events [][]byte) {
	for v := from; v < to; v++ {
		events = append(events, binary.AppendVarint(binary.BigEndian.AppendUint32([]byte{0}, id), int64(v)))
	}
	return events
}

func TestRegistryOutageRejectsNothing(t *testing.T) {
	f, server := newFixture(t, testbed.GetBrokers(t)), srfake.New()
	defer server.Close()
	register := func(id int) {
		server.SeedSchema("s", id, id, sr.Schema{Schema: fmt.Sprintf(`{"type": "record", "name": "E%d", "fields": [{"name": "v", "type": "long"}]}`, id)})
	}
	register(1)
	register(2)
	f.redefineCube("format: avro", ": string", ": {type: string, optional: true}")
	registry, err := schema.NewRegistry(server.URL(), credentials.Credentials{})
	require.NoError(t, err)
	consumer := f.newConsumer()
	consumer.Cluster.Registry = registry
	stop := testbed.RunInBackground(t, consumer.FollowTopics)
	f.ProduceRecords(0, newAvroEvents(1, 0, 10)...)
	f.waitForEvents(10)

	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	f.ProduceRecords(0, append(append(newAvroEvents(1, 10, 20), nil), newAvroEvents(2, 20, 30)...)...)
	testbed.WaitUntil(t, "the cause", func() bool {
		lag, problem := consumer.GetProgress()
		return lag == 10 && strings.Contains(fmt.Sprint(problem), "wait for schema 2: cannot use the schema registry")
	})
	f.waitForEvents(20)
	server.ClearInterceptors()
	f.waitForEvents(30)
	testbed.WaitUntil(t, "health", func() bool { _, problem := consumer.GetProgress(); return problem == nil })
	require.Zero(t, f.getStatus().Rejected)

	f.ProduceRecords(1, newAvroEvents(3, 30, 40)...) // the registry responds that schema 3 does not exist
	testbed.WaitUntil(t, "the rejects", func() bool { return f.getStatus().Rejected == 10 })
	stop()
	register(3)
	_, err = consumer.Pipeline.ReplayRejects(t.Context(), registry)
	require.NoError(t, err)
	testbed.RequireEvents(t, f.catalog, "t", 40)
}

func TestCatchUpRetriesTheRegistry(t *testing.T) {
	f, server := newFixture(t, testbed.GetBrokers(t)), srfake.New()
	defer server.Close()
	server.SeedSchema("s", 1, 1, sr.Schema{Schema: `{"type": "record", "name": "E", "fields": [{"name": "v", "type": "long"}]}`})
	failures := make(chan int, 1)
	failures <- http.StatusBadGateway
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if len(failures) == 0 {
			return false
		}
		w.WriteHeader(<-failures)
		return true
	})
	f.redefineCube("format: avro")
	f.ProduceRecords(0, newAvroEvents(1, 0, 10)...)
	consumer := f.newConsumer()
	consumer.Cluster.Registry, _ = schema.NewRegistry(server.URL(), credentials.Credentials{})
	require.NoError(t, consumer.CatchUp(t.Context()))
	testbed.RequireEvents(t, f.catalog, "t", 10)
}

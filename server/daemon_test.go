package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest/kafka"
	"streamcube/internal/memory"
	"streamcube/server"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

var newEvents = testbed.GenerateEvents

// newConfig returns a configuration with a new data directory and ephemeral ports.
func newConfig(t *testing.T, brokers []string, cubeFiles ...string) server.Config {
	config := server.Config{
		Dir: t.TempDir(), Memory: memory.New(256 << 20), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Kafka: kafka.Cluster{Brokers: brokers}, HTTPAddress: "127.0.0.1:0",
	}
	for _, file := range cubeFiles {
		config.Cubes = append(config.Cubes, testbed.ParseCube(t, file))
	}
	return config
}

type runningDaemon struct {
	*server.Daemon
	t    *testing.T
	stop func()
}

func openDaemon(t *testing.T, config server.Config) *server.Daemon {
	d, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return d
}

func startDaemon(t *testing.T, config server.Config) runningDaemon {
	d := openDaemon(t, config)
	return runningDaemon{d, t, testbed.RunInBackground(t, func(ctx context.Context) { assert.NoError(t, d.Run(ctx)) })}
}

func (r runningDaemon) sendRequest(method, path, body string) testbed.Response {
	reply, err := testbed.SendRequest(method, r.GetURL()+path, body, nil)
	require.NoError(r.t, err)
	return reply
}

func (r runningDaemon) waitForStatus(name, description string, condition func(catalog.Status) bool) {
	r.t.Helper()
	testbed.WaitUntil(r.t, description, func() bool { return condition(testbed.GetStatus(r.t, r.Catalog, name)) })
}

func (r runningDaemon) waitForEvents(name string, n int) {
	r.t.Helper()
	r.waitForStatus(name, "the events", func(s catalog.Status) bool { return s.Kept >= int64(n) })
	testbed.RequireEvents(r.t, r.Catalog, name, n)
}

func (r runningDaemon) waitForHealth(status int) (body string) {
	r.t.Helper()
	testbed.WaitUntil(r.t, http.StatusText(status), func() bool {
		reply := r.sendRequest(http.MethodGet, "/healthz", "")
		body = reply.Body
		return reply.Status == status
	})
	return body
}

func TestCatchUpPublishesEventsBeforeExit(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	topic.ProduceRecords(0, newEvents(0, 12_000)...)
	config := newConfig(t, topic.Brokers, testbed.FormatCubeFile("t", topic.Name))
	config.UntilCaughtUp = true
	require.NoError(t, openDaemon(t, config).Run(t.Context()))

	server, err := events.StartServer(filepath.Join(config.Dir, "nats"), 0)
	require.NoError(t, err)
	defer server.Stop()
	kept, err := testbed.ListStreamEvents(t.Context(), server.GetURL())
	require.NoError(t, err)
	publishedCount := int64(0)
	for _, event := range kept {
		if event.Kind == catalog.EventBuilt {
			publishedCount += event.Events
		}
	}
	require.EqualValues(t, 12_000, publishedCount)
}

func TestSegmentsAreMergedAutomatically(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	topic.ProduceRecords(0, newEvents(0, 400)...)
	d := startDaemon(t, newConfig(t, topic.Brokers, strings.Replace(testbed.FormatCubeFile("t", topic.Name), "5000", "10", 1)))
	d.waitForEvents("t", 400)
	d.waitForStatus("t", "merges", func(s catalog.Status) bool { return s.SegmentCount < 20 })
	testbed.RequireEvents(t, d.Catalog, "t", 400)

	metrics := d.sendRequest(http.MethodGet, "/metrics", "").Body
	for _, expected := range []string{
		`streamcube_records_kept_total{cube="t"} 400`, `streamcube_dictionary_values{cube="t"} 101`,
		`streamcube_build_step_seconds_count{cube="t",step="cuboids"}`, "streamcube_freshness_seconds", "go_memstats_sys_bytes",
	} {
		require.Contains(t, metrics, expected)
	}
}

func TestStoppedCubeLeavesTheOthersRunning(t *testing.T) {
	t.Parallel()
	brokers := testbed.GetBrokers(t)
	good, bad := testbed.NewTopic(t, brokers, 1), testbed.NewTopic(t, brokers, 1)
	d := startDaemon(t, newConfig(t, brokers, testbed.FormatCubeFile("good", good.Name), testbed.FormatCubeFile("bad", bad.Name)))
	bad.ProduceRecords(0, newEvents(0, 10)...)
	d.waitForEvents("bad", 10)
	d.waitForHealth(http.StatusOK)

	bad.Delete()
	bad.Create(1, nil)
	d.waitForStatus("bad", "the stop", func(s catalog.Status) bool { return s.State == catalog.StateStopped })
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "streamcube resume bad")
	good.ProduceRecords(0, newEvents(0, 10)...)
	d.waitForEvents("good", 10)

	bad.ProduceRecords(0, newEvents(10, 20)...)
	_, err := d.Catalog.Checkpoints.ResumeCube(t.Context(), "bad", catalog.FromEarliest)
	require.NoError(t, err)
	d.waitForEvents("bad", 20)
	d.waitForHealth(http.StatusOK)
}

func TestRecreatedCubeIsNotIngested(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	file := testbed.FormatCubeFile("t", topic.Name)
	d := startDaemon(t, newConfig(t, topic.Brokers, file))
	topic.ProduceRecords(0, newEvents(0, 10)...)
	d.waitForEvents("t", 10)

	require.NoError(t, d.Catalog.Definitions.DropCube(t.Context(), "t"))
	testbed.DefineCubeFile(t, d.Catalog, file)
	testbed.WaitUntil(t, "the daemon to detect the drop", func() bool {
		return strings.Contains(d.sendRequest(http.MethodGet, "/healthz", "").Body, "no longer read")
	})
	status := testbed.GetStatus(t, d.Catalog, "t")
	require.Zero(t, status.Read)
	require.Empty(t, status.Problems)
}

func TestUnreachableBrokerFailsTheHealthCheck(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartFakeCluster(t)
	topic := testbed.NewTopic(t, cluster.ListenAddrs(), 1)
	d := startDaemon(t, newConfig(t, topic.Brokers, testbed.FormatCubeFile("t", topic.Name)))
	d.waitForHealth(http.StatusOK)
	cluster.Close()
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "Kafka")
	d.waitForStatus("t", "the stalled state in the catalog", func(s catalog.Status) bool { return s.State == catalog.StateStalled })
}

func TestIngestionDoesNotNeedNATS(t *testing.T) {
	t.Parallel()
	server, err := events.StartServer(t.TempDir(), 0)
	require.NoError(t, err)
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	config := newConfig(t, topic.Brokers, testbed.FormatCubeFile("t", topic.Name))
	config.NATSURL = server.GetURL()
	server.Stop()

	d := startDaemon(t, config)
	topic.ProduceRecords(0, newEvents(0, 10)...)
	d.waitForEvents("t", 10)
	d.stop()
	require.Positive(t, testbed.GetStatus(t, d.Catalog, "t").UnsentEventCount)
}

func TestDaemonWithoutCubeFilesMergesAndServes(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, newConfig(t, nil))
	testbed.DefineCubeFile(t, d.Catalog, testbed.FormatCubeFile("t", "topic"))
	testbed.CommitEvents(t, d.Catalog, "t", newEvents(0, 5), nil)
	testbed.CommitEvents(t, d.Catalog, "t", newEvents(5, 10), nil)
	require.Equal(t, http.StatusOK, d.sendRequest(http.MethodPost, "/v1/cubes/t/merge", `{"all": true}`).Status)
	d.waitForStatus("t", "the merge", func(s catalog.Status) bool { return s.SegmentCount == 1 })
	testbed.RequireEvents(t, d.Catalog, "t", 10)
	d.waitForHealth(http.StatusOK)
}

func TestRecreatedCubeHasNoEarlierHitsOrHistory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, newConfig(t, nil))
	for range 2 {
		testbed.DefineCubeFile(t, d.Catalog, testbed.FormatCubeFile("t", "topic"))
		testbed.CommitEvents(t, d.Catalog, "t", newEvents(0, 5), nil)
		testbed.DefineCubeFile(t, d.Catalog, testbed.FormatCubeFile("t", "another"))
		d.waitForStatus("t", "the events to be sent", func(s catalog.Status) bool { return s.UnsentEventCount == 0 })
		d.sendRequest(http.MethodPost, "/v1/query", "select count(*) from t")
		require.JSONEq(t, `[{"dimensions": [], "queries": 1}]`, d.sendRequest(http.MethodGet, "/v1/cubes/t/hits", "").Body)
		testbed.WaitUntil(t, "a history of one event", func() bool {
			return strings.Count(d.sendRequest(http.MethodGet, "/v1/cubes/t/activity", "").Body, "event_id") == 1
		})
		require.NoError(t, d.Catalog.Definitions.DropCube(t.Context(), "t"))
	}
}

func TestInvalidConfigCreatesNoDataDirectory(t *testing.T) {
	t.Parallel()
	one := testbed.ParseCube(t, testbed.FormatCubeFile("t", "topic"))
	for expected, cubes := range map[string][]*cube.Cube{
		"have the name t": {one, one},
		"has no topics":   {testbed.ParseCube(t, "name: t\ncolumns: {d: string}\ndimensions: [d]")},
	} {
		config := newConfig(t, nil)
		config.Dir, config.Cubes = filepath.Join(config.Dir, "data"), cubes
		_, err := server.Open(t.Context(), config)
		require.ErrorContains(t, err, expected)
		require.NoDirExists(t, config.Dir)
	}
}

package events_test

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natstest "github.com/nats-io/nats-server/v2/test"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

// fixture is a data directory with the cube t.
type fixture struct {
	t       *testing.T
	dir     string
	catalog *catalog.Catalog
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, dir: t.TempDir()}
	f.catalog = testbed.OpenCatalog(t, f.dir)
	testbed.DefineCubeFile(t, f.catalog, testbed.FormatCubeFile("t", "topic"))
	return f
}

func (f *fixture) startBus(url string, port int) (stop func()) {
	b := &events.Bus{Catalog: f.catalog, Dir: f.dir, URL: url, Port: port, Log: slog.New(slog.NewTextHandler(f.t.Output(), nil))}
	return testbed.RunInBackground(f.t, b.Run)
}

// commitEvents adds n events to the outbox.
func (f *fixture) commitEvents(n int) {
	for range n {
		require.ErrorIs(f.t, f.catalog.Checkpoints.StopCube(f.t.Context(), "t", "a test", nil, nil), catalog.ErrStopped)
		_, err := f.catalog.Checkpoints.ResumeCube(f.t.Context(), "t", catalog.FromFirstUnread)
		require.NoError(f.t, err)
	}
}

func (f *fixture) waitForEmptyOutbox() {
	testbed.WaitUntil(f.t, "an empty outbox", func() bool { return testbed.GetStatus(f.t, f.catalog, "t").UnsentEventCount == 0 })
}

// requireStreamEvents requires that a server's stream holds the first n events, in order and once each.
func (f *fixture) requireStreamEvents(url string, n int) {
	f.t.Helper()
	kept, err := testbed.ListStreamEvents(f.t.Context(), url)
	require.NoError(f.t, err)
	require.Len(f.t, kept, n)
	for i, event := range kept {
		require.EqualValues(f.t, i+1, event.Sequence)
	}
}

func startServer(t *testing.T, dir string, port int) *events.Server {
	s, err := events.StartServer(dir, port)
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	return s
}

func getPort(t *testing.T, s *events.Server) int {
	address, err := url.Parse(s.GetURL())
	require.NoError(t, err)
	port, err := strconv.Atoi(address.Port())
	require.NoError(t, err)
	return port
}

func connect(t *testing.T, url string) *nats.Conn {
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func subscribeToEvents(t *testing.T, url string) (next func() *nats.Msg) {
	conn := connect(t, url)
	subscription, err := conn.SubscribeSync(events.EventSubjects)
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	return func() *nats.Msg {
		message, err := subscription.NextMsg(time.Minute)
		require.NoError(t, err)
		return message
	}
}

func TestEventsReachTheStreamAndPlainSubscribers(t *testing.T) {
	f, s := newFixture(t), startServer(t, t.TempDir(), 0)
	next := subscribeToEvents(t, s.GetURL())
	f.commitEvents(100)
	expected, err := f.catalog.Outbox.ListUnsent(t.Context(), 100)
	require.NoError(t, err)

	f.startBus(s.GetURL(), 0)() // Stopping at once must still send them.
	f.requireStreamEvents(s.GetURL(), 100)
	for _, event := range expected {
		actual := next()
		body, err := events.EncodeEvent(event)
		require.NoError(t, err)
		require.Equal(t, []any{"streamcube.events.t.failed", event.ID, body}, []any{actual.Subject, actual.Header.Get(nats.MsgIdHdr), actual.Data})
	}
}

func TestResentEventIsDeduplicated(t *testing.T) {
	f, s := newFixture(t), startServer(t, t.TempDir(), 0)
	f.commitEvents(3)
	// A backup still has the events in its outbox, as if we had crashed after sending them.
	copied := &fixture{t: t, dir: filepath.Join(t.TempDir(), "copy")}
	require.NoError(t, admin.WriteBackup(t.Context(), f.catalog, copied.dir))
	copied.catalog = testbed.OpenCatalog(t, copied.dir)
	require.EqualValues(t, 3, testbed.GetStatus(t, copied.catalog, "t").UnsentEventCount)

	f.startBus(s.GetURL(), 0)()
	copied.startBus(s.GetURL(), 0)()
	copied.waitForEmptyOutbox()
	f.requireStreamEvents(s.GetURL(), 3)
}

func TestEventsWaitWhileNATSIsDown(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	s := startServer(t, dir, 0)
	port := getPort(t, s)
	f.startBus(s.GetURL(), 0)
	f.commitEvents(5)
	f.waitForEmptyOutbox()

	s.Stop()
	f.commitEvents(5)
	s = startServer(t, dir, port)
	f.waitForEmptyOutbox()
	f.requireStreamEvents(s.GetURL(), 10)
}

func TestEmbeddedServerFailsOverAndAvoidsAPortInUse(t *testing.T) {
	f := newFixture(t)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()
	port := busy.Addr().(*net.TCPAddr).Port

	stopFirst := f.startBus("", port)
	f.commitEvents(3)
	f.waitForEmptyOutbox()
	stopSecond := f.startBus("", port)
	f.commitEvents(3)
	stopFirst()
	f.commitEvents(3)
	f.waitForEmptyOutbox()
	stopSecond()
	f.requireStreamEvents(startServer(t, filepath.Join(f.dir, "nats"), 0).GetURL(), 9)
}

func TestEventOverMaxPayloadIsShortenedWithoutJetStream(t *testing.T) {
	f := newFixture(t)
	s := natstest.RunServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, MaxPayload: 1024})
	defer s.Shutdown()
	next := subscribeToEvents(t, s.ClientURL())
	f.startBus(s.ClientURL(), 0)

	partitions := catalog.Positions{}
	for i := range int32(100) {
		partitions[catalog.Partition{Topic: "topic", Index: i}] = catalog.Position{Offset: 1}
	}
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(0, 1), partitions)
	built := string(next().Data)
	require.Contains(t, built, `"shortened":true`)
	require.Contains(t, built, `"events":1`)
}

func TestMergeCommands(t *testing.T) {
	f, s := newFixture(t), startServer(t, t.TempDir(), 0)
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(0, 1), nil)
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(1, 2), nil)
	f.startBus(s.GetURL(), 0)
	f.waitForEmptyOutbox()
	conn := connect(t, s.GetURL())
	requestMerge := func(cube, request string) (reply struct{ Job, State, Error string }) {
		message, err := conn.Request("streamcube.commands."+cube+".merge", []byte(request), time.Minute)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(message.Data, &reply))
		return reply
	}

	first := requestMerge("t", `{"all": true}`)
	require.Equal(t, catalog.JobWaiting, first.State)
	require.Equal(t, first, requestMerge("t", `{"all": true}`))
	require.Contains(t, requestMerge("other", `{"all": true}`).Error, "the cubes are t")
	for _, invalidRequest := range []string{"", "{}", "all", `{"al": true}`, `{"all": true} 1`, `{"segments": ["x"]}`} {
		require.Contains(t, requestMerge("t", invalidRequest).Error, "either all or a list", invalidRequest)
	}
}

func TestInvalidURLErrorOmitsTheSecret(t *testing.T) {
	require.NoError(t, events.CheckURL("nats://user:secret@one:4222, two:4222"))
	err := events.CheckURL("nats://user:sec%ret@one")
	require.Error(t, err)
	require.NotContains(t, err.Error(), "sec%ret")
}

package events_test

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	natstest "github.com/nats-io/nats-server/v2/test"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/netpolicy"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

// startRestrictedServer returns the URL for a user who may use only the given subjects.
func startRestrictedServer(t *testing.T, hasJetStream bool, publish, subscribe []string) string {
	permissions := &server.Permissions{Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe}}
	s := natstest.RunServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: hasJetStream, StoreDir: t.TempDir(),
		Users: []*server.User{{Username: "ada", Password: "hush", Permissions: permissions}},
	})
	t.Cleanup(s.Shutdown)
	return "nats://ada:hush@" + s.Addr().String()
}

func TestDeniedEventStaysInTheOutbox(t *testing.T) {
	f := newFixture(t)
	f.commitEvents(3)
	url := startRestrictedServer(t, false, []string{"$JS.API.STREAM.NAMES"}, []string{">"})
	logReader, logWriter := io.Pipe()
	stop := testbed.RunInBackground(t, (&events.Bus{Catalog: f.catalog, Dir: f.dir, URL: url, Log: slog.New(slog.NewTextHandler(logWriter, nil))}).Run)
	lines := bufio.NewScanner(logReader)
	for lines.Scan() && !strings.Contains(lines.Text(), "events wait") {
	}
	logReader.Close()
	stop()
	require.Contains(t, lines.Text(), "Permissions Violation for Publish")
	require.EqualValues(t, 3, testbed.GetStatus(t, f.catalog, "t").UnsentEventCount)
}

// The subjects are those that docs/events.md lists for events. Commands are denied.
func TestDocumentedPermissionsSuffice(t *testing.T) {
	f := newFixture(t)
	for _, hasJetStream := range []bool{false, true} {
		f.commitEvents(3)
		publish := []string{events.EventSubjects, "$JS.API.STREAM.NAMES", "$JS.API.STREAM.CREATE." + events.StreamName}
		stop := f.startBus(startRestrictedServer(t, hasJetStream, publish, []string{"_INBOX.>"}), 0)
		f.waitForEmptyOutbox()
		stop()
	}
}

func TestEventOverMaxMsgSizeIsShortened(t *testing.T) {
	f, s := newFixture(t), startServer(t, t.TempDir(), 0)
	js, err := jetstream.New(connect(t, s.GetURL()))
	require.NoError(t, err)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: events.StreamName, Subjects: []string{events.EventSubjects}, MaxMsgSize: 1024})
	require.NoError(t, err)
	positions := catalog.Positions{}
	for i := range int32(100) {
		positions[catalog.Partition{Topic: "topic", Index: i}] = catalog.Position{Offset: 1}
	}
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(0, 1), positions)
	require.ErrorIs(t, f.catalog.Checkpoints.StopCube(t.Context(), "t", strings.Repeat("long ", 500), nil, nil), catalog.ErrStopped)

	f.startBus(s.GetURL(), 0)()
	f.requireStreamEvents(s.GetURL(), 2)
	for sequence, expected := range map[uint64]string{1: `"events":1`, 2: `"kind":"failed"`} {
		message, err := stream.GetMsg(t.Context(), sequence)
		require.NoError(t, err)
		require.Contains(t, string(message.Data), expected)
		require.Contains(t, string(message.Data), `"shortened":true`)
	}
}

func TestOnlyABearerJWTRequiresTLS(t *testing.T) {
	account, _ := nkeys.CreateAccount()
	user, _ := nkeys.CreateUser()
	publicKey, _ := user.PublicKey()
	seed, _ := user.Seed()
	for isBearer, expected := range map[bool]error{false: nil, true: netpolicy.ErrPlaintextSecret} {
		claims := jwt.NewUserClaims(publicKey)
		claims.BearerToken = isBearer
		token, err := claims.Encode(account)
		require.NoError(t, err)
		creds, err := jwt.FormatUserConfig(token, seed)
		require.NoError(t, err)
		require.ErrorIs(t, events.Login{CredsFile: testbed.WriteTempFile(t, "user.creds", string(creds))}.CheckSettings("nats.invalid"), expected)
	}
}

package events_test

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

// startEmbeddedServer starts a bus with an embedded server, publishes two events, and returns the server's
// address.
func (f *fixture) startEmbeddedServer(policy auth.Policy) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(f.t, err)
	require.NoError(f.t, listener.Close())
	b := &events.Bus{Catalog: f.catalog, Dir: f.dir, Port: listener.Addr().(*net.TCPAddr).Port, Access: policy, Log: slog.New(slog.DiscardHandler)}
	testbed.RunInBackground(f.t, b.Run)
	f.commitEvents(2)
	f.waitForEmptyOutbox()
	return listener.Addr().String()
}

func TestEmbeddedServerAcceptsTheDaemonsTokens(t *testing.T) {
	f := newFixture(t)
	address := f.startEmbeddedServer(auth.Policy{Token: "all", ReadToken: "read"})
	for _, credentials := range []string{"", "wrong@", "user:wrong@"} {
		_, err := nats.Connect("nats://" + credentials + address)
		require.ErrorIs(t, err, nats.ErrAuthorization)
	}
	f.requireStreamEvents("nats://read@"+address, 2)

	operator, err := nats.Connect("nats://anyone:all@" + address)
	require.NoError(t, err)
	defer operator.Close()
	_, err = operator.Request("streamcube.commands.t.merge", []byte(`{"all": true}`), time.Minute)
	require.NoError(t, err)
}

func TestReadOnlyTokenOnlyReceives(t *testing.T) {
	f := newFixture(t)
	permissionErrors := make(chan error, 1)
	reader, err := nats.Connect("nats://read@"+f.startEmbeddedServer(auth.Policy{ReadToken: "read"}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { permissionErrors <- err }))
	require.NoError(t, err)
	defer reader.Close()
	for _, subject := range []string{"streamcube.commands.t.merge", "streamcube.events.t.built", "$JS.API.STREAM.PURGE." + events.StreamName} {
		require.NoError(t, reader.Publish(subject, []byte(`{"all": true}`)))
		require.ErrorContains(t, <-permissionErrors, fmt.Sprintf("Permissions Violation for Publish to %q", subject))
	}

	js, err := jetstream.New(reader)
	require.NoError(t, err)
	consumer, err := js.CreateConsumer(t.Context(), events.StreamName, jetstream.ConsumerConfig{Durable: "mine"})
	require.NoError(t, err)
	kept, err := consumer.Next()
	require.NoError(t, err)
	require.NoError(t, kept.DoubleAck(t.Context()))

	live, err := reader.SubscribeSync("streamcube.events.>")
	require.NoError(t, err)
	require.NoError(t, reader.Flush())
	f.commitEvents(1)
	_, err = live.NextMsg(time.Minute)
	require.NoError(t, err)
}

func TestCommandInAnHTTPPostIsIgnored(t *testing.T) {
	f := newFixture(t)
	address := f.startEmbeddedServer(auth.Policy{})
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(0, 5), nil)
	testbed.CommitEvents(t, f.catalog, "t", testbed.GenerateEvents(5, 9), nil)
	_, err := testbed.SendRequest(http.MethodPost, "http://"+address, "\r\nCONNECT {}\r\nPUB streamcube.commands.t.merge 12\r\n{\"all\":true}\r\n", nil)
	require.Error(t, err)
	f.waitForEmptyOutbox()
	require.Zero(t, testbed.GetStatus(t, f.catalog, "t").MergeBacklog)
}

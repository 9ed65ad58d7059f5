package pgwire_test

import (
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
	"streamcube/test/testbed"
)

func TestTokenIsThePassword(t *testing.T) {
	d := startServer(t, auth.Policy{Token: "all", ReadToken: "read"})
	for _, wrong := range []string{"", "password=al"} {
		_, err := pgx.Connect(t.Context(), d.formatURL(wrong))
		requireCode(t, err, "28P01", "token")
	}
	d.connectClient("password=all").requireResult("[[3]]", "select count(*) from shop")
	d.connectClient("password=read").requireResult("[[3]]", "select count(*) from shop")
}

func TestTLSIsRequiredWhenConfigured(t *testing.T) {
	certificate := testbed.NewCertificate(t)
	policy, err := auth.LoadPolicy("all", "", certificate.File, certificate.KeyFile)
	require.NoError(t, err)
	d := startServer(t, policy)
	_, err = pgx.Connect(t.Context(), d.formatURL("password=all&sslmode=disable"))
	requireCode(t, err, "28000", "requires TLS")
	d.connectClient("password=all&sslmode=verify-full&sslrootcert="+certificate.File).requireResult("[[3]]", "select count(*) from shop")
}

// reserveAllMemory blocks all queries until release is called.
func (d testServer) reserveAllMemory() (release func()) {
	release, err := d.memory.ReserveBytes(d.t.Context(), d.memory.GetCapacity())
	require.NoError(d.t, err)
	return release
}

func TestCancelAndTimeout(t *testing.T) {
	d := startServer(t, auth.Policy{})
	c := d.connectClient("")
	release := d.reserveAllMemory()
	request := &pgproto3.CancelRequest{ProcessID: c.PgConn().PID(), SecretKey: c.PgConn().SecretKey()}
	ended := make(chan error, 1)
	go func() { ended <- c.PgConn().Exec(t.Context(), "select count(*) from shop").Close() }()
	testbed.WaitUntil(t, "the query to end", func() bool {
		conn, err := net.Dial("tcp", d.address)
		require.NoError(t, err)
		defer conn.Close()
		frontend := pgproto3.NewFrontend(conn, conn)
		frontend.Send(&pgproto3.SSLRequest{}) // as libpq does
		frontend.Send(request)
		require.NoError(t, frontend.Flush())
		_, _ = io.Copy(io.Discard, conn)
		return len(ended) > 0
	})
	requireCode(t, <-ended, "57014", "cancelled")

	c.requireError("57014", "statement_timeout", "set statement_timeout = 200; select count(*) from shop")
	release()
	require.Equal(t, "3", c.runSimpleQuery("reset all; select count(*) from shop"))
}

func TestDisconnectingCancelsTheQuery(t *testing.T) {
	d := startServer(t, auth.Policy{})
	defer d.reserveAllMemory()()
	c := d.connectClient("").PgConn()
	c.Frontend().Send(&pgproto3.Query{String: "select count(*) from shop"})
	c.Frontend().Send(&pgproto3.Terminate{})
	require.NoError(t, c.Frontend().Flush())
	require.NoError(t, c.Conn().(*net.TCPConn).CloseWrite())
	require.NoError(t, c.Conn().SetDeadline(time.Now().Add(30*time.Second)))
	reply, _ := io.ReadAll(c.Conn())
	require.Contains(t, string(reply), "cancelled by its client")
}

func TestQueryPipelinedDuringSlowQueryIsExecuted(t *testing.T) {
	certificate := testbed.NewCertificate(t)
	policy, err := auth.LoadPolicy("", "", certificate.File, certificate.KeyFile)
	require.NoError(t, err)
	d := startServer(t, policy)
	c := d.connectClient("sslmode=require")
	release, frontend := d.reserveAllMemory(), c.PgConn().Frontend()
	for _, sql := range []string{"select count(*) from shop", "select max(size) + 1 from shop"} {
		frontend.Send(&pgproto3.Query{String: sql})
		require.NoError(t, frontend.Flush())
		time.Sleep(150 * time.Millisecond) // longer than disconnectWatchDelay
	}
	release()
	var values []string
	for ready := 0; ready < 2; {
		message, err := frontend.Receive()
		require.NoError(t, err)
		switch m := message.(type) {
		case *pgproto3.DataRow:
			values = append(values, string(m.Values[0]))
		case *pgproto3.ReadyForQuery:
			ready++
		}
	}
	require.Equal(t, []string{"3", "4"}, values)
	c.requireResult("[[3]]", "select count(*) from shop")
}

func TestShutdownClosesSessionsAndCancelsQueries(t *testing.T) {
	d := startServer(t, auth.Policy{})
	idle, busy := d.connectClient(""), d.connectClient("")
	defer d.reserveAllMemory()()
	pending := busy.PgConn().Exec(t.Context(), "select count(*) from shop")
	d.stop()
	require.Error(t, pending.Close())
	require.Error(t, idle.Ping(t.Context()))
}

func TestMalformedInputClosesOnlyItsConnection(t *testing.T) {
	d := startServer(t, auth.Policy{})
	_, err := testbed.SendRequest(http.MethodPost, "http://"+d.address, "select 1", nil)
	require.Error(t, err)

	conn := d.connectClient("").PgConn().Conn()
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Write([]byte("B\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe")) // a parameter of length -2
	require.NoError(t, err)
	_, err = io.ReadAll(conn)
	require.NoError(t, err)
	d.connectClient("").requireResult("[[3]]", "select count(*) from shop")
}

package pgwire

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime/debug"
	"time"

	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

const (
	loginTimeout = 30 * time.Second
	// writeTimeout limits how long a client that stops reading can keep a result in memory.
	writeTimeout = 5 * time.Minute
)

// conn is a client connection. It works around three limitations of psql-wire: one write per message, no way to
// require TLS, and no support for a cancel request after a declined SSLRequest, which libpq sends.
type conn struct {
	net.Conn // a *tls.Conn after TLS negotiation
	service  *service
	// ctx is canceled when the connection closes.
	ctx    context.Context
	cancel context.CancelFunc

	out        *bufio.Writer
	negotiated bool
	unread     []byte // bytes read ahead that psql-wire has not consumed
}

func newConn(accepted net.Conn, s *service) *conn {
	c := &conn{Conn: accepted, service: s}
	c.out = bufio.NewWriterSize(deadlineWriter{c}, 32<<10)
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	context.AfterFunc(c.ctx, func() { _ = accepted.Close() })
	_ = accepted.SetDeadline(time.Now().Add(loginTimeout)) // on a broken connection, reading fails too
	return c
}

// RemoteAddr returns an address that references c, because the address is all that psql-wire passes to a session.
func (c *conn) RemoteAddr() net.Addr { return peerAddress{c.Conn.RemoteAddr(), c} }

type peerAddress struct {
	net.Addr
	conn *conn
}

func (c *conn) Write(data []byte) (int, error) { return c.out.Write(data) }

type deadlineWriter struct{ *conn }

func (w deadlineWriter) Write(data []byte) (int, error) {
	_ = w.SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.Conn.Write(data)
}

// Read flushes buffered output first, so that each round trip takes one write.
func (c *conn) Read(data []byte) (int, error) {
	if !c.negotiated {
		c.negotiated = true
		if err := c.negotiateEncryption(); err != nil {
			return 0, err
		}
	}
	if len(c.unread) > 0 {
		n := copy(data, c.unread)
		c.unread = c.unread[n:]
		return n, nil
	}
	if err := c.out.Flush(); err != nil {
		return 0, err
	}
	return c.Conn.Read(data)
}

// negotiateEncryption handles the optional GSSENCRequest and SSLRequest that precede the startup message.
func (c *conn) negotiateEncryption() error {
	for range 3 {
		header := make([]byte, 8)
		if _, err := io.ReadFull(c.Conn, header); err != nil {
			return err
		}
		request, config := types.Version(binary.BigEndian.Uint32(header[4:])), c.service.policy.TLS
		var err error
		switch {
		case request == types.VersionSSLRequest && config != nil:
			_, err = c.Conn.Write([]byte("S"))
			c.Conn = tls.Server(c.Conn, config)
		case request == types.VersionSSLRequest || request == types.VersionGSSENC:
			_, err = c.Conn.Write([]byte("N"))
		default:
			c.unread = header
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errors.New("the client sent more than 2 encryption requests before its startup message")
}

// Close also recovers from a panic, so that only this connection fails: psql-wire defers Close, and panics on some
// malformed messages.
func (c *conn) Close() error {
	if cause := recover(); cause != nil {
		c.service.log.Error("closed a PostgreSQL connection after a panic", "cause", cause, "stack", string(debug.Stack()))
	}
	defer c.cancel()
	return errors.Join(c.out.Flush(), c.Conn.Close())
}

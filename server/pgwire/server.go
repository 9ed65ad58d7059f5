// Package pgwire serves queries over PostgreSQL's protocol.
package pgwire

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"streamcube/catalog"
	"streamcube/internal/sql/parser"
	"streamcube/query"
	"streamcube/server/auth"
)

// maxMessageBytes exceeds the maximum SQL length, so that slightly longer SQL gets the parser's error.
const maxMessageBytes = parser.MaxLength + 4096

// Server is a PostgreSQL protocol listener.
type Server struct {
	listener net.Listener
	policy   auth.Policy
}

// Listen binds address, subject to policy.
func Listen(address string, policy auth.Policy) (*Server, error) {
	listener, err := policy.Listen("--pg-listen", address)
	if err != nil {
		return nil, err
	}
	return &Server{listener, policy}, nil
}

// GetAddress returns the bound address.
func (s *Server) GetAddress() string { return s.listener.Addr().String() }

// Close closes the listener. It is idempotent.
func (s *Server) Close() error {
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// service is the state shared by all sessions.
type service struct {
	*Server
	ctx                 context.Context
	catalog             *catalog.Catalog
	engine              *query.Engine
	log                 *slog.Logger
	sessions            sync.Map // keyed by process ID, for cancel requests
	connectionSemaphore chan struct{}
}

// Serve handles connections until ctx is canceled, and then closes them.
func (s *Server) Serve(ctx context.Context, c *catalog.Catalog, engine *query.Engine, log *slog.Logger) {
	shared := &service{Server: s, ctx: ctx, catalog: c, engine: engine, log: log, connectionSemaphore: make(chan struct{}, maxSessions)}
	server, err := wire.NewServer(
		func(ctx context.Context, q wire.Query) (wire.PreparedStatements, error) {
			return getSession(ctx).parseQuery(q)
		},
		wire.SessionAuthStrategy(shared.startSession),
		wire.SessionMiddleware(func(ctx context.Context) (context.Context, error) { return ctx, getSession(ctx).sendParameterStatus() }),
		wire.BackendKeyData(func(ctx context.Context) (int32, int32) { return getSession(ctx).id, getSession(ctx).secret }),
		wire.CancelRequest(shared.handleCancelRequest),
		wire.TxStatus(func(ctx context.Context) types.ServerStatus { return getSession(ctx).status }),
		wire.ErrorSanitizer(addSQLState),
		wire.MessageBufferSize(maxMessageBytes),
		wire.Logger(slog.New(slog.DiscardHandler)), // psql-wire would log every client error at error level
	)
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		err = server.Serve(retryingListener{s.listener, shared})
		server.Wait()
	}
	if err != nil {
		log.Error("the PostgreSQL server stopped", "cause", err)
	}
}

// retryingListener wraps each accepted connection in a conn.
type retryingListener struct {
	net.Listener
	service *service
}

// Accept retries after errors such as file descriptor exhaustion, which would stop psql-wire.
func (a retryingListener) Accept() (net.Conn, error) {
	for {
		accepted, err := a.Listener.Accept()
		if err == nil {
			return newConn(accepted, a.service), nil
		} else if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		a.service.log.Warn("cannot accept a PostgreSQL client", "cause", err)
		time.Sleep(time.Second)
	}
}

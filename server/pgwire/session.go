package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerr "github.com/jeroenrinzema/psql-wire/errors"
	"github.com/jeroenrinzema/psql-wire/pkg/buffer"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"streamcube/server/auth"
)

// maxSessions leaves file descriptors for segments.
const maxSessions = 200

// session is an authenticated connection. Other goroutines access only cancelStatement.
type session struct {
	*conn
	writer     *buffer.Writer
	types      *pgtype.Map
	id, secret int32

	user, database            string
	initialSettings, settings map[string]string // keyed by lower-case name
	sessionSettings           map[string]string // restored when the transaction ends; nil before SET LOCAL
	status                    types.ServerStatus
	cancelStatement           atomic.Pointer[context.CancelCauseFunc]
}

type sessionKey struct{}

func getSession(ctx context.Context) *session { return ctx.Value(sessionKey{}).(*session) }

// startSession authenticates the client, with a token as the password, and registers its session. Any user and
// database name is accepted.
func (s *service) startSession(ctx context.Context, writer *buffer.Writer, reader *buffer.Reader) (context.Context, error) {
	c := wire.RemoteAddress(ctx).(peerAddress).conn
	if _, secure := c.Conn.(*tls.Conn); s.policy.TLS != nil && !secure {
		return ctx, rejectLogin(writer, codes.InvalidAuthorizationSpecification, errors.New("the daemon requires TLS: connect with sslmode=verify-full or require"))
	}
	if err := s.checkPassword(ctx, writer, reader); err != nil {
		return ctx, err
	}
	select {
	case s.connectionSemaphore <- struct{}{}:
	default:
		return ctx, rejectLogin(writer, codes.TooManyConnections, fmt.Errorf("too many PostgreSQL connections: the limit is %d", maxSessions))
	}
	clientSession := newSession(ctx, c, writer)
	s.sessions.Store(clientSession.id, clientSession)
	context.AfterFunc(c.ctx, func() {
		s.sessions.Delete(clientSession.id)
		<-s.connectionSemaphore
	})
	return context.WithValue(ctx, sessionKey{}, clientSession), c.SetDeadline(time.Time{})
}

func (s *service) checkPassword(ctx context.Context, writer *buffer.Writer, reader *buffer.Reader) error {
	if s.policy.IsAuthDisabled() {
		writer.Start(types.ServerAuth)
		writer.AddInt32(0) // AuthenticationOk
		return writer.End()
	}
	_, err := wire.ClearTextPassword(func(ctx context.Context, _, _, password string) (context.Context, bool, error) {
		if s.policy.GetRole(password) == auth.RoleAnonymous {
			return ctx, false, rejectLogin(writer, codes.InvalidPassword, errors.New("authentication failed: the password must be the daemon's token"))
		}
		return ctx, true, nil
	})(ctx, writer, reader)
	return err
}

// rejectLogin sends cause to the client as a FATAL error, and returns it.
func rejectLogin(writer *buffer.Writer, code codes.Code, cause error) error {
	return errors.Join(cause, wire.WriteUnterminatedError(writer, pgerr.WithSeverity(pgerr.WithCode(cause, code), pgerr.LevelFatal)))
}

func newSession(ctx context.Context, c *conn, writer *buffer.Writer) *session {
	var key [8]byte
	_, _ = rand.Read(key[:]) // it never fails
	startup := wire.ClientParameters(ctx)
	s := &session{
		conn: c, writer: writer, types: wire.TypeMap(ctx), status: types.ServerIdle,
		id: int32(binary.BigEndian.Uint32(key[:]) >> 1), secret: int32(binary.BigEndian.Uint32(key[4:])),
		user: startup[wire.ParamUsername], database: startup[wire.ParamDatabase], settings: newDefaultSettings(),
	}
	if s.database == "" {
		s.database = s.user
	}
	for name, setting := range startup {
		if name != wire.ParamUsername && name != wire.ParamDatabase {
			_ = s.setSetting(strings.ToLower(string(name)), setting) // an invalid value is ignored; sendParameterStatus reports the effective one
		}
	}
	s.initialSettings = maps.Clone(s.settings)
	return s
}

var errCancelled = fmt.Errorf("the query was cancelled by its client: %w", context.Canceled)

func (s *service) handleCancelRequest(_ context.Context, id, secret int32) error {
	if found, ok := s.sessions.Load(id); ok && found.(*session).secret == secret {
		if cancel := found.(*session).cancelStatement.Load(); cancel != nil {
			(*cancel)(errCancelled)
		}
	}
	return nil
}

// beginStatement returns a statement's context, which is canceled by a cancel request, a disconnect or
// statement_timeout.
func (s *session) beginStatement() (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(s.ctx)
	s.cancelStatement.Store(&cancel)
	stopWatching := s.watchDisconnect(func() { cancel(errCancelled) })
	timeout, _ := parseTimeout(s.settings["statement_timeout"]) // validated by setSetting
	if timeout == 0 {
		return ctx, func() { stopWatching(); cancel(nil) }
	}
	timer := time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("the query exceeded its statement_timeout of %s: %w", timeout, context.DeadlineExceeded))
	})
	return ctx, func() { timer.Stop(); stopWatching(); cancel(nil) }
}

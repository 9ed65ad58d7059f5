package events

import (
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// DefaultPort is the default port of NATS clients.
const DefaultPort = server.DEFAULT_PORT

// Server is a NATS server with JetStream, inside this process.
type Server struct{ server *server.Server }

// StartServer starts a server on loopback that stores its streams in dir. It listens on an ephemeral port if port
// is 0 or in use.
func StartServer(dir string, port int) (*Server, error) { return startWithPortFallback(dir, port, nil) }

// startWithPortFallback is StartServer with an optional authenticator.
func startWithPortFallback(dir string, port int, authenticator server.Authentication) (*Server, error) {
	if port != 0 {
		if s, err := startServer(dir, port, authenticator); err == nil {
			return s, nil
		}
	}
	s, err := startServer(dir, server.RANDOM_PORT, authenticator)
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server in %s: %w", dir, err)
	}
	return s, nil
}

func startServer(dir string, port int, authenticator server.Authentication) (*Server, error) {
	inner, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: port, NoSigs: true, CustomClientAuthentication: authenticator,
		JetStream: true, StoreDir: dir, JetStreamMaxStore: 4 * maxStreamBytes,
		SyncAlways: true, // an acknowledged event leaves the outbox, so it must be on disk
	})
	if err != nil {
		return nil, err
	}
	log := fatalErrorLogger(make(chan error, 1))
	inner.SetLogger(log, false, false)
	inner.Start()
	s := &Server{inner}
	for !inner.ReadyForConnections(time.Millisecond) {
		select {
		case err := <-log:
			s.Stop()
			return nil, err
		default:
		}
	}
	return s, nil
}

// GetURL returns the URL for clients.
func (s *Server) GetURL() string { return s.server.ClientURL() }

// Stop closes the server's connections and files.
func (s *Server) Stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

// fatalErrorLogger captures a server's first fatal error, which the server reports only to its logger.
type fatalErrorLogger chan error

func (l fatalErrorLogger) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalErrorLogger) Errorf(string, ...any)  {}
func (fatalErrorLogger) Warnf(string, ...any)   {}
func (fatalErrorLogger) Noticef(string, ...any) {}
func (fatalErrorLogger) Debugf(string, ...any)  {}
func (fatalErrorLogger) Tracef(string, ...any)  {}

// Package httpapi serves a catalog over HTTP.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"streamcube/server/auth"
)

const (
	// DefaultAddress is on loopback, so that nothing is exposed by default.
	DefaultAddress   = "127.0.0.1:7070"
	ephemeralAddress = "127.0.0.1:0"

	// These limit reading a request, computing and writing its response, and completing in-flight requests at
	// shutdown.
	readTimeout     = 30 * time.Second
	writeTimeout    = 5 * time.Minute
	shutdownTimeout = 5 * time.Second
)

// Server is an HTTP listener with its access policy.
type Server struct {
	listener net.Listener
	policy   auth.Policy
}

// Listen listens on address. If it is empty, Listen uses DefaultAddress, or an ephemeral port if that is in use.
func Listen(address string, policy auth.Policy) (*Server, error) {
	if address == "" {
		if s, err := Listen(DefaultAddress, policy); err == nil {
			return s, nil
		}
		address = ephemeralAddress
	}
	listener, err := policy.Listen("--listen", address)
	if err != nil {
		return nil, err
	}
	if policy.TLS != nil {
		listener = tls.NewListener(listener, policy.TLS)
	}
	return &Server{listener, policy}, nil
}

// GetURL returns the server's base URL.
func (s *Server) GetURL() string {
	if s.policy.TLS != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Close closes the listener.
func (s *Server) Close() error {
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Serve handles requests until ctx ends, and then waits up to shutdownTimeout for those in flight.
func (s *Server) Serve(ctx context.Context, service Service) {
	server := &http.Server{
		Handler:      service.newHandler(authorizer{s.policy}),
		ReadTimeout:  readTimeout,
		WriteTimeout: writeTimeout,
		ErrorLog:     slog.NewLogLogger(service.Log.Handler(), slog.LevelWarn),
	}
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- server.Serve(s.listener) }()
	select {
	case err := <-serveErrors:
		service.Log.Error("the HTTP server has failed", "cause", err)
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(shutdownCtx) != nil {
		_ = server.Close()
	}
}

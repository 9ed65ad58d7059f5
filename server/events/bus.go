// Package events connects a catalog to NATS: it publishes the outbox's events, and receives merge commands.
//
// No other component blocks on it. While NATS is down, events remain in the outbox.
package events

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"streamcube/catalog"
	"streamcube/server/auth"
)

const (
	retryInterval = time.Second
	// A broken connection is detected within three times pingInterval.
	pingInterval = 10 * time.Second
)

// Bus is a catalog's connection to NATS. Only one Bus of a catalog is active at a time.
type Bus struct {
	Catalog *catalog.Catalog
	Dir     string // the data directory
	// URL lists the servers. If it is empty, an embedded server listens on loopback, at Port if that is free.
	URL   string
	Port  int
	Login Login // for the servers at URL
	// Access is the access policy of the embedded server.
	Access auth.Policy
	Log    *slog.Logger
	// OnSent, if set, is called with each event that NATS has acknowledged.
	OnSent func(catalog.Event)

	lastLoggedProblem string
}

// Run publishes events until ctx ends, and then makes one last attempt to drain the outbox.
func (b *Bus) Run(ctx context.Context) {
	if _, isShared := b.Catalog.GetSharedIdentity(); isShared && b.URL == "" {
		b.Log.Warn("without --nats, events go to the embedded server of the worker that holds the relay lease")
	}
	for {
		isFinalPass := ctx.Err() != nil
		err := b.runWithLease(ctx)
		if err == nil {
			return
		}
		b.logProblem(err)
		if isFinalPass {
			return
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
		}
	}
}

func (b *Bus) logProblem(problem error) {
	if problem.Error() == b.lastLoggedProblem {
		return
	}
	if b.lastLoggedProblem = problem.Error(); errors.Is(problem, catalog.ErrLeaseHeld) {
		b.Log.Info("another daemon sends the events to NATS")
	} else {
		b.Log.Warn("events wait in the catalog until they can be sent to NATS", "cause", problem)
	}
}

// runWithLease calls runWithLock, under a lease if other machines share the catalog. A relay whose lease has
// expired undetected can publish duplicates, but publishes no event before all earlier ones are acknowledged.
func (b *Bus) runWithLease(ctx context.Context) error {
	if _, isShared := b.Catalog.GetSharedIdentity(); !isShared {
		return b.runWithLock(ctx)
	}
	return b.Catalog.Leases.RunWithLease(ctx, "relay", b.runWithLock)
}

// runWithLock connects to NATS while it holds a file lock in the data directory. The lock preserves event order,
// and restricts the embedded server's files to one process. The operating system releases it after a crash.
func (b *Bus) runWithLock(ctx context.Context) error {
	if err := os.MkdirAll(b.Dir, 0o750); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(b.Dir, "nats.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return catalog.ErrLeaseHeld
	}
	defer lock.Close()
	if b.URL != "" {
		options, err := b.Login.buildOptions(b.URL)
		if err != nil {
			return err
		}
		return b.runConnection(ctx, b.URL, options...)
	}
	var authenticator server.Authentication
	internalToken := rand.Text()
	if !b.Access.IsAuthDisabled() {
		authenticator = tokenAuthenticator{b.Access, internalToken}
	}
	embedded, err := startWithPortFallback(filepath.Join(b.Dir, "nats"), b.Port, authenticator)
	if err != nil {
		return err
	}
	defer embedded.Stop()
	return b.runConnection(ctx, embedded.GetURL(), nats.Token(internalToken))
}

// runConnection publishes events and receives commands on one connection, until it fails or ctx ends.
func (b *Bus) runConnection(ctx context.Context, servers string, options ...nats.Option) error {
	options = append(options, nats.Name("streamcube"), nats.NoReconnect(), nats.PingInterval(pingInterval),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { b.Log.Warn("NATS reports an error", "cause", err) }))
	conn, err := nats.Connect(servers, options...)
	if err != nil {
		return b.Login.annotateConnectionError(err)
	}
	defer conn.Close()
	if err := b.subscribeToCommands(ctx, conn); err != nil {
		return err
	}
	r, err := newRelay(context.WithoutCancel(ctx), b.Catalog.Outbox, conn)
	if err != nil {
		return err
	}
	b.lastLoggedProblem, r.onSent = "", b.OnSent
	b.Log.Info("sending events to NATS", "address", conn.ConnectedAddr(), "stream", r.describeStream())
	return r.run(ctx)
}

package events

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"streamcube/catalog"
)

const (
	// StreamName is the JetStream stream that is created if no existing stream stores the events.
	StreamName = "STREAMCUBE_EVENTS"
	// EventSubjects matches the subject of every event. It must not match commands, or the stream would reply to
	// them with its own acknowledgements.
	EventSubjects = eventPrefix + ">"

	eventPrefix    = "streamcube.events."
	maxStreamAge   = 7 * 24 * time.Hour
	maxStreamBytes = 256 << 20
	// duplicateWindow is how long the stream deduplicates a republished event.
	duplicateWindow = 10 * time.Minute

	// The outbox is polled, because other processes write to it too.
	pollInterval   = 100 * time.Millisecond
	outboxPageSize = 64
	// shutdownTimeout limits the publishing of the remaining events at shutdown.
	shutdownTimeout = 10 * time.Second
)

// errExceedsMaxMsgSize matches by its code, for which the client has no constant.
var errExceedsMaxMsgSize = &jetstream.APIError{ErrorCode: jetstream.ErrorCode(server.JSStreamMessageExceedsMaximumErr)}

// outbox is the queue of committed events that are not yet published.
type outbox interface {
	ListUnsent(ctx context.Context, limit int) ([]catalog.Event, error)
	MarkSent(ctx context.Context, events []catalog.Event) error
}

// relay publishes the outbox's events to NATS one at a time, to preserve their order.
type relay struct {
	outbox outbox
	conn   *nats.Conn
	js     jetstream.JetStream
	stream string // empty if the server has no JetStream
	onSent func(catalog.Event)
}

func newRelay(ctx context.Context, outbox outbox, conn *nats.Conn) (*relay, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	r := &relay{outbox: outbox, conn: conn, js: js}
	if r.stream, err = r.findOrCreateStream(ctx); err != nil {
		return nil, fmt.Errorf("find or create a JetStream stream for %s: %w", EventSubjects, err)
	}
	return r, nil
}

// findOrCreateStream does not modify an existing stream, since the operator may have configured it.
func (r *relay) findOrCreateStream(ctx context.Context) (string, error) {
	name, err := r.js.StreamNameBySubject(ctx, EventSubjects)
	hasJetStream, _ := r.conn.ConnectedServerJetStream()
	switch {
	case errors.Is(err, nats.ErrNoResponders) && !hasJetStream, errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return "", nil
	case errors.Is(err, jetstream.ErrStreamNotFound):
		_, err = r.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: StreamName, Subjects: []string{EventSubjects}, MaxAge: maxStreamAge, MaxBytes: maxStreamBytes, Duplicates: duplicateWindow,
		})
		return StreamName, err
	}
	return name, err
}

func (r *relay) describeStream() string {
	return cmp.Or(r.stream, "none: without JetStream, only current subscribers receive an event")
}

// run publishes events until ctx ends, and then drains the outbox once more.
func (r *relay) run(ctx context.Context) error {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTimeout, cancel) })()
	for ticks := time.Tick(pollInterval); ; {
		isFinalPass := ctx.Err() != nil
		if err := r.drainOutbox(sendCtx); err != nil || isFinalPass {
			return err
		}
		if r.conn.IsClosed() {
			return fmt.Errorf("lost the connection: %w", cmp.Or(r.conn.LastError(), nats.ErrConnectionClosed))
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (r *relay) drainOutbox(ctx context.Context) error {
	for {
		events, err := r.outbox.ListUnsent(ctx, outboxPageSize)
		if err != nil || len(events) == 0 {
			return err
		}
		if err := r.sendEvents(ctx, events); err != nil {
			return err
		}
	}
}

// sendEvents publishes events in order, and removes from the outbox those that NATS has acknowledged.
func (r *relay) sendEvents(ctx context.Context, events []catalog.Event) error {
	for i, e := range events {
		if err := r.publishEvent(ctx, e); err != nil {
			return errors.Join(fmt.Errorf("publish: %w", err), r.outbox.MarkSent(ctx, events[:i]))
		}
		if r.onSent != nil {
			r.onSent(e)
		}
	}
	return r.outbox.MarkSent(ctx, events)
}

// publishEvent shortens an event that exceeds the server's max_payload or the stream's max_msg_size,
// since it would block all later ones.
func (r *relay) publishEvent(ctx context.Context, e catalog.Event) error {
	body, err := EncodeEvent(e)
	if err != nil {
		return err
	}
	err = r.publishBody(ctx, e, body)
	for _, isOmitted := range []func(key string) bool{isListKey, isDetailKey} {
		if errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, errExceedsMaxMsgSize) {
			err = r.publishBody(ctx, e, shortenEvent(body, isOmitted))
		}
	}
	return err
}

func (r *relay) publishBody(ctx context.Context, e catalog.Event, body []byte) error {
	message := nats.NewMsg(eventPrefix + e.Cube + "." + e.Kind)
	message.Header.Set(jetstream.MsgIDHeader, e.ID)
	message.Data = body
	if r.stream != "" {
		_, err := r.js.PublishMsg(ctx, message)
		return err
	}
	// The server reports a denied publish only by an -ERR, which precedes its reply to the flush.
	previous := r.conn.LastError()
	if err := r.conn.PublishMsg(message); err != nil {
		return err
	}
	if err := r.conn.Flush(); err != nil {
		return err
	}
	if err := r.conn.LastError(); !errors.Is(err, previous) {
		return err
	}
	return nil
}

func isListKey(key string) bool { return slices.Contains([]string{"inputs", "offsets", "files"}, key) }

func isDetailKey(key string) bool {
	return !slices.Contains([]string{"event_id", "cube", "kind", "sequence", "at", "segment"}, key)
}

// shortenEvent returns body without the keys for which isOmitted is true, and marked as shortened.
func shortenEvent(body []byte, isOmitted func(key string) bool) []byte {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return body
	}
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool { return isOmitted(key) })
	fields["shortened"] = json.RawMessage("true")
	shortened, _ := json.Marshal(fields) // it was just parsed
	return shortened
}

package testbed

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"streamcube/server/events"
)

// Event is the fields of a NATS event that tests check.
type Event struct {
	Kind     string
	Sequence int64
	Events   int64
}

// ListStreamEvents returns all the events in the JetStream stream at url, oldest first.
func ListStreamEvents(ctx context.Context, url string) ([]Event, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, events.StreamName)
	if err != nil {
		return nil, err
	}
	events := make([]Event, stream.CachedInfo().State.LastSeq)
	for i := range events {
		message, err := stream.GetMsg(ctx, uint64(i+1))
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(message.Data, &events[i]); err != nil {
			return nil, err
		}
	}
	return events, nil
}

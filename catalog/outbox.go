package catalog

import (
	"context"
	"crypto/rand"
)

// The kinds of event.
const (
	EventBuilt   = "built"
	EventMerged  = "merged"
	EventDropped = "dropped"
	EventFailed  = "failed"
)

// Event is a notification that was committed with the change that it describes.
type Event struct {
	ID       string // unique among all catalogs, and the same each time it is sent
	Cube     string
	Kind     string
	Sequence int64 // counts the cube's events, in the order of their commits
	EventDetails
}

// EventDetails is the column outbox.body. It has only integers and strings, so encoding it cannot fail a commit.
type EventDetails struct {
	CommittedAt int64         `json:"committed_at"`
	Segment     *SegmentInfo  `json:"segment,omitempty"` // nil if Kind is EventFailed
	Offsets     []OffsetRange `json:"offsets,omitempty"` // of the whole batch
	Files       []string      `json:"files,omitempty"`
	Inputs      []ID          `json:"inputs,omitempty"`
	Stage       string        `json:"stage,omitempty"` // of a failure: ingest or merge
	Job         ID            `json:"job,omitempty"`
	Cause       string        `json:"cause,omitempty"`
}

// OffsetRange is the offsets in [From, To) of a partition.
type OffsetRange struct {
	Partition
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// ListUnsent returns at most limit of the events not yet sent, each cube's in order.
func (o *Outbox) ListUnsent(ctx context.Context, limit int) (events []Event, err error) {
	err = o.runReadTx(ctx, func(t *tx) {
		events = queryRows(t, func(e *Event) []any { return []any{&e.ID, &e.Cube, &e.Kind, &e.Sequence, jsonScanner{&e.EventDetails}} },
			`SELECT id, cube, kind, sequence, body FROM outbox ORDER BY sequence, cube LIMIT $1`, limit)
	})
	return events, err
}

// MarkSent deletes events from the outbox.
func (o *Outbox) MarkSent(ctx context.Context, events []Event) error {
	return o.runWriteTx(ctx, outboxLock, func(t *tx) {
		for _, e := range events {
			t.execSQL(`DELETE FROM outbox WHERE sequence = $1 AND cube = $2 AND id = $3`, e.Sequence, e.Cube, e.ID)
		}
	})
}

// enqueueEvent inserts an event into the outbox. The transaction must hold the cube's lock.
func (t *tx) enqueueEvent(cube, kind string, details EventDetails) {
	var sequence int64
	details.CommittedAt = t.now
	t.queryRow(`UPDATE cubes SET last_event = last_event + 1 WHERE name = $1 RETURNING last_event`, cube).scanColumns(&sequence)
	t.execSQL(`INSERT INTO outbox VALUES ($1, $2, $3, $4, $5, $6)`, sequence, cube, rand.Text(), kind, t.encodeJSON(details), t.readClock().getLatestTime())
}

func (t *tx) enqueueSegmentEvent(kind string, s Segment, details EventDetails) {
	details.Segment = new(s.getSegmentInfo())
	t.enqueueEvent(s.Definition.Name, kind, details)
}

func newBuiltDetails(e Edit) (details EventDetails) {
	for _, p := range e.To.listPartitions() {
		details.Offsets = append(details.Offsets, OffsetRange{p, e.From[p].Offset, e.To[p].Offset})
	}
	for _, f := range e.Files {
		details.Files = append(details.Files, f.Name)
	}
	return details
}

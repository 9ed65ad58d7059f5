package events

import (
	"encoding/json"
	"time"

	"streamcube/catalog"
)

// eventMessage is the JSON body of an event, as docs/events.md describes it.
type eventMessage struct {
	EventID  string     `json:"event_id"`
	Cube     string     `json:"cube"`
	Kind     string     `json:"kind"`
	Sequence int64      `json:"sequence"`
	At       time.Time  `json:"at"`
	Segment  catalog.ID `json:"segment,omitempty"`
	*catalog.SegmentDescription
	Stage   string                `json:"stage,omitempty"`
	Job     catalog.ID            `json:"job,omitempty"`
	Offsets []catalog.OffsetRange `json:"offsets,omitempty"`
	Files   []string              `json:"files,omitempty"`
	Inputs  []catalog.ID          `json:"inputs,omitempty"`
	Cause   string                `json:"cause,omitempty"`
}

// EncodeEvent returns the body of an event's message.
func EncodeEvent(e catalog.Event) ([]byte, error) {
	message := eventMessage{
		EventID: e.ID, Cube: e.Cube, Kind: e.Kind, Sequence: e.Sequence, At: time.UnixMicro(e.CommittedAt).UTC(),
		Stage: e.Stage, Job: e.Job, Offsets: e.Offsets, Files: e.Files, Inputs: e.Inputs, Cause: e.Cause,
	}
	if e.Segment != nil {
		message.Segment, message.SegmentDescription = e.Segment.ID, new(e.Segment.GetDescription())
	}
	return json.Marshal(message)
}

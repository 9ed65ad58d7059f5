package httpapi

import (
	"slices"
	"sync"
	"time"

	"streamcube/catalog"
)

// maxHistoryEvents is the number of events retained for each cube: five minutes at the default batch interval.
const maxHistoryEvents = 300

// History retains each cube's latest events, which the catalog deletes once they are published. Its zero value is
// empty, and it is safe for concurrent use.
type History struct {
	mu    sync.Mutex
	cubes map[string][]historyEntry
}

// historyEntry is an event without its lists of offsets and files, which can be long.
type historyEntry struct {
	EventID string    `json:"event_id"`
	Kind    string    `json:"kind"`
	At      time.Time `json:"at"`
	catalog.SegmentDescription
	Inputs []catalog.ID `json:"inputs,omitempty"`
	Cause  string       `json:"cause,omitempty"`
}

// AddEvent appends event, unless an entry has the same ID.
func (h *History) AddEvent(event catalog.Event) {
	entry := historyEntry{EventID: event.ID, Kind: event.Kind, At: time.UnixMicro(event.CommittedAt).UTC(), Inputs: event.Inputs, Cause: event.Cause}
	if event.Segment != nil {
		entry.SegmentDescription = event.Segment.GetDescription()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cubes == nil {
		h.cubes = map[string][]historyEntry{}
	}
	events := h.cubes[event.Cube]
	if !slices.ContainsFunc(events, func(e historyEntry) bool { return e.EventID == entry.EventID }) {
		h.cubes[event.Cube] = append(events[max(0, len(events)+1-maxHistoryEvents):], entry)
	}
}

// listEvents returns a cube's events, oldest first. It omits those before created, which belong to a dropped cube
// of the same name. A nil History has no events.
func (h *History) listEvents(cube string, created time.Time) []historyEntry {
	if h == nil {
		return []historyEntry{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(append([]historyEntry{}, h.cubes[cube]...), func(e historyEntry) bool { return e.At.Before(created) })
}

package model

import (
	"slices"
	"time"
)

// GetTimeRange returns the range of event times, excluding extreme values.
func (c *Cube) GetTimeRange() (start time.Time, length time.Duration) { return c.start, c.timeSpan }

// getFinestGrain returns "" if the cube has no grain.
func (c *Cube) getFinestGrain() string {
	for _, grain := range []string{"hour_start", "day_start", "month_start"} {
		if slices.Contains(c.Dimensions, grain) {
			return grain
		}
	}
	return ""
}

// HasGrain reports whether the cube can have a retention.
func (c *Cube) HasGrain() bool { return c.getFinestGrain() != "" }

// RemoveExpired returns the events that have not expired at now. A retention of 0 keeps all events.
func (c *Cube) RemoveExpired(events []Event, retention time.Duration, now time.Time) []Event {
	if retention == 0 {
		return events
	}
	cutoff := c.newEventAt(now.Add(-retention).In(c.zone))[c.getFinestGrain()]
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return e["ts"].compareTo(cutoff) < 0 })
}

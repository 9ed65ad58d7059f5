package catalog

import (
	"context"
	"slices"
	"time"

	"streamcube/cube"
)

const retentionCause = "retention"

// ApplyRetention applies a cube's retention, as every batch also does. It only reads if nothing changes.
func (m *Manifest) ApplyRetention(ctx context.Context, cube string) error {
	var isDue bool
	err := m.runReadTx(ctx, func(t *tx) {
		isDue = t.computeCutoff(t.getCurrentDefinition(cube).Cube, t.readClock().getEarliestTime()) != t.getCutoff(cube) || t.isClockStale
	})
	if err != nil || !isDue {
		return err
	}
	return m.runCubeTx(ctx, cube, func(t *tx) {
		t.applyRetention(t.getCurrentDefinition(cube))
		t.deleteUnusedLoads(cube)
	})
}

// applyRetention moves the stored cutoff to the one that the current definition requires. Events
// before it are deleted permanently, even those that remain in a segment's file until its next merge.
func (t *tx) applyRetention(current Definition) {
	name := current.Name
	previous, cutoff := t.getCutoff(name), t.computeCutoff(current.Cube, t.readClock().getEarliestTime())
	if cutoff == previous {
		return
	}
	t.execSQL(`UPDATE cubes SET cutoff = $1 WHERE name = $2`, cutoff, name)
	if cutoff < previous {
		t.execSQL(`UPDATE segments SET cutoff = $1 WHERE cube = $2 AND cutoff < $1`, previous, name)
	}
	deletionCutoff := max(cutoff, previous)
	expired := slices.DeleteFunc(t.listSegments(name), func(s Segment) bool {
		_, end, ok := s.GetTimeRange()
		return !ok || end > deletionCutoff
	})
	t.addDroppedCount(name, CountEvents(expired))
	t.dropSegments(expired, retentionCause)
	t.expireRejects(name, cutoff)
	t.execSQL(`UPDATE loads SET latest_event = $1 WHERE cube = $2 AND latest_event < $3`, noEvents, name, deletionCutoff)
}

func (t *tx) expireRejects(cube string, cutoff int64) {
	t.retireRejectFiles(t.listRejectFiles(cube, `created_at < $2`, cutoff))
}

// computeCutoff returns the cutoff that c requires at the time now. Older segments may store only coarser
// grains, so the cutoff is aligned to a grain of the oldest definition, which all later ones also store.
func (t *tx) computeCutoff(c *cube.Cube, now int64) int64 {
	cutoff, ok := c.ComputeCutoff(time.UnixMicro(now))
	if !ok {
		return NoCutoff
	}
	for _, id := range queryColumn[ID](t, `SELECT DISTINCT definition FROM segments WHERE cube = $1 ORDER BY 1`, c.Name) {
		d := t.getDefinition(id)
		if i, ok := d.FindTimeDimension(); ok {
			return d.Dimensions[i].Grain.GetBucketStart(cutoff, d.Zone)
		}
	}
	return cutoff
}

// HasExpiredEvents reports whether some of a segment's events are before its Cutoff.
func (s Segment) HasExpiredEvents() bool { return s.startsBefore(s.Cutoff) }

func (s Segment) startsBefore(eventTime int64) bool {
	start, _, ok := s.GetTimeRange()
	return ok && start < eventTime
}

// addDroppedCount accounts for events that retention has removed from the segments.
func (t *tx) addDroppedCount(cube string, eventCount int64) {
	if eventCount != 0 {
		t.execSQL(`UPDATE cubes SET dropped = dropped + $1 WHERE name = $2`, eventCount, cube)
	}
}

func (t *tx) dropSegments(segments []Segment, cause string) {
	for _, s := range segments {
		t.retireSegment(s.ID)
		t.enqueueSegmentEvent(EventDropped, s, EventDetails{Cause: cause})
	}
}

package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"streamcube/cube"
)

// retentionChange is what a shorter retention may delete.
type retentionChange struct {
	cutoff      int64
	segments    []Segment // those that start before cutoff
	rejectCount int64
	isChecked   bool // CheckRetention found nothing to delete
}

// findRetentionChange returns nil unless next has a shorter retention than current.
func (t *tx) findRetentionChange(current Definition, next *cube.Cube) *retentionChange {
	if next.Retention == 0 || current.Retention != 0 && current.Retention <= next.Retention {
		return nil
	}
	change := &retentionChange{cutoff: t.computeCutoff(next, t.readClock().getLatestTime())}
	change.segments = slices.DeleteFunc(t.getSnapshot(next.Name).Segments, func(s Segment) bool { return !s.startsBefore(change.cutoff) })
	change.rejectCount = CountRejects(t.listRejectFiles(next.Name, `created_at < $2`, change.cutoff))
	return change
}

// isUnchecked reports whether a segment may lose events that CheckRetention has not counted.
func (r *retentionChange) isUnchecked(s Segment) bool {
	return s.startsBefore(r.cutoff) && (!r.isChecked || !slices.Contains(ListSegmentIDs(r.segments), s.ID))
}

// CheckRetention fails with ErrDataLoss if the proposal's retention deletes data, unless data loss is allowed.
// countEvents returns the number of a segment's events in [s.Cutoff, end).
func (p *Proposal) CheckRetention(countEvents func(s Segment, end int64) (int64, error)) error {
	change, next := p.retention, p.Definition
	if change == nil {
		return nil
	}
	var eventCount int64
	for _, s := range change.segments {
		count, err := countEvents(s, change.cutoff)
		if err != nil {
			return err
		}
		eventCount += count
	}
	var losses []string
	if eventCount > 0 {
		losses = append(losses, english.Plural(int(eventCount), "stored event", ""))
	}
	if change.rejectCount > 0 {
		losses = append(losses, english.Plural(int(change.rejectCount), "reject", ""))
	}
	if change.isChecked = len(losses) == 0; change.isChecked {
		return nil
	}
	return fmt.Errorf("retention %s would delete %s of cube %s from before %s: %w", cube.FormatRetention(next.Retention),
		strings.Join(losses, " and "), next.Name, time.UnixMicro(change.cutoff).In(next.Zone).Format(time.RFC3339), ErrDataLoss)
}

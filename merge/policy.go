package merge

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"streamcube/catalog"
)

// A merge's gain is its output size divided by the size of its largest input. Each rewrite moves an event into
// a segment that is larger by that factor, so a minimum gain bounds write amplification.
const (
	// minOpenWindowGain is the minimum gain in a window that still receives events.
	minOpenWindowGain = 16
	// minClosedWindowGain is the minimum gain in a closed, idle window: a large segment is rewritten for late
	// events only once they add 25% to it.
	minClosedWindowGain = 1.25
	// A window is idle if at most maxIdleEventFraction of its events were written in the last idleInterval.
	idleInterval         = 10 * time.Minute
	maxIdleEventFraction = 0.001
	// maxExcessSegments is how many segments a cube may have, in addition to one per window and the full segments,
	// before the best merges run regardless of their gain.
	maxExcessSegments = 70
)

// candidate is the segment metadata that the policy uses.
type candidate struct {
	id          catalog.ID
	timeRange   window // of its events
	eventCount  int64
	memoryBytes int64 // of its base cuboid
	committedAt int64
	hasLocalIDs bool // its distinct sets do not have global ids yet
}

// policy decides which segments to merge. It performs no I/O.
type policy struct {
	calendar
	// maxMergeBytes limits the total memory size of the base cuboids of one merge's inputs.
	maxMergeBytes int64
	cutoff        int64 // of retention
}

// planMerges returns disjoint groups of segments to merge.
func (p policy) planMerges(segments []candidate) (merges [][]catalog.ID) {
	isSelected := map[catalog.ID]bool{}
	groups := p.groupByWindow(segments)
	for inputs := p.pickNextMerge(groups); len(inputs) > 0; inputs = p.pickNextMerge(groups) {
		var ids []catalog.ID
		for _, s := range inputs {
			ids, isSelected[s.id] = append(ids, s.id), true
		}
		merges = append(merges, ids)
		for i := range groups {
			groups[i].segments = slices.DeleteFunc(groups[i].segments, func(s candidate) bool { return isSelected[s.id] })
		}
	}
	for _, s := range segments {
		if p.needsRewrite(s) && !isSelected[s.id] {
			merges = append(merges, []catalog.ID{s.id})
		}
	}
	return merges
}

// needsRewrite reports whether to merge a segment alone: a large one with local IDs, which every query would
// have to translate, or a shared one whose expired events a single late timestamp would otherwise retain.
func (p policy) needsRewrite(s candidate) bool {
	age := time.Duration(p.now-s.committedAt) * time.Microsecond
	return s.memoryBytes <= p.maxMergeBytes && (s.hasLocalIDs && p.isLarge(s.memoryBytes) && age > idleInterval ||
		s.timeRange != unboundedWindow && s.timeRange.start < p.cutoff && age > 24*time.Hour && p.findEnclosingWindow(s.timeRange) == unboundedWindow)
}

// windowGroup is the segments of a window that are not full, smallest first.
type windowGroup struct {
	window
	segments []candidate
}

func (p policy) groupByWindow(segments []candidate) (groups []windowGroup) {
	segmentsByWindow := map[window][]candidate{}
	for _, s := range segments {
		if !p.isFull(s.memoryBytes) {
			w := p.findEnclosingWindow(s.timeRange)
			segmentsByWindow[w] = append(segmentsByWindow[w], s)
		}
	}
	for _, w := range slices.SortedFunc(maps.Keys(segmentsByWindow), func(a, b window) int { return cmp.Compare(b.start, a.start) }) {
		groups = append(groups, windowGroup{w, sortByEventCount(segmentsByWindow[w])})
	}
	return groups
}

// isFull reports whether a segment is too large to merge further. Any two segments that are not full fit in one merge.
func (p policy) isFull(memoryBytes int64) bool { return memoryBytes > p.maxMergeBytes/2 }

func (p policy) isLarge(memoryBytes int64) bool { return memoryBytes >= p.maxMergeBytes/64 }

// needsWindowSegment reports whether events belong in a segment of the window w rather than in a shared one.
// maxEventCount is the size of w's largest segment. Both input selection and output planning use it, so that
// neither undoes the other.
func (p policy) needsWindowSegment(w window, eventCount, memoryBytes, maxEventCount int64) bool {
	return w != unboundedWindow && (!p.isClosed(w) || p.isLarge(memoryBytes) || float64(eventCount+maxEventCount) >= minClosedWindowGain*float64(maxEventCount))
}

func sortByEventCount(segments []candidate) []candidate {
	slices.SortFunc(segments, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.eventCount, b.eventCount), cmp.Compare(a.id, b.id))
	})
	return segments
}

// pickNextMerge returns the segments of one merge that is due, or none.
func (p policy) pickNextMerge(groups []windowGroup) []candidate {
	excessCount := 0
	for _, group := range groups {
		if inputs := p.pickWindowMerge(group); len(inputs) > 1 {
			return inputs
		}
		excessCount += max(0, len(group.segments)-1)
	}
	if excessCount <= maxExcessSegments {
		return nil
	}
	return p.pickSegmentCountMerge(groups)
}

// pickWindowMerge returns the segments of a window that are due for a merge, or nil.
func (p policy) pickWindowMerge(group windowGroup) []candidate {
	limited := p.limitToMergeSize(group.segments)
	if prefix, gain := findMaxGainPrefix(limited); gain >= minOpenWindowGain {
		return prefix
	}
	// Once the segments exceed maxMergeBytes, waiting cannot increase the size of the merge.
	if len(limited) < len(group.segments) || p.needsIdleMerge(group) {
		return limited
	}
	return nil
}

// needsIdleMerge reports whether to merge an idle window into one segment: once after the window closes, and
// then whenever the gain reaches minClosedWindowGain.
func (p policy) needsIdleMerge(group windowGroup) bool {
	idleSince := p.now - idleInterval.Microseconds()
	var eventCount, recentEventCount, maxEventCount float64
	isNewlyClosed := false
	for _, s := range group.segments {
		eventCount, maxEventCount, isNewlyClosed = eventCount+float64(s.eventCount), float64(s.eventCount), isNewlyClosed || s.committedAt < group.end
		if s.committedAt > idleSince {
			recentEventCount += float64(s.eventCount)
		}
	}
	isIdle, hasGrown := recentEventCount <= maxIdleEventFraction*eventCount, eventCount >= minClosedWindowGain*maxEventCount
	if group.window == unboundedWindow { // The merge moves events to their own windows where possible.
		return isIdle && hasGrown && len(p.cube.Merge.Windows) > 0
	}
	return isIdle && group.end <= idleSince && (hasGrown || isNewlyClosed)
}

// pickSegmentCountMerge returns the merge with the maximum gain, within one window or of the small segments of
// all windows. The latter collects late events in a shared segment, and avoids rewriting their windows' large
// segments.
func (p policy) pickSegmentCountMerge(groups []windowGroup) []candidate {
	var smallSegments []candidate
	for _, group := range groups {
		for _, s := range group.segments {
			if !p.needsWindowSegment(group.window, s.eventCount, s.memoryBytes, group.segments[len(group.segments)-1].eventCount) {
				smallSegments = append(smallSegments, s)
			}
		}
	}
	best, bestGain := findMaxGainPrefix(p.limitToMergeSize(sortByEventCount(smallSegments)))
	for _, group := range groups {
		if prefix, gain := findMaxGainPrefix(p.limitToMergeSize(group.segments)); gain > bestGain {
			best, bestGain = prefix, gain
		}
	}
	return best
}

// limitToMergeSize returns the longest prefix of segments that fits in maxMergeBytes.
func (p policy) limitToMergeSize(segments []candidate) []candidate {
	var memoryBytes int64
	for i, s := range segments {
		if memoryBytes += s.memoryBytes; memoryBytes > p.maxMergeBytes {
			return segments[:i]
		}
	}
	return segments
}

// findMaxGainPrefix returns the prefix of at least two segments with the maximum gain. segments must be sorted
// by event count.
func findMaxGainPrefix(segments []candidate) (prefix []candidate, gain float64) {
	var eventCount float64
	for i, s := range segments {
		if eventCount += float64(s.eventCount); i > 0 && eventCount/float64(s.eventCount) >= gain {
			prefix, gain = segments[:i+1], eventCount/float64(s.eventCount)
		}
	}
	return prefix, gain
}

package decode

import (
	"slices"

	"streamcube/ingest/scalar"
)

// Limits on the cache, for records whose keys never repeat.
const (
	maxLayoutSteps = 4096
	maxSuccessors  = 16
	maxGapBytes    = 256
)

// A layoutStep is the text between two values of an object that the library has validated, such as
// `,"user":{"id":`, and the path of the next value. A chain of steps, each starting in the object where the
// last ended, is a valid object for any valid values between them.
type layoutStep struct {
	gap string
	// The first 16 bytes of gap, and the mask for its length.
	gapPrefix, prefixMask scalar.ShortText
	keys                  []*pathNode   // the keys in gap, which must not have occurred earlier in the object
	field                 *pathNode     // nil for a value that no column reads
	isFinal               bool          // the gap closes the object
	successors            []*layoutStep // the steps that have been seen after this one
}

// layoutCache records which steps follow each other.
type layoutCache struct {
	first layoutStep
	steps map[stepKey]*layoutStep

	// State of the object that is being recorded:
	rest   []byte
	last   *layoutStep // nil once recording has stopped
	parent *pathNode
	keys   []*pathNode
}

type stepKey struct {
	parent *pathNode // the object in which the gap starts; nil before the event
	gap    string
}

// beginObject clears a full cache, so that a new layout is always cached eventually.
func (l *layoutCache) beginObject(object []byte) {
	if l.steps == nil || len(l.steps) >= maxLayoutSteps {
		*l = layoutCache{steps: map[stepKey]*layoutStep{}}
	}
	l.rest, l.last, l.parent, l.keys = object, &l.first, nil, l.keys[:0]
}

// recordKey adds a key that a column reads to the current gap.
func (l *layoutCache) recordKey(f *pathNode) { l.keys = append(l.keys, f) }

// stopRecording is called at a gap that a step cannot represent, such as one with a duplicate key.
func (l *layoutCache) stopRecording() { l.last = nil }

// recordValue ends the current gap at text, which must be a subslice of the object.
func (l *layoutCache) recordValue(text []byte, parent, f *pathNode) {
	start := cap(l.rest) - cap(text)
	l.appendStep(l.rest[:start], f, false)
	l.rest, l.parent, l.keys = l.rest[start+len(text):], parent, l.keys[:0]
}

func (l *layoutCache) endObject() { l.appendStep(l.rest, nil, true) }

func (l *layoutCache) appendStep(gap []byte, f *pathNode, isFinal bool) {
	if l.last == nil || len(gap) > maxGapBytes || len(l.steps) >= maxLayoutSteps {
		l.last = nil
		return
	}
	s := l.steps[stepKey{l.parent, string(gap)}]
	if s == nil && len(l.last.successors) < maxSuccessors {
		s = newLayoutStep(string(gap), slices.Clone(l.keys), f, isFinal)
		l.steps[stepKey{l.parent, s.gap}] = s
	}
	if s != nil && len(l.last.successors) < maxSuccessors && !slices.Contains(l.last.successors, s) {
		l.last.successors = append(l.last.successors, s)
	}
	l.last = s
}

func newLayoutStep(gap string, keys []*pathNode, f *pathNode, isFinal bool) *layoutStep {
	var prefix [scalar.ShortTextBytes]byte
	mask := scalar.GetPrefixMask(copy(prefix[:], gap))
	return &layoutStep{gap: gap, gapPrefix: scalar.LoadPrefix(prefix[:]), prefixMask: mask, keys: keys, field: f, isFinal: isFinal}
}

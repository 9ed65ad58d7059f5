package ingest

import (
	"maps"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/catalog"
	"streamcube/segment/reject"
)

// batch is the decoded output of consecutive records, and the edit that commits it.
type batch struct {
	catalog.Edit
	// splits and rejectGroups are in memory until they are written.
	splits       []arrow.Record
	rejectGroups []rejectGroup
	sampledKeys  KeySample
	// isAborted is set if the batch will not be committed, so it is not built.
	isAborted bool
}

// rejectGroup is consecutive rejects that are written to one file.
type rejectGroup struct {
	rejects      []reject.Reject
	replayedFile *catalog.RejectFile
}

// addRejects extends the last group if it has the same source, and otherwise starts a new one.
func (b *batch) addRejects(group rejectGroup) {
	if i := len(b.rejectGroups) - 1; i >= 0 && b.rejectGroups[i].replayedFile == group.replayedFile &&
		reject.CountSameSource([]reject.Reject{b.rejectGroups[i].rejects[0], group.rejects[0]}) == 2 {
		b.rejectGroups[i].rejects = append(b.rejectGroups[i].rejects, group.rejects...)
	} else {
		b.rejectGroups = append(b.rejectGroups, group)
	}
}

func newBatch() *batch {
	return &batch{Edit: catalog.Edit{LatestEvents: map[string]int64{}}, sampledKeys: KeySample{}}
}

// mergeBatch adds a later batch to this one.
func (b *batch) mergeBatch(other *batch) {
	b.Counters.Add(other.Counters)
	b.Columns.Add(other.Columns)
	for origin, eventTime := range other.LatestEvents {
		b.addEventTime(origin, eventTime)
	}
	maps.Copy(b.sampledKeys, other.sampledKeys)
	b.splits = append(b.splits, other.splits...)
	b.Add = append(b.Add, other.Add...)
	b.Rejects = append(b.Rejects, other.Rejects...)
}

func (b *batch) addEventTime(origin string, eventTime int64) {
	if latest, ok := b.LatestEvents[origin]; !ok || eventTime > latest {
		b.LatestEvents[origin] = eventTime
	}
}

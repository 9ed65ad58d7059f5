package catalog

import (
	"context"
	"fmt"
	"slices"
)

// Edit is one atomic change to a cube: a batch, a load, a replay, a merge or a new definition.
type Edit struct {
	// Definition is the one that the segments were built with. Except in a merge, it must still be current.
	Definition Definition
	// Proposal, if set, commits its definition and lookups too. Definition is then the proposal's.
	Proposal *Proposal

	// Add contains segments from WriteSegment. An edit with Remove is a merge: Add then contains the events of
	// those segments, except the ones before each segment's Cutoff.
	Add, Remove []Segment

	Preconditions
	Checkpoint
	Rejects  []RejectFile // from WriteRejects
	Counters Counters
	Columns  ColumnCounts
}

// Preconditions is the state that an edit requires, in addition to its Definition and to Remove being ready.
type Preconditions struct {
	// From is the expected stored position of each partition that the edit advances.
	From Positions
	// KnownFiles, unless nil, is the set of hashes of the loaded files that the edit's Files were compared with.
	KnownFiles map[string]bool
}

// Checkpoint identifies the records that an edit has read, so that none is read twice.
type Checkpoint struct {
	To Positions // of the partitions that moved

	Files []LoadedFile
	// Force commits Files even if their content was loaded before.
	Force bool

	Replayed []RejectFile // the edit removes these and counts their records again

	// LatestEvents maps each origin to the maximum time of its kept events.
	LatestEvents map[string]int64
}

// IsEmpty reports whether the edit has read no records and moved no position.
func (e *Edit) IsEmpty() bool {
	return e.Counters.Read == 0 && len(e.To) == 0 && len(e.Replayed) == 0
}

func (e *Edit) listNewFiles() (files []fileRecord) {
	for _, s := range e.Add {
		files = append(files, s.file)
	}
	for _, r := range e.Rejects {
		files = append(files, r.fileRecord)
	}
	return files
}

// Commit applies an edit atomically. It fails with ErrStale if another writer has committed some of its
// records or removed some of its segments, with ErrAlreadyLoaded if those records are a file's, and with
// ErrRedefined or ErrStopped. After any other error the outcome is unknown, and GetPositions shows it. Commit
// takes ownership of the edit's files, unless it returns a ConcurrentLoadError.
func (c *Catalog) Commit(ctx context.Context, e Edit) error {
	if e.Proposal != nil {
		e.Definition = e.Proposal.Definition
	}
	return c.Files.publishFiles(ctx, getCubeLock(e.Definition.Name), e.listNewFiles(), func(t *tx) {
		switch {
		case len(e.Remove) > 0:
			t.requireDefinitionExists(e.Definition)
			t.replaceSegments(e)
		case e.Proposal != nil:
			if e.Definition = t.applyProposal(e.Proposal); t.err == nil { // a dropped cube has no definition
				t.addRecords(e)
			}
		default:
			t.requireCurrentDefinition(e.Definition)
			t.addRecords(e)
		}
	})
}

// AbandonEdit deletes the uncommitted files of an edit, even if ctx is canceled. It keeps committed files.
func (m *FileManager) AbandonEdit(ctx context.Context, e Edit) {
	m.abandonFiles(ctx, e.listNewFiles()...)
}

func (t *tx) addRecords(e Edit) {
	cube := e.Definition.Name
	t.setError(e.Counters.CheckTotals(CountEvents(e.Add)))
	t.retireRejectFiles(e.Replayed) // before retention, which may expire them too
	t.applyRetention(e.Definition)  // before adding, since an earlier cutoff applies the previous one to existing segments
	if e.IsEmpty() {
		return
	}
	t.recordLoads(e)
	t.checkRejectLimit(e)
	t.addRejectFiles(cube, e.Rejects)
	if len(e.Files)+len(e.Replayed) > 0 {
		t.expireRejects(cube, t.getCutoff(cube)) // a record that is rejected again keeps its creation time
		t.deleteUnusedLoads(cube)
	}
	if len(e.To) > 0 {
		t.requirePositions(cube, e.From, e.To)
		t.setPositions(cube, false, e.To)
	}
	t.addCounters(cube, e.Counters, CountRejects(e.Replayed))
	t.updateQuality(cube, func(q *qualityStats) { q.addEdit(e) })
	for _, s := range e.Add {
		s.Definition = e.Definition // a proposed definition had no ID before this transaction
		t.addSegment(s)
		t.enqueueSegmentEvent(EventBuilt, s, newBuiltDetails(e))
	}
}

// checkRejectLimit lets a Kafka batch exceed the limit once, since it cannot be made smaller. A replay adds no rejects.
func (t *tx) checkRejectLimit(e Edit) {
	if len(e.Rejects) == 0 || len(e.Replayed) > 0 {
		return
	}
	added := e.Rejects
	if len(e.To) > 0 {
		added = nil
	}
	t.setError(t.getRejectUsage(e.Definition.Name).CheckLimit(e.Definition.Name, added))
}

func (t *tx) replaceSegments(e Edit) {
	droppedCount := CountEvents(e.Remove) - CountEvents(e.Add)
	if droppedCount < 0 || droppedCount > 0 && !slices.ContainsFunc(e.Remove, Segment.HasExpiredEvents) {
		t.setError(fmt.Errorf("cannot replace segments %v: they have %d events, but the outputs have %d", ListSegmentIDs(e.Remove), CountEvents(e.Remove), CountEvents(e.Add)))
	}
	t.addDroppedCount(e.Definition.Name, droppedCount)
	for _, s := range e.Add {
		t.addSegment(s)
		t.enqueueSegmentEvent(EventMerged, s, EventDetails{Inputs: ListSegmentIDs(e.Remove)})
	}
	for _, s := range e.Remove {
		// Otherwise the outputs would restore events that retention deleted during the merge.
		t.checkPrecondition(!t.queryRow(`SELECT id FROM segments WHERE id = $1 AND cutoff > $2`, s.ID, s.Cutoff).scanColumns(new(ID)),
			"the retention cutoff of segment %s changed", s.ID)
		t.redirectJobs(s.ID, ListSegmentIDs(e.Add))
		t.retireSegment(s.ID)
		if len(e.Add) == 0 {
			t.enqueueSegmentEvent(EventDropped, s, EventDetails{Cause: retentionCause})
		}
	}
}

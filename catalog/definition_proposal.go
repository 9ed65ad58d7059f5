package catalog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"streamcube/cube"
	"streamcube/cube/lookup"
)

// Proposal is a definition with its lookups, validated but not stored: an Edit commits it.
type Proposal struct {
	// Definition is the current one if that is equal. Otherwise its ID is 0.
	Definition Definition
	// IngestState is what will be in effect once the proposal is committed.
	IngestState
	// Changes describes each difference from the current definition.
	Changes []cube.Change
	// HasUnusedOffsets is set if a cube that has read Kafka, and has no events, changes which events it keeps.
	HasUnusedOffsets bool

	currentID ID // 0 for a new cube
	lookups   []proposedLookup
	retention *retentionChange // nil unless the retention gets shorter, and must delete nothing
}

// ProposeCube validates next against its cube's stored data. It rejects an incompatible change unless the cube
// has no segments. tables has one entry per lookup, in order; a lookup whose entry is nil or omitted must
// already have a snapshot. The caller must then call CheckRetention.
func (ds *Definitions) ProposeCube(ctx context.Context, next *cube.Cube, tables []*lookup.Table, allowDataLoss bool) (*Proposal, error) {
	p := &Proposal{Definition: Definition{Cube: next}}
	err := ds.runReadTx(ctx, func(t *tx) {
		current, exists := t.findCurrentDefinition(next.Name)
		p.currentID = current.ID
		if exists && isSameDefinition(current.Cube, next) {
			p.Definition = current
		} else if isReset := t.validateSuccessor(current, next); exists {
			p.Changes = cube.DescribeChanges(current.Cube, next)
			p.HasUnusedOffsets = isReset && len(t.getPositions(next.Name, false)) > 0
			if !allowDataLoss {
				p.retention = t.findRetentionChange(current, next)
			}
		}
		p.lookups = t.proposeLookups(current.Cube, next, tables, allowDataLoss)
		p.IngestState = t.getIngestState(current.Cube, next)
	})
	if err != nil {
		return nil, err
	}
	for i := range p.lookups {
		p.Tables = append(p.Tables, p.lookups[i].table)
		p.lookups[i].encodeTable()
	}
	return p, nil
}

// DescribeUnusedOffsets returns the notice for a Proposal with HasUnusedOffsets.
func DescribeUnusedOffsets(cube string) string {
	return fmt.Sprintf("Cube %s has no events, and continues from its stored Kafka offsets. To read the topics again, "+
		"run `streamcube resume %[1]s --from earliest`.", cube)
}

func isSameDefinition(a, b *cube.Cube) bool { return bytes.Equal(a.Encode(), b.Encode()) }

// validateSuccessor checks that next can replace current, which is zero for a new cube. It reports whether the
// change is incompatible, which is valid only for a cube with no segments.
func (t *tx) validateSuccessor(current Definition, next *cube.Cube) (isReset bool) {
	t.checkNameCollision(next.Name)
	if current.Cube == nil {
		t.setError(cube.CheckTimeSource(nil, next))
		return false
	}
	conflict := cube.CheckCompatibility(current.Cube, next)
	if conflict != nil && len(t.listSegmentIDs(next.Name)) > 0 {
		t.setError(conflict)
	}
	t.setError(cube.CheckTimeSource(current.Cube, next))
	return conflict != nil
}

// applyProposal creates the cube if necessary, and returns its definition after the change.
func (t *tx) applyProposal(p *Proposal) Definition {
	next := p.Definition.Cube
	// The sequence continues after any unsent events of a dropped cube with this name.
	isNew := t.execSQL(`INSERT INTO cubes (name, definition, cutoff, created_at, last_event)
		VALUES ($1, 0, $2, $3, (SELECT COALESCE(MAX(sequence), 0) FROM outbox WHERE cube = $1))
		ON CONFLICT DO NOTHING`, next.Name, NoCutoff, t.now)
	var current Definition
	if !isNew {
		current = t.getCurrentDefinition(next.Name)
	}
	previous := current.Cube
	switch {
	case !isNew && isSameDefinition(current.Cube, next) && (p.currentID == 0 || t.hasDefinition(p.currentID)):
	case current.ID != p.currentID:
		t.setError(newRedefinedError(next.Name))
	default:
		current = t.replaceDefinition(current, p)
	}
	t.applyLookups(previous, next, p.lookups)
	return current
}

func (t *tx) replaceDefinition(current Definition, p *Proposal) Definition {
	next := p.Definition.Cube
	if t.validateSuccessor(current, next) {
		t.retireDictionaries(next.Name)
		t.execSQL(`DELETE FROM definitions WHERE cube = $1`, next.Name)
	}
	if p.retention != nil {
		t.checkPrecondition(!slices.ContainsFunc(t.listSegments(next.Name), p.retention.isUnchecked), "events older than the new retention were added")
	}
	if current.Cube != nil {
		t.updateQuality(next.Name, func(q *qualityStats) { q.resetChangedColumns(current.Cube, next) })
	}
	d := Definition{Cube: next, ID: t.allocateID(), Version: current.Version + 1, DefinedAt: time.UnixMicro(t.now).UTC()}
	t.execSQL(`INSERT INTO definitions (id, cube, version, body, defined_at) VALUES ($1, $2, $3, $4, $5)`, d.ID, d.Name, d.Version, d.Encode(), t.now)
	t.execSQL(`UPDATE cubes SET definition = $1 WHERE name = $2`, d.ID, d.Name)
	d.CreatedAt = t.getCubeCreationTime(d.ID)
	t.newDefinition = d
	return d
}

// IngestState is what a batch needs from the catalog before it reads records.
type IngestState struct {
	// Cutoff is the event time before which records count as expired.
	Cutoff int64
	// Tables has the snapshot of each lookup, in order.
	Tables []*lookup.Table
	// Columns counts the values that each column has had since it was defined.
	Columns     ColumnCounts
	RejectUsage RejectUsage
}

// GetIngestState fails with ErrRedefined unless d is its cube's current definition.
func (ds *Definitions) GetIngestState(ctx context.Context, d Definition) (state IngestState, err error) {
	err = ds.runReadTx(ctx, func(t *tx) {
		t.requireCurrentDefinition(d)
		state = t.getIngestState(d.Cube, d.Cube)
		for i, version := range t.listLookupVersions(d.Cube) {
			state.Tables = append(state.Tables, t.getLookupTable(d.Name, &d.Lookups[i], version))
		}
	})
	return state, err
}

// getIngestState does not set Tables. current is nil for a new cube.
func (t *tx) getIngestState(current, next *cube.Cube) IngestState {
	q := t.getQuality(next.Name)
	q.resetChangedColumns(cmp.Or(current, next), next)
	return IngestState{Cutoff: t.computeCutoff(next, t.readClock().getEarliestTime()), Columns: q.Totals, RejectUsage: t.getRejectUsage(next.Name)}
}

func newRedefinedError(cube string) error { return fmt.Errorf("cube %s %w", cube, ErrRedefined) }

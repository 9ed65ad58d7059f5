// Package transform applies a cube's filter, lookup joins and computed columns to one event at a time.
package transform

import (
	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/ingest/scalar"
)

// Outcome is the effect of a Stage on the current event.
type Outcome uint8

// The outcomes of a stage. After any but Kept, the remaining stages must not run.
const (
	Kept      Outcome = iota
	Filtered          // the cube's filter is false or NULL
	Unmatched         // an inner join found no row
	Rejected          // the stage returned an error
)

// A Stage evaluates the filter, one join or one computed column on the row that was passed to NewPlan.
type Stage func() (Outcome, error)

// Plan is the transformation of one cube. It is not safe for concurrent use.
type Plan struct {
	// Stages are in dependency order. The caller iterates over them, which saves a call for each event.
	Stages []Stage
	// Tables has a snapshot of each of the cube's lookups, in their order. It may be replaced between events.
	Tables []*lookup.Table
}

// NewPlan returns the plan that reads and writes row, which has a cell for each of c.ListAllColumns.
// The filter and the inner joins run as early as possible, so that an event that they exclude
// cannot fail in an expression.
func NewPlan(c *cube.Cube, row []scalar.Cell) *Plan {
	p := planner{plan: &Plan{}, cube: c, row: row, planned: map[any]bool{}, usedColumns: c.ListUsedColumns()}
	if c.Filter.SQL != "" {
		p.addStagesForColumns(c.Filter.ReferencedColumns)
		p.addStageOnBindError(p.addFilter())
	}
	for i := range c.Lookups {
		if l := &c.Lookups[i]; l.Inner {
			p.addStagesForColumns(l.JoinColumns)
			p.addJoin(l)
		}
	}
	p.addStagesForColumns(p.usedColumns)
	return p.plan
}

// planner adds each stage after the stages whose columns it reads.
type planner struct {
	plan        *Plan
	cube        *cube.Cube
	row         cellRow
	planned     map[any]bool // the lookups and computed columns that have a stage
	usedColumns []string
}

func (p *planner) addStage(stage Stage) { p.plan.Stages = append(p.plan.Stages, stage) }

func (p *planner) addStagesForColumns(names []string) {
	for _, name := range p.cube.ListColumnsWithDependencies(names...) {
		if l, _ := p.cube.FindLookup(name); l != nil {
			p.addJoin(l)
		} else if computed := p.cube.FindComputedColumn(name); computed != nil && p.markPlanned(computed) {
			p.addStageOnBindError(p.addComputedColumn(computed))
		}
	}
}

// markPlanned reports false if the lookup or computed column was already marked.
func (p *planner) markPlanned(definition any) (isNew bool) {
	isNew = !p.planned[definition]
	p.planned[definition] = true
	return isNew
}

// addStageOnBindError rejects every event if SQL cannot be bound, as in a definition stored by another version.
func (p *planner) addStageOnBindError(err error) {
	if err != nil {
		p.addStage(func() (Outcome, error) { return Rejected, err })
	}
}

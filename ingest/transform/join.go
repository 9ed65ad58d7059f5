package transform

import (
	"fmt"
	"slices"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/sql/expr"
)

// lookupJoin copies the used columns of the lookup row that matches an event's key.
type lookupJoin struct {
	*cube.Lookup
	plan       *Plan
	tableIndex int // in plan.Tables
	keyColumns []keyColumn
	key        []expr.Datum // reused for each event
	outputs    []joinOutput
}

type keyColumn struct {
	cell   *scalar.Cell
	isText bool
}

type joinOutput struct {
	lookupColumnIndex int
	cell              *scalar.Cell
}

func (p *planner) addJoin(l *cube.Lookup) {
	if !p.markPlanned(l) {
		return
	}
	j := &lookupJoin{Lookup: l, plan: p.plan, key: make([]expr.Datum, len(l.JoinColumns))}
	j.tableIndex = slices.IndexFunc(p.cube.Lookups, func(other cube.Lookup) bool { return other.Name == l.Name })
	for _, name := range l.JoinColumns {
		i := p.cube.FindColumnIndex(name)
		j.keyColumns = append(j.keyColumns, keyColumn{&p.row[i], p.cube.ListAllColumns()[i].Type.IsText()})
	}
	for i, column := range l.IterateValueColumns {
		if slices.Contains(p.usedColumns, column.Name) {
			j.outputs = append(j.outputs, joinOutput{i, &p.row[p.cube.FindColumnIndex(column.Name)]})
		}
	}
	p.addStage(j.joinRow)
}

func (j *lookupJoin) joinRow() (Outcome, error) {
	if j.plan.Tables == nil {
		return Rejected, fmt.Errorf("lookup %s has not been read", j.Name)
	}
	for i, column := range j.keyColumns {
		loadDatum(&j.key[i], column.cell, column.isText)
	}
	table := j.plan.Tables[j.tableIndex]
	row, found := table.FindRow(j.key)
	for _, output := range j.outputs {
		switch values := table.Columns[output.lookupColumnIndex]; {
		case !found || values.IsNull(row):
			output.cell.Form = scalar.Null
		case values.Type.IsText():
			output.cell.SetValidText(values.GetText(row))
		default:
			output.cell.SetWord(values.Words[row])
		}
	}
	if j.Inner && !found {
		return Unmatched, nil
	}
	return Kept, nil
}

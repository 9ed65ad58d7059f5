package query

import (
	"errors"
	"fmt"
	"strings"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
)

func (c boundCall) hasOnlyColumnArguments() bool {
	return (c.argument == nil || c.argument.IsColumn()) && (c.weight == nil || c.weight.IsColumn())
}

// resolveMeasure returns the measure that computes c, a call with column arguments, and whether the cube stores it.
func (s *scan) resolveMeasure(c boundCall) (_ aggregate.Measure, stored bool, err error) {
	request := aggregate.Call{Function: c.name, Distinct: c.distinct, Parameters: c.parameters}
	for _, column := range []*expr.Expr{c.argument, c.weight} {
		if column != nil {
			request.Arguments = append(request.Arguments, s.NewMeasureArgument(column.Name, column.Type))
		}
	}
	return aggregate.ResolveMeasure(request, s.Measures, s.Zone)
}

// findMeasure returns the stored measure that computes c.
func (s *scan) findMeasure(c boundCall) (aggregate.Measure, bool) {
	weights := s.listEquivalentExprs(c.weight)
	for _, c.argument = range s.listEquivalentExprs(c.argument) {
		for _, c.weight = range weights {
			if m, stored, _ := s.resolveMeasure(c); stored && c.hasOnlyColumnArguments() { // newMissingMeasureError reports the error
				return m, true
			}
		}
	}
	return aggregate.Measure{}, false
}

// isMeasureOnlyColumn reports whether column can be read only through a measure.
func (s *scan) isMeasureOnlyColumn(column *expr.Expr) bool {
	return column.Slot >= len(s.Dimensions) && !s.isTime(column) && !s.isDerived(column)
}

var errNoMeasure = errors.New("no measure")

// newMissingMeasureError returns the error for an aggregate of a column that has no stored measure, with the
// suggested fix.
func (s *scan) newMissingMeasureError(c boundCall) error {
	required, _, err := s.resolveMeasure(c)
	if err != nil {
		return err
	}
	var others []string
	for _, m := range s.Measures {
		if m.Column == required.Column {
			others = append(others, m.String())
		}
	}
	existingNote := ""
	if len(others) > 0 {
		existingNote = " (it has " + strings.Join(others, ", ") + ")"
	}
	return fmt.Errorf("cube %s has %w %s%s: add the line `- %[3]s` under `measures` in the cube file", s.Name, errNoMeasure, required, existingNote)
}

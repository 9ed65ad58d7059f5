package transform

import (
	"fmt"

	"streamcube/internal/sql/expr"
)

func (p *planner) addFilter() error {
	condition, err := p.cube.BindFilter(p.bindColumn)
	if err != nil {
		return err
	}
	fastPath := expr.CompileFastPath(condition, p.row)
	p.addStage(func() (Outcome, error) {
		if word, ok := fastPath(); ok {
			return getFilterOutcome(word != 0), nil
		}
		isTrue, err := condition.EvalCondition(expr.Row{})
		if err != nil {
			return Rejected, fmt.Errorf("the filter: %w", err)
		}
		return getFilterOutcome(isTrue), nil
	})
	return nil
}

func getFilterOutcome(isTrue bool) Outcome {
	if isTrue {
		return Kept
	}
	return Filtered
}

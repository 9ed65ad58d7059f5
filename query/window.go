package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// windowStep is the step that adds a column for each window function.
type windowStep struct {
	inputs    []windowInput
	functions []*windowCall
}

// windowInput is an expression that is evaluated for all rows before any window function.
type windowInput struct {
	slot  int
	value *expr.Expr
}

// windowCall is a call of a window function. It references its inputs by slot.
type windowCall struct {
	column    *expr.Expr
	function  windowFunction
	arguments []int
	partition []sortKey
	order     []sortKey
	frame     windowFrame
}

var windowClause = clause{name: "a window function", aggregates: true}

func (s *selectPlanner) addWindowInput(e *expr.Expr) int {
	for _, known := range s.windows.inputs {
		if known.value.Equal(e) {
			return known.slot
		}
	}
	slot := s.newColumn(e.Type).Slot
	s.windows.inputs = append(s.windows.inputs, windowInput{slot, e})
	return slot
}

func (s *selectPlanner) bindInput(node *pg.Node) (int, error) {
	e, err := s.newBinder(windowClause).BindValue(node)
	if err != nil {
		return 0, err
	}
	return s.addWindowInput(e), nil
}

func (s *selectPlanner) bindWindowCall(node *pg.FuncCall) (*expr.Expr, error) {
	if len(s.windows.functions) == maxColumns {
		return nil, fmt.Errorf("a SELECT may have at most %d window functions", maxColumns)
	}
	function, result, arguments, err := s.bindWindowFunction(node)
	if err != nil {
		return nil, err
	}
	w := &windowCall{function: function, column: s.newColumn(result)}
	for _, argument := range arguments {
		w.arguments = append(w.arguments, s.addWindowInput(argument))
	}
	over, err := resolveWindowDef(node.Over, node.Over.Name, s.statement.WindowClause)
	if err != nil {
		return nil, err
	}
	partition, err := expr.MapSlice(over.PartitionClause, s.bindInput)
	if err != nil {
		return nil, err
	}
	w.partition = newAscendingKeys(partition)
	if w.order, err = bindSortKeys(over.OrderClause, s.bindInput); err != nil {
		return nil, err
	}
	if w.frame, err = s.bindFrame(over, w.order); err != nil {
		return nil, err
	}
	s.windows.functions = append(s.windows.functions, w)
	return w.column, nil
}

// resolveWindowDef completes over from the WINDOW declaration that it names or extends.
func resolveWindowDef(over *pg.WindowDef, name string, declared []*pg.Node) (*pg.WindowDef, error) {
	baseName := name + over.Refname // at most one is set
	if baseName == "" {
		return over, nil
	}
	i := slices.IndexFunc(declared, func(node *pg.Node) bool { return strings.EqualFold(node.GetWindowDef().Name, baseName) })
	if i < 0 {
		return nil, fmt.Errorf("there is no window %q", baseName)
	}
	base, err := resolveWindowDef(declared[i].GetWindowDef(), "", declared[:i])
	switch {
	case err != nil || name != "":
		return base, err
	case len(over.PartitionClause) > 0 || len(over.OrderClause) > 0 && len(base.OrderClause) > 0 || base.FrameOptions&frameNonDefault != 0:
		return nil, fmt.Errorf("a window that extends %q cannot override its PARTITION BY, ORDER BY or frame", baseName)
	}
	return &pg.WindowDef{
		PartitionClause: base.PartitionClause, OrderClause: slices.Concat(base.OrderClause, over.OrderClause),
		FrameOptions: over.FrameOptions, StartOffset: over.StartOffset, EndOffset: over.EndOffset,
	}, nil
}

func (s *selectPlanner) bindWindowFunction(node *pg.FuncCall) (windowFunction, vector.Type, []*expr.Expr, error) {
	if !isAggregate(node) {
		return s.bindPositional(node)
	}
	c, err := s.bindCall(node, windowClause)
	if err == nil && c.distinct {
		err = errors.New("DISTINCT is not supported in a window function")
	}
	if err != nil {
		return nil, vector.Type{}, nil, err
	}
	reducer, values, err := s.bindReducer(c)
	if err != nil {
		return nil, vector.Type{}, nil, err
	}
	return newFrameAggregate(reducer), reducer.getResultType(values.Type), []*expr.Expr{values}, nil
}

func (w *windowStep) executeStep(exec *execContext, batch recordBatch) (recordBatch, error) {
	for _, in := range w.inputs {
		column, err := exec.evaluateExpr(in.value, batch)
		if err != nil {
			return recordBatch{}, err
		}
		batch.setColumn(in.slot, column)
	}
	for _, function := range w.functions {
		column, err := function.computeColumn(exec, batch)
		if err != nil {
			return recordBatch{}, err
		}
		batch.setColumn(function.column.Slot, column)
	}
	return batch, nil
}

func (w *windowCall) computeColumn(exec *execContext, batch recordBatch) (*vector.Vector, error) {
	sorted, err := exec.sortRows(batch, slices.Concat(w.partition, w.order), batch.rowCount)
	if err != nil {
		return nil, err
	}
	partitions, next := batch.splitIntoGroups(sorted, w.partition), 0
	c := &windowCursor{windowCall: w, batch: batch}
	sortedIndexes := make([]uint32, batch.rowCount)
	results, err := exec.buildColumn(w.column.Type, batch.rowCount, func(sortedIndex int) expr.Datum {
		if sortedIndex == partitions.starts[next] {
			c.startPartition(partitions.getRows(next))
			next++
		} else {
			c.advanceRow()
		}
		sortedIndexes[sorted[sortedIndex]] = uint32(sortedIndex)
		return w.function(c)
	})
	if err != nil {
		return nil, err
	}
	return exec.gatherColumn(results, sortedIndexes)
}

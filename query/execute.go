package query

import (
	"context"
	"errors"
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// rowsPerLimitCheck is the number of rows processed between checks for cancellation and the memory limit.
const rowsPerLimitCheck = 256

var errAttemptMemoryLimit = errors.New("the query attempt exceeded its memory limit")

// execContext is the state of one attempt to execute a query.
type execContext struct {
	ctx    context.Context
	engine *Engine
	// allocatedBytes counts every column allocated, whether or not it is still in use.
	allocatedBytes, memoryLimit int64
}

func (exec *execContext) executeStatement(getSnapshot snapshotGetter, statement Statement) (*Result, error) {
	p, err := newPlan(exec.ctx, getSnapshot, statement)
	if err != nil {
		return nil, err
	}
	// Each reservation includes a proportional part of the file cache, so that the limits of concurrent queries sum to at
	// most the memory outside the cache.
	release, err := exec.engine.memory.ReserveBytes(exec.ctx, exec.memoryLimit*cacheMemoryDivisor/(cacheMemoryDivisor-1))
	if err != nil {
		return nil, err
	}
	defer release()
	batch := recordBatch{rowCount: 1} // the input of a SELECT without FROM
	for _, step := range p.steps {
		if batch, err = step(exec, batch); err != nil {
			return nil, err
		}
	}
	return p.buildResult(batch), nil
}

// checkLimits fails if the query is canceled, or if allocating bytes more would exceed memoryLimit. It is safe for
// concurrent use.
func (exec *execContext) checkLimits(bytes int64) error {
	if exec.allocatedBytes+bytes > exec.memoryLimit {
		return errAttemptMemoryLimit
	}
	return exec.ctx.Err()
}

func (exec *execContext) trackAllocation(bytes int) error {
	exec.allocatedBytes += int64(bytes)
	return exec.checkLimits(0)
}

// recordBatch is the columnar data passed from one step of a plan to the next.
type recordBatch struct {
	rowCount int
	columns  []*vector.Vector // by slot; nil for those that no later step reads
	// Set only while the rows are a scan's cells: the measure states, and the dimensions that form a unique key.
	states     []aggregate.Column
	dimensions []*expr.Expr
}

// step is a stage of a query, such as its scan, a filter or a sort.
type step func(*execContext, recordBatch) (recordBatch, error)

func (batch *recordBatch) setColumn(slot int, column *vector.Vector) {
	batch.columns = append(batch.columns, make([]*vector.Vector, max(slot+1-len(batch.columns), 0))...)
	batch.columns[slot] = column
}

// evaluateExpr evaluates e for each row. The result may alias a column of batch.
func (exec *execContext) evaluateExpr(e *expr.Expr, batch recordBatch) (*vector.Vector, error) {
	if e.IsColumn() {
		return batch.columns[e.Slot], nil
	}
	if e == trueExpr { // fast path: most aggregates have no filter
		return &vector.Vector{Type: e.Type, Words: slices.Repeat([]int64{1}, batch.rowCount)}, exec.trackAllocation(8 * batch.rowCount)
	}
	result := &vector.Vector{Type: e.Type}
	for from := 0; from < batch.rowCount; from += rowsPerLimitCheck {
		if failures := e.EvalRange(result, batch.columns, from, min(from+rowsPerLimitCheck, batch.rowCount)); len(failures) > 0 {
			return nil, failures[0].Err
		}
		if err := exec.checkLimits(int64(result.GetByteSize())); err != nil {
			return nil, err
		}
	}
	return result, exec.trackAllocation(result.GetByteSize())
}

func (exec *execContext) evaluateExprs(expressions []*expr.Expr, batch recordBatch) ([]*vector.Vector, error) {
	return expr.MapSlice(expressions, func(e *expr.Expr) (*vector.Vector, error) { return exec.evaluateExpr(e, batch) })
}

// buildColumn builds a column by calling getValue for each row.
func (exec *execContext) buildColumn(t vector.Type, rowCount int, getValue func(row int) expr.Datum) (*vector.Vector, error) {
	column := &vector.Vector{Type: t, Words: make([]int64, 0, rowCount)}
	for row := range rowCount {
		err := expr.AppendDatum(column, getValue(row))
		if err == nil && row%rowsPerLimitCheck == 0 {
			err = exec.checkLimits(int64(column.GetByteSize()))
		}
		if err != nil {
			return nil, err
		}
	}
	return column, exec.trackAllocation(column.GetByteSize())
}

// gatherColumn returns the values of column at rows. It checks the memory limit before it copies them.
func (exec *execContext) gatherColumn(column *vector.Vector, rows []uint32) (*vector.Vector, error) {
	if column == nil || isIdentitySelection(rows, column.Len()) {
		return column, nil
	}
	bytes := 8 * len(rows)
	if column.Type.IsText() {
		for _, row := range rows {
			bytes += len(column.GetText(int(row)))
		}
	}
	if err := exec.trackAllocation(bytes); err != nil {
		return nil, err
	}
	return column.GatherRows(rows), nil
}

func isIdentitySelection(rows []uint32, rowCount int) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return len(rows) == rowCount
}

func (exec *execContext) gatherBatch(batch recordBatch, rows []uint32) (recordBatch, error) {
	columns, err := expr.MapSlice(batch.columns, func(column *vector.Vector) (*vector.Vector, error) { return exec.gatherColumn(column, rows) })
	return recordBatch{rowCount: len(rows), columns: columns}, err
}

// newFilterStep returns a step that retains the rows for which condition is true.
func newFilterStep(condition *expr.Expr) step {
	return func(exec *execContext, batch recordBatch) (recordBatch, error) {
		matches, err := exec.evaluateExpr(condition, batch)
		if err != nil {
			return recordBatch{}, err
		}
		var rows []uint32
		for row := range batch.rowCount {
			if isTrue(matches, row) {
				rows = append(rows, uint32(row))
			}
		}
		return exec.gatherBatch(batch, rows)
	}
}

func isTrue(column *vector.Vector, row int) bool {
	return !column.IsNull(row) && column.Words[row] != 0
}

// newProjectStep returns the step whose columns are the expressions, in order.
func newProjectStep(expressions []*expr.Expr) step {
	return func(exec *execContext, batch recordBatch) (recordBatch, error) {
		columns, err := exec.evaluateExprs(expressions, batch)
		return recordBatch{rowCount: batch.rowCount, columns: columns}, err
	}
}

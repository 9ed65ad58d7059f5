package query

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// sortKey orders rows by one column of a batch. Grouping also uses sort keys.
type sortKey struct {
	slot                   int
	descending, nullsFirst bool
}

// bindSortKeys binds an ORDER BY clause. assignSlot returns the slot of each expression.
func bindSortKeys(clause []*pg.Node, assignSlot func(*pg.Node) (int, error)) ([]sortKey, error) {
	if len(clause) > maxColumns {
		return nil, fmt.Errorf("ORDER BY may have at most %d expressions", maxColumns)
	}
	return expr.MapSlice(clause, func(node *pg.Node) (key sortKey, err error) {
		by := node.GetSortBy()
		if err := parser.CheckSupportedFields(by, "node", "sortby_dir", "sortby_nulls"); err != nil {
			return key, err
		}
		key.descending = by.SortbyDir == pg.SortByDir_SORTBY_DESC
		key.nullsFirst = by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
			by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_DEFAULT && key.descending
		key.slot, err = assignSlot(by.Node)
		return key, err
	})
}

func newAscendingKeys(slots []int) []sortKey {
	keys := make([]sortKey, len(slots))
	for i, slot := range slots {
		keys[i].slot = slot
	}
	return keys
}

// applyDirection converts an ascending, NULLS LAST comparison result to the key's order.
func (k sortKey) applyDirection(order int, eitherIsNull bool) int {
	if eitherIsNull && k.nullsFirst || !eitherIsNull && k.descending {
		return -order
	}
	return order
}

// compareRows compares rows a and b by keys.
func (batch recordBatch) compareRows(keys []sortKey, a, b uint32) int {
	i, j := int(a), int(b)
	for _, key := range keys {
		column := batch.columns[key.slot]
		if order := compareValues(column, i, j); order != 0 {
			return key.applyDirection(order, column.IsNull(i) || column.IsNull(j))
		}
	}
	return 0
}

func compareValues(column *vector.Vector, i, j int) int {
	if len(column.High) > 0 {
		return expr.Compare(expr.ReadDatum(column, i), expr.ReadDatum(column, j))
	}
	return column.Compare(i, column, j)
}

// sortRows returns the indexes of the first maxRows rows in stable sort order. It buffers at most 2*maxRows, so a
// small LIMIT costs about one comparison per row.
func (exec *execContext) sortRows(batch recordBatch, keys []sortKey, maxRows int) ([]uint32, error) {
	maxRows = min(maxRows, batch.rowCount)
	rows, isTruncated := make([]uint32, 0, min(2*maxRows, batch.rowCount)), false
	if err := exec.trackAllocation(4 * cap(rows)); err != nil || maxRows == 0 {
		return nil, err
	}
	comparisons, isCanceled := 0, false
	sortAndTruncate := func() {
		slices.SortFunc(rows, func(a, b uint32) int {
			if comparisons++; comparisons%rowsPerLimitCheck == 0 {
				isCanceled = exec.ctx.Err() != nil
			}
			if isCanceled {
				return 0
			}
			return cmp.Or(batch.compareRows(keys, a, b), cmp.Compare(a, b))
		})
		rows, isTruncated = rows[:maxRows], true
	}
	for row := range uint32(batch.rowCount) {
		if !isTruncated || batch.compareRows(keys, row, rows[maxRows-1]) < 0 {
			if rows = append(rows, row); len(rows) == 2*maxRows {
				sortAndTruncate()
			}
		}
	}
	sortAndTruncate()
	return rows, exec.ctx.Err()
}

// rowGroups is a list of sorted row indexes, split into groups with equal keys.
type rowGroups struct {
	rows   []uint32
	starts []int // offset in rows of each group, followed by len(rows)
}

func (batch recordBatch) splitIntoGroups(sorted []uint32, keys []sortKey) rowGroups {
	var starts []int
	for i, row := range sorted {
		if i == 0 || batch.compareRows(keys, sorted[i-1], row) != 0 {
			starts = append(starts, i)
		}
	}
	return rowGroups{sorted, append(starts, len(sorted))}
}

func (g rowGroups) countGroups() int { return len(g.starts) - 1 }

func (g rowGroups) getRows(group int) []uint32 { return g.rows[g.starts[group]:g.starts[group+1]] }

func (g rowGroups) listFirstRows() []uint32 {
	firstRows := make([]uint32, g.countGroups())
	for group := range firstRows {
		firstRows[group] = g.rows[g.starts[group]]
	}
	return firstRows
}

// groupRows groups the rows that are equal in slots. With no slots there is exactly one group, even for an empty
// batch.
func (exec *execContext) groupRows(batch recordBatch, slots []int) (rowGroups, error) {
	keys := newAscendingKeys(slots)
	rows, err := exec.sortRows(batch, keys, batch.rowCount)
	if len(slots) == 0 || err != nil {
		return rowGroups{rows, []int{0, len(rows)}}, err
	}
	groups := batch.splitIntoGroups(rows, keys)
	return groups, exec.trackAllocation(8 * len(groups.starts))
}

func executeDistinct(exec *execContext, batch recordBatch) (recordBatch, error) {
	groups, err := exec.groupRows(batch, makeSequence[int](len(batch.columns)))
	if err != nil {
		return recordBatch{}, err
	}
	return exec.gatherBatch(batch, groups.listFirstRows())
}

func makeSequence[T int | uint32](n int) []T {
	numbers := make([]T, n)
	for i := range numbers {
		numbers[i] = T(i)
	}
	return numbers
}

type limit struct{ offset, count int }

var noLimit = limit{count: math.MaxInt / 4}

func newSortLimitStep(keys []sortKey, l limit) step {
	return func(exec *execContext, batch recordBatch) (recordBatch, error) {
		rows, err := exec.sortRows(batch, keys, l.offset+l.count)
		if err != nil {
			return recordBatch{}, err
		}
		return exec.gatherBatch(batch, rows[min(l.offset, len(rows)):])
	}
}

package build

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"

	"streamcube/cube"
	"streamcube/segment/cuboid"
)

// treeScheduler builds and writes the cuboids of a tree in parallel. It traverses depth first, so that few parents
// are in memory at a time, and reuses the tables of finished cuboids.
type treeScheduler struct {
	*job

	mu           sync.Mutex
	stateChanged sync.Cond
	stack        []rollUpTask
	runningCount int
	freeTables   []*cuboid.Table // sorted by row capacity
	err          error
}

// memoryCuboid is a cuboid in memory.
type memoryCuboid struct {
	id             cube.CuboidID
	table          *cuboid.Table
	referenceCount int // tasks that have yet to read it
}

type rollUpTask struct {
	*cuboidNode
	parent *memoryCuboid
}

// buildInMemory builds each cuboid from a parent in memory.
func (j *job) buildInMemory(ctx context.Context, tree *cuboidNode, source baseSource) error {
	w := &treeScheduler{job: j}
	w.stateChanged.L = &w.mu
	var tables []*cuboid.Table
	err := source(func(t *cuboid.Table) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		tables = append(tables, t)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	w.stack, tables = []rollUpTask{{tree, &memoryCuboid{id: tree.id, table: cuboid.MergeTables(tables)}}}, nil
	j.endStep("base_cuboid")
	runParallel(runtime.GOMAXPROCS(0), func(int) {
		for t, ok := w.waitForTask(); ok; t, ok = w.waitForTask() {
			w.finishTask(w.runTask(ctx, t))
		}
	})
	return w.err
}

// waitForTask blocks until a task is available. It returns false when all tasks are finished or one has failed.
func (w *treeScheduler) waitForTask() (rollUpTask, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.stack) == 0 && w.runningCount > 0 {
		w.stateChanged.Wait()
	}
	if len(w.stack) == 0 || w.err != nil {
		return rollUpTask{}, false
	}
	t := w.stack[len(w.stack)-1]
	w.stack = slices.Delete(w.stack, len(w.stack)-1, len(w.stack))
	w.runningCount++
	return t, true
}

func (w *treeScheduler) finishTask(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runningCount--; w.err == nil {
		w.err = err
	}
	w.stateChanged.Broadcast()
}

func (w *treeScheduler) runTask(ctx context.Context, t rollUpTask) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	current := t.parent
	if t.id != t.parent.id {
		current = &memoryCuboid{id: t.id, table: w.acquireTable(min(t.parent.table.Len(), int(t.sketchedRowCount*w.sampleStride)))}
		current.table.RollUp(t.parent.table, findColumnIndexes(w.getKeyColumns(t.parent.id), w.getKeyColumns(t.id)))
		w.releaseCuboid(t.parent)
	}
	w.enqueueChildren(current, t.children)
	defer w.releaseCuboid(current)
	writer := w.writer.AddCuboid(t.id, t.parent.id)
	if err := w.writeRows(writer, t.id, current.table); err != nil {
		return err
	}
	return writer.Close()
}

// findColumnIndexes returns the index in parentColumns of each of childColumns.
func findColumnIndexes(parentColumns, childColumns []int) []int {
	indexes := make([]int, len(childColumns))
	for i, column := range childColumns {
		indexes[i] = slices.Index(parentColumns, column)
	}
	return indexes
}

// enqueueChildren lets other workers build the children while this worker writes parent.
func (w *treeScheduler) enqueueChildren(parent *memoryCuboid, children []*cuboidNode) {
	w.mu.Lock()
	defer w.mu.Unlock()
	parent.referenceCount = 1 + len(children)
	for _, child := range children {
		w.stack = append(w.stack, rollUpTask{child, parent})
	}
	w.stateChanged.Broadcast()
}

func (w *treeScheduler) releaseCuboid(b *memoryCuboid) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if b.referenceCount--; b.referenceCount == 0 {
		w.freeTables = slices.Insert(w.freeTables, w.findFreeTable(getRowCapacity(b.table)), b.table)
	}
}

func getRowCapacity(t *cuboid.Table) (rowCapacity int) { return cap(t.Keys[0]) }

func (w *treeScheduler) findFreeTable(minRowCapacity int) int {
	return sort.Search(len(w.freeTables), func(i int) bool { return getRowCapacity(w.freeTables[i]) >= minRowCapacity })
}

// acquireTable returns the smallest free table with at least minRowCapacity, or else the largest. Without best
// fit, every table would grow to the largest size.
func (w *treeScheduler) acquireTable(minRowCapacity int) *cuboid.Table {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.freeTables) == 0 {
		return new(cuboid.Table)
	}
	i := min(w.findFreeTable(minRowCapacity), len(w.freeTables)-1)
	table := w.freeTables[i]
	w.freeTables = slices.Delete(w.freeTables, i, i+1)
	return table
}

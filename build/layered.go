package build

import (
	"context"
	"errors"
	"runtime"

	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// maxChunkBytes limits the parent rows that are rolled up at a time. Larger chunks are no faster.
const maxChunkBytes = 8 << 20

// getChunkBytes returns the memory size of the rows that one worker processes at a time. Copies and results use
// several times that.
func (j *job) getChunkBytes() int64 {
	return min(j.MemoryLimit/int64(16*runtime.GOMAXPROCS(0)), maxChunkBytes)
}

// spilledCuboid is a cuboid that has been built, with its rows in a scratch file if it has children.
type spilledCuboid struct {
	*cuboidNode
	run *segment.SortedRun
}

// buildLayered builds one level of the tree at a time, from parents on disk, in bounded memory.
func (j *job) buildLayered(ctx context.Context, tree *cuboidNode, source baseSource) (err error) {
	scratch, err := segment.NewScratchFile(ctx, j.Store)
	if err != nil {
		return err
	}
	level := []spilledCuboid{{tree, scratch.NewRun()}}
	err = j.writeCuboid(ctx, level[0], tree, func(s *externalSorter) error { return source(s.addTable) })
	j.endStep("base_cuboid")
	for err == nil && len(level) > 0 {
		var next *segment.ScratchFile
		if next, err = segment.NewScratchFile(ctx, j.Store); err == nil {
			level, err = j.buildNextLevel(ctx, level, next)
			err, scratch = errors.Join(err, scratch.Close()), next
		}
	}
	return errors.Join(err, scratch.Close())
}

func (j *job) buildNextLevel(ctx context.Context, level []spilledCuboid, scratch *segment.ScratchFile) ([]spilledCuboid, error) {
	var parents, children []spilledCuboid
	for _, parent := range level {
		for _, child := range parent.children {
			parents, children = append(parents, parent), append(children, spilledCuboid{child, scratch.NewRun()})
		}
	}
	return children, tryRunParallel(len(children), func(i int) error {
		return j.writeCuboid(ctx, children[i], parents[i].cuboidNode, func(s *externalSorter) error { return j.rollUpRun(s, parents[i], children[i].cuboidNode) })
	})
}

// writeCuboid writes cuboid c from the tables that fill adds to a sorter.
func (j *job) writeCuboid(ctx context.Context, c spilledCuboid, parent *cuboidNode, fill func(*externalSorter) error) error {
	w := j.writer.AddCuboid(c.id, parent.id)
	s := &externalSorter{ctx: ctx, store: j.Store, chunkBytes: j.getChunkBytes(), emit: func(t *cuboid.Table) error {
		if err := j.writeRows(w, c.id, t); err != nil || len(c.children) == 0 {
			return err
		}
		return c.run.AppendRows(t)
	}}
	defer s.discardRuns()
	if err := fill(s); err != nil {
		return err
	}
	return errors.Join(s.flushRows(), w.Close())
}

// rollUpRun rolls up parent one chunk at a time. Where possible, a chunk ends at a change in the key columns that
// stay sorted: the child's rows before that boundary are then final, and are flushed.
func (j *job) rollUpRun(s *externalSorter, parent spilledCuboid, child *cuboidNode) error {
	retained := findColumnIndexes(j.getKeyColumns(parent.id), j.getKeyColumns(child.id))
	cursor := parent.run.NewCursor()
	for _, boundary := range segment.ComputeRangeBoundaries([]*segment.SortedRun{parent.run}, s.chunkBytes) {
		rows, err := cursor.ReadRowsBefore(parent.run.GetLayout().TruncateKey(boundary, retained))
		isFinal := err == nil && rows.Len() > 0
		if err == nil && !isFinal {
			rows, err = cursor.ReadRowsBefore(boundary)
		}
		if err != nil {
			return err
		}
		rolledUp := new(cuboid.Table)
		rolledUp.RollUp(rows, retained)
		if err = s.addTable(rolledUp); err == nil && isFinal {
			err = s.flushRows()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

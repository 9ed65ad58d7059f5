// Package build converts a flat table to a segment. It follows Kylin's steps, with one file for each:
// redistribution, fact-distinct, dictionaries, plan, base cuboid, and the other cuboids (in memory or layered).
package build

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"streamcube/cube"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// Builder builds segments of a cube, on all cores.
type Builder struct {
	Cube *cube.Cube
	// MemoryLimit is in bytes. A build that needs more spills to scratch files in Store.
	MemoryLimit int64
	Store       storage.Store
}

// job is the state of one segment build.
type job struct {
	Builder
	writer *segment.Writer
	report segment.BuildReport

	statistics
	dictionaries []*vector.Vector // by dimension
	hashTerms    [][]uint64       // by key column and code

	stepStartTime time.Time
}

func (b Builder) newJob(w io.Writer, s statistics) *job {
	return &job{Builder: b, writer: segment.NewWriter(w, b.Cube), statistics: s, stepStartTime: time.Now()}
}

// BuildSegment writes the segment of flatTable, a list of records from flattable.NewSplit. It overwrites their
// codes.
func (b Builder) BuildSegment(ctx context.Context, flatTable []arrow.Record, w io.Writer) (segment.Summary, error) {
	splits := balanceSplits(readSplits(b.Cube, flatTable))
	if len(splits) == 0 {
		return segment.Summary{}, errors.New("cannot build a segment: the flat table has 0 rows")
	}
	j := b.newJob(w, newStatistics(b.Cube, countRows(splits), nil))
	j.sketchSplits(splits)
	j.collectDistinctValues(splits)
	j.endStep("fact_distinct")
	j.sortDictionaries()
	j.encodeSplits(splits)
	j.endStep("dictionaries")
	tree := j.planBuild(j.estimateFlatInput(splits))
	j.endStep("plan")
	return j.buildCuboids(ctx, tree, j.newFlatBaseSource(splits))
}

// baseSource passes the base cuboid to add as sorted tables, whose key ranges may overlap. It may call add
// concurrently.
type baseSource func(add func(*cuboid.Table) error) error

func (j *job) buildCuboids(ctx context.Context, tree *cuboidNode, source baseSource) (segment.Summary, error) {
	algorithm := j.buildInMemory
	if j.report.Algorithm == cube.Layered {
		algorithm = j.buildLayered
	}
	if err := algorithm(ctx, tree, source); err != nil {
		return segment.Summary{}, err
	}
	j.endStep("cuboids")
	return j.writer.FinishFile(j.sketches, j.report)
}

// getKeyColumns returns the indexes of the base cuboid's key columns that cuboid id has.
func (j *job) getKeyColumns(id cube.CuboidID) []int {
	return j.report.Shards.GetKeyColumns(id, len(j.Cube.Dimensions))
}

// writeRows writes rows of a cuboid. If the cuboid's sketch is from a sample, it also adds their keys to the
// sketch.
func (j *job) writeRows(w *segment.CuboidWriter, id cube.CuboidID, t *cuboid.Table) error {
	if j.isSampled() {
		j.completeSketch(id, t)
	}
	return w.AppendRows(t)
}

func (j *job) endStep(name string) {
	now := time.Now()
	j.report.Steps, j.stepStartTime = append(j.report.Steps, segment.BuildStep{Name: name, Duration: now.Sub(j.stepStartTime)}), now
}

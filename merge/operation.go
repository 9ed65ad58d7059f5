package merge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"streamcube/build"
	"streamcube/catalog"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// mergeOperation is one running merge. Its inputs are the segments of its schemaGroup.
type mergeOperation struct {
	Merger
	schemaGroup
	policy policy
}

// buildOutput reserves memory, and writes the segment of one output plan.
func (r mergeOperation) buildOutput(ctx context.Context, p outputPlan) (catalog.Segment, error) {
	memoryBytes := min(build.EstimateMemory(r.definition.Cube, p.memoryBytes), r.Memory.GetCapacity())
	release, err := r.Memory.ReserveBytes(ctx, memoryBytes)
	if err != nil {
		return catalog.Segment{}, err
	}
	defer release()
	builder := build.Builder{Cube: r.definition.Cube, MemoryLimit: r.Memory.GetCapacity(), Store: r.Catalog.Files.Store}
	for {
		output, err := r.Catalog.Files.WriteSegment(ctx, r.definition, func(w io.Writer) (segment.Summary, error) {
			return r.writeOutput(ctx, builder, r.listSelections(p), w)
		})
		if !errors.Is(err, errDictionaryConflict) { // Each retry has fewer IDs to assign.
			return output, err
		}
	}
}

// writeOutput builds a segment from selections, with global IDs in its distinct sets.
func (r mergeOperation) writeOutput(ctx context.Context, builder build.Builder, selections []inputSelection, w io.Writer) (segment.Summary, error) {
	inputs, err := r.describeInputs(ctx, selections)
	if err != nil {
		return segment.Summary{}, err
	}
	idMapper, err := r.openIDMapper(ctx, selections)
	if err != nil {
		return segment.Summary{}, err
	}
	defer idMapper.Close()
	appender, ctx := errgroup.WithContext(ctx)
	measures := builder.Cube.Measures
	inputs.ScanKeys = func(yield func(cuboid.Part) error) error {
		return r.scanSelections(ctx, selections, segment.ScanRequest{Measures: measures[:1], IDMapper: idMapper, Parallel: true}, yield)
	}
	inputs.ScanCells = func(yield func(cuboid.Part) error) error {
		err := r.scanSelections(ctx, selections, segment.ScanRequest{Measures: measures, IDMapper: idMapper, Parallel: true}, yield)
		if err == nil { // All new values now have IDs.
			appender.Go(func() error { return r.appendNewValues(ctx, idMapper) })
		}
		return err
	}
	summary, err := builder.BuildMergedSegment(ctx, inputs, w)
	return summary, cmp.Or(appender.Wait(), err)
}

// describeInputs estimates the size of selections. It computes the union of their sketches if each is a
// complete segment with the output's cuboids.
func (r mergeOperation) describeInputs(ctx context.Context, selections []inputSelection) (inputs build.MergeInputs, err error) {
	canReuseSketches := true
	for _, s := range selections {
		fraction := float64(s.eventCount) / float64(s.EventCount)
		inputs.RowCount += int64(fraction * float64(s.BaseCellCount))
		inputs.MemorySize += int64(fraction * float64(s.BaseMemory))
		canReuseSketches = canReuseSketches && s.isComplete() && r.hasSameCuboids(s.Segment)
	}
	inputs.Sketches = segment.Sketches{}
	for i := 0; canReuseSketches && i < len(selections) && err == nil; i++ {
		err = r.addSketches(ctx, selections[i], inputs.Sketches)
	}
	return inputs, err
}

// scanSelections scans up to GOMAXPROCS selections in parallel.
func (r mergeOperation) scanSelections(ctx context.Context, selections []inputSelection, scan segment.ScanRequest, yield func(cuboid.Part) error) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range selections {
		readers.Go(func() error { return r.scanSelection(ctx, s, scan, yield) })
	}
	return readers.Wait()
}

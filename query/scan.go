package query

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"streamcube/catalog"
	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// scan is the step that reads a cube. It outputs the cells that match the filter, combined by the dimensions that
// later steps read.
type scan struct {
	catalog.Snapshot
	plan    *plan
	columns []namedExpr
	flatColumns

	conditions []condition
	dimensions []*expr.Expr
	measures   []aggregate.Measure

	segmentScans []segmentScan // one per segment, set by executeStep
}

// segmentScan is the state and statistics of the scan of one segment.
type segmentScan struct {
	catalog.Segment
	conditions []condition
	prunedBy   string // empty if it was read
	cuboid     []string
	cuboidRows int64
	segment.ScanStats
}

// addFilter adds filter to the scan's conditions.
func (s *scan) addFilter(filter *expr.Expr) error {
	filter, err := s.rewriteOverDimensions(filter)
	if err == nil {
		s.conditions = addConditions(s.conditions, filter)
	}
	return err
}

// requireDimensions rewrites an expression of event columns over dimensions, and adds those dimensions to the scan's
// output.
func (s *scan) requireDimensions(e *expr.Expr) (*expr.Expr, error) {
	e, err := s.rewriteOverDimensions(e)
	if err == nil {
		s.dimensions = unionColumns(s.dimensions, e.ListColumns())
	}
	return e, err
}

// unionColumns returns the distinct columns of a and b, sorted by slot.
func unionColumns(a, b []*expr.Expr) []*expr.Expr {
	both := slices.Concat(a, b)
	slices.SortFunc(both, func(a, b *expr.Expr) int { return cmp.Compare(a.Slot, b.Slot) })
	return slices.CompactFunc(both, (*expr.Expr).Equal)
}

func listColumnNames(columns []*expr.Expr) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

// requireMeasure adds m to the scan's output if it is absent, and returns its index in the batch's states.
func (s *scan) requireMeasure(m aggregate.Measure) int {
	if !slices.Contains(s.measures, m) {
		s.measures = append(s.measures, m)
	}
	return slices.Index(s.measures, m)
}

func (s *scan) executeStep(exec *execContext, _ recordBatch) (recordBatch, error) {
	if len(s.measures) == 0 {
		s.requireMeasure(s.Measures[0]) // a segment scan requires at least one measure
	}
	selected, err := s.pruneSegments()
	if err != nil {
		return recordBatch{}, err
	}
	idMapper, release, err := s.openIDMapperIfNeeded(exec, selected)
	if err != nil {
		return recordBatch{}, err
	}
	defer release()
	workers, ctx := errgroup.WithContext(exec.ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	cells := &combiner{exec: exec, workers: workers}
	for _, v := range selected {
		if len(selected) == 1 { // waking another thread takes longer than a small scan
			err = s.scanSegment(ctx, exec.engine, v, idMapper, cells.addPart)
		} else {
			workers.Go(func() error { return s.scanSegment(ctx, exec.engine, v, idMapper, cells.addPart) })
		}
	}
	if err := cmp.Or(workers.Wait(), err); err != nil {
		return recordBatch{}, err
	}
	exec.engine.hits.recordScan(s)
	return cells.buildBatch(s.dimensions, s.measures)
}

// pruneSegments returns the segments whose min/max ranges may match the conditions, largest first.
func (s *scan) pruneSegments() (selected []*segmentScan, err error) {
	s.segmentScans = make([]segmentScan, len(s.Segments))
	for i, stored := range s.Segments {
		v := &s.segmentScans[i]
		v.Segment, v.conditions = stored, s.conditions
		if stored.Cutoff = max(stored.Cutoff, s.QueryCutoff); stored.HasExpiredEvents() {
			if v.conditions, err = s.addRetentionCondition(stored); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(v.conditions, func(c condition) bool { return !mayMatchSegment(c.Expr, stored.Summary) }) {
			v.prunedBy = "min/max"
		} else {
			selected = append(selected, v)
		}
	}
	slices.SortStableFunc(selected, func(a, b *segmentScan) int { return cmp.Compare(b.CellCount, a.CellCount) })
	return selected, nil
}

// addRetentionCondition returns the scan's conditions plus one that excludes the expired events of stored.
func (s *scan) addRetentionCondition(stored catalog.Segment) ([]condition, error) {
	for slot, d := range s.Dimensions {
		if d.Grain != 0 && hasDimension(stored, d.Name) && d.Grain.GetBucketStart(stored.Cutoff, s.Zone) == stored.Cutoff {
			kept, err := s.plan.baseBinder.BindCall(">=", s.columns[slot].Expr, expr.NewConstant(expr.Timestamp, expr.Datum{Word: stored.Cutoff}))
			if err != nil {
				return nil, err
			}
			return addConditions(slices.Clone(s.conditions), kept), nil
		}
	}
	return nil, wrapStorageError(fmt.Errorf("the retention cutoff (%d microseconds) is not aligned to any grain of segment %s", stored.Cutoff, stored.ID))
}

// openIDMapperIfNeeded returns the mapper from segment-local to global IDs, or nil if the distinct sets are already
// comparable.
func (s *scan) openIDMapperIfNeeded(exec *execContext, selected []*segmentScan) (_ *segment.GlobalIDMapper, release func(), err error) {
	if len(selected) < 2 || !slices.ContainsFunc(selected, func(v *segmentScan) bool { return v.HasLocalIDs }) ||
		!slices.ContainsFunc(s.measures, aggregate.Measure.UsesIDs) {
		return nil, func() {}, nil
	}
	return exec.engine.openIDMapper(exec.ctx, s.Snapshot)
}

// scanSegment reads the segment's smallest cuboid that covers the output dimensions and the filter's dimensions.
func (s *scan) scanSegment(ctx context.Context, e *Engine, v *segmentScan, idMapper *segment.GlobalIDMapper, yield func(cuboid.Part) error) error {
	reader, release, err := e.openSegment(ctx, v.File)
	if err != nil {
		return err
	}
	defer release()
	filter, err := newSegmentFilter(ctx, reader, v)
	if err != nil {
		return err
	} else if filter == nil {
		v.prunedBy = "dictionary"
		return nil
	}
	dimensions := listColumnNames(unionColumns(s.dimensions, filter.dimensions))
	if missing := s.findMissingField(v.Segment, reader.Measures, dimensions); missing != nil {
		if hasEvents, err := hasMatchingEvents(ctx, reader, v); err != nil {
			return err
		} else if hasEvents {
			return s.newMissingFieldError(ctx, e, missing)
		}
		v.prunedBy = "cells"
		return nil
	}
	if _, err := expr.MapSlice(dimensions, reader.getDictionary); err != nil {
		return err
	}
	request := filter.buildScanRequest()
	request.Cuboid, request.IDMapper, request.Parallel = reader.FindCoveringCuboid(dimensions), idMapper, true
	request.Dimensions, request.Measures = listColumnNames(s.dimensions), s.measures
	v.cuboid, v.cuboidRows = reader.GetDimensionNames(request.Cuboid), request.Cuboid.RowCount
	v.ScanStats, err = reader.ScanCuboid(ctx, request, yield)
	return cmp.Or(filter.err, wrapStorageError(err))
}

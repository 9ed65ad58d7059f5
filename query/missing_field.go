package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"streamcube/catalog"
	"streamcube/internal/aggregate"
	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
)

// missingField is a dimension or measure that was added to the cube after a segment was built.
type missingField struct {
	name        string
	isDefinedIn func(catalog.Definition) bool
}

// findMissingField returns a dimension or measure of the scan that a segment lacks, or nil.
func (s *scan) findMissingField(stored catalog.Segment, measures []aggregate.Measure, dimensions []string) *missingField {
	for _, name := range dimensions {
		if !hasDimension(stored, name) {
			return &missingField{name, func(d catalog.Definition) bool { _, has := d.FindDimensionIndex(name); return has }}
		}
	}
	for _, m := range s.measures {
		if m = m.WithoutRequest(); !slices.Contains(measures, m) {
			return &missingField{m.String(), func(d catalog.Definition) bool { return slices.Contains(d.Measures, m) }}
		}
	}
	return nil
}

// hasMatchingEvents reports whether a cell of a segment satisfies all the conditions on the dimensions that it stores.
func hasMatchingEvents(ctx context.Context, reader *cachedSegment, v *segmentScan) (bool, error) {
	evaluable := slices.DeleteFunc(slices.Clone(v.conditions), func(c condition) bool {
		return slices.ContainsFunc(c.dimensions, func(d *expr.Expr) bool { return !hasDimension(v.Segment, d.Name) })
	})
	filter, err := newSegmentFilter(ctx, reader, &segmentScan{Segment: v.Segment, conditions: evaluable})
	if filter == nil || err != nil {
		return false, err
	}
	request := filter.buildScanRequest()
	request.Cuboid, request.Measures = reader.FindCoveringCuboid(listColumnNames(filter.dimensions)), reader.Measures[:1]
	var found atomic.Bool
	_, err = reader.ScanCuboid(ctx, request, func(part cuboid.Part) error {
		found.CompareAndSwap(false, part.CountEvents() > 0)
		return nil
	})
	return found.Load(), cmp.Or(filter.err, wrapStorageError(err))
}

func (s *scan) newMissingFieldError(ctx context.Context, e *Engine, field *missingField) error {
	addedAt := s.DefinedAt
	var oldSegments []catalog.Segment
	for _, stored := range s.Segments {
		if !field.isDefinedIn(stored.Definition) {
			oldSegments = append(oldSegments, stored)
		} else if stored.Definition.DefinedAt.Before(addedAt) {
			addedAt = stored.Definition.DefinedAt
		}
	}
	fix := "load the older events again into a new cube"
	if !slices.ContainsFunc(oldSegments, func(stored catalog.Segment) bool { _, _, ok := stored.GetTimeRange(); return !ok }) {
		free, err := findFreeRange(ctx, e, oldSegments, time.Now().UnixMicro())
		if err != nil {
			return err
		}
		fix = "filter by " + s.formatTimeFilter(free)
	}
	return fmt.Errorf("cube %s has %s only since %s, and the query reads segments from before: %s",
		s.Name, field.name, addedAt.In(s.Zone).Format(time.RFC3339), fix)
}

// timeRange is [start, end) in microseconds. An unbounded side is math.MinInt64 or math.MaxInt64.
type timeRange struct{ start, end int64 }

func (s *scan) formatTimeFilter(r timeRange) string {
	finest, _ := s.FindTimeDimension()
	column := &expr.Expr{Name: cmp.Or(s.TimeColumn, s.Dimensions[finest].Name)}
	switch {
	case r.start == math.MinInt64:
		return s.formatBound(column, "<", r.end)
	case r.end == math.MaxInt64:
		return s.formatBound(column, ">=", r.start)
	}
	return s.formatBound(column, ">=", r.start) + " and " + s.formatBound(column, "<", r.end)
}

// findFreeRange returns the first range with no event of the segments that extends more than a day
// past both now and its own start. Events dated further in the future therefore only bound its end.
func findFreeRange(ctx context.Context, e *Engine, segments []catalog.Segment, now int64) (timeRange, error) {
	var occupied []timeRange
	for _, stored := range segments {
		if start, end, _ := stored.GetTimeRange(); end <= now {
			occupied = append(occupied, timeRange{start, end})
			continue
		}
		buckets, err := readTimeBuckets(ctx, e, stored)
		if err != nil {
			return timeRange{}, err
		}
		occupied = append(occupied, buckets...)
	}
	slices.SortFunc(occupied, func(a, b timeRange) int { return cmp.Compare(a.start, b.start) })
	start := int64(math.MinInt64)
	for _, r := range occupied {
		if r.start > max(start, now)+vector.Day {
			return timeRange{start, r.start}, nil
		}
		start = max(start, r.end)
	}
	return timeRange{start, math.MaxInt64}, nil
}

// readTimeBuckets returns the buckets of a segment's finest grain that have events.
func readTimeBuckets(ctx context.Context, e *Engine, stored catalog.Segment) ([]timeRange, error) {
	reader, release, err := e.openSegment(ctx, stored.File)
	if err != nil {
		return nil, err
	}
	defer release()
	finest, _ := stored.Definition.FindTimeDimension()
	dimension := stored.Definition.Dimensions[finest]
	starts, err := reader.getDictionary(dimension.Name)
	if err != nil {
		return nil, err
	}
	var buckets []timeRange
	for _, start := range starts.Words {
		buckets = append(buckets, timeRange{start, dimension.Grain.GetNextBucketStart(start, stored.Definition.Zone)})
	}
	return buckets, nil
}

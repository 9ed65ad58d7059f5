package catalog

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"time"

	"streamcube/segment"
)

// Segment is the catalog's metadata of a segment file.
type Segment struct {
	segment.Summary
	ID          ID
	File        string     // its name in the store
	Definition  Definition // the one it was built with
	CommittedAt time.Time  // when it was committed
	// Cutoff is the event time before which retention has deleted the segment's events. The file
	// may still have some, which every reader must filter out. It is the start of a stored grain.
	Cutoff int64

	file fileRecord // only from WriteSegment
}

// GetTimeRange returns the narrowest event-time range [start, end) that contains the segment's events,
// according to its stored grains. ok is false if the segment stores no grain.
func (s Segment) GetTimeRange() (start, end int64, ok bool) {
	start, end = math.MinInt64, math.MaxInt64
	for _, d := range s.Definition.Dimensions {
		if r, stored := s.FindRange(d.Name); stored && d.Grain != 0 {
			start, end, ok = max(start, r.Min), min(end, d.Grain.GetNextBucketStart(r.Max, s.Definition.Zone)), true
		}
	}
	return start, end, ok
}

// WriteSegment writes and syncs an uncommitted segment file, which the caller must pass to Commit or AbandonEdit.
func (m *FileManager) WriteSegment(ctx context.Context, d Definition, writeContent func(io.Writer) (segment.Summary, error)) (Segment, error) {
	s := Segment{Definition: d, Cutoff: NoCutoff}
	f, err := m.writeFile(ctx, d.Name, "segment", func(w io.Writer) (err error) {
		s.Summary, err = writeContent(w)
		return err
	})
	s.ID, s.File, s.file = f.id, f.name, f
	return s, err
}

// CountEvents returns the total number of events in segments.
func CountEvents(segments []Segment) (eventCount int64) {
	for _, s := range segments {
		eventCount += s.EventCount
	}
	return eventCount
}

// ListSegmentIDs returns the ID of each segment.
func ListSegmentIDs(segments []Segment) []ID {
	ids := make([]ID, len(segments))
	for i, s := range segments {
		ids[i] = s.ID
	}
	return ids
}

// listSegments returns a cube's ready segments. Every query calls it, and only the cutoff of a segment's row
// changes, so it reads complete rows only from the first uncached segment onward.
func (t *tx) listSegments(cube string) []Segment {
	cached, _ := t.database.segmentCache.Load(cube)
	cachedSegments, _ := cached.([]Segment)
	type cutoffRow struct {
		id     ID
		cutoff int64
	}
	var segments []Segment
	for _, row := range queryRows(t, func(r *cutoffRow) []any { return []any{&r.id, &r.cutoff} }, `SELECT id, cutoff FROM segments WHERE cube = $1 ORDER BY id`, cube) {
		i, ok := slices.BinarySearchFunc(cachedSegments, row.id, func(s Segment, id ID) int { return cmp.Compare(s.ID, id) })
		if !ok {
			segments = append(segments, t.readSegmentsFrom(cube, row.id)...)
			break
		}
		segments = append(segments, cachedSegments[i])
		segments[len(segments)-1].Cutoff = row.cutoff
	}
	if t.err == nil {
		t.database.segmentCache.Store(cube, segments)
	}
	return slices.Clone(segments)
}

func (t *tx) listSegmentIDs(cube string) []ID {
	return queryColumn[ID](t, `SELECT id FROM segments WHERE cube = $1 ORDER BY id`, cube)
}

func (t *tx) readSegmentsFrom(cube string, firstID ID) []Segment {
	segments := queryRows(t, func(s *Segment) []any {
		return []any{&s.ID, &s.File, &s.Definition.ID, microsScanner{&s.CommittedAt}, summaryScanner{&s.Summary}, &s.Cutoff}
	}, `SELECT id, name, definition, since, summary, cutoff FROM segments JOIN files USING (id) WHERE cube = $1 AND id >= $2 ORDER BY id`, cube, firstID)
	for i := range segments {
		segments[i].Definition = t.getDefinition(segments[i].Definition.ID)
	}
	return segments
}

// summaryScanner decodes the column segments.summary into its target.
type summaryScanner struct{ target *segment.Summary }

func (s summaryScanner) Scan(column any) (err error) {
	text, _ := column.(string)
	*s.target, err = segment.DecodeSummary(text)
	return err
}

func (t *tx) addSegment(s Segment) {
	t.execSQL(`INSERT INTO segments (id, cube, definition, summary) VALUES ($1, $2, $3, $4)`, s.ID, s.Definition.Name, s.Definition.ID, segment.EncodeSummary(s.Summary))
}

// retireSegment fails with ErrStale unless the segment is ready.
func (t *tx) retireSegment(id ID) {
	t.execSQL(`DELETE FROM segments WHERE id = $1`, id)
	t.checkPrecondition(t.transitionFileState(id, "ready", "retired"), "segment %s was merged or dropped", id)
}

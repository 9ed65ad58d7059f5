package httpapi

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"streamcube/admin"
	"streamcube/catalog"
)

// The number of rejects in a page, and the length to which each record is truncated.
const rejectsPerPage, maxExcerptBytes = 50, 2048

func getDefinition(_ *http.Request, cube catalog.Snapshot) (any, error) {
	dimensions, measures := []map[string]string{}, []string{}
	for _, d := range cube.Dimensions {
		dimensions = append(dimensions, map[string]string{"name": d.Name, "type": d.Type.String()})
	}
	for _, m := range cube.Measures {
		measures = append(measures, m.String())
	}
	return map[string]any{
		"cube": cube.Name, "definition": cube.Version, "topics": append([]string{}, cube.Topics...), "zone": cube.Zone.String(),
		"dimensions": dimensions, "derived": append([]string{}, cube.Derived...), "measures": measures, "cuboids": len(cube.GetLattice().Cuboids),
	}, nil
}

func (s Service) getActivity(r *http.Request, cube catalog.Snapshot) (any, error) {
	type readySegment struct {
		catalog.SegmentDescription
		At time.Time `json:"at"`
	}
	segments := make([]readySegment, len(cube.Segments))
	for i, stored := range cube.Segments {
		segments[i] = readySegment{stored.GetDescription(), stored.CommittedAt}
	}
	jobs, err := s.Catalog.Jobs.ListUnfinished(r.Context(), cube.Name)
	return map[string]any{"segments": segments, "jobs": append([]catalog.Job{}, jobs...), "events": s.History.listEvents(cube.Name, cube.CreatedAt)}, err
}

func (s Service) listHits(_ *http.Request, cube catalog.Snapshot) (any, error) {
	return s.Engine.ListCuboidHits(cube.Definition), nil
}

func (s Service) listCuboids(r *http.Request, cube catalog.Snapshot) (any, error) {
	id := r.PathValue("segment")
	i := slices.IndexFunc(cube.Segments, func(stored catalog.Segment) bool { return stored.ID.String() == id })
	if i < 0 {
		return nil, fmt.Errorf("segment %q %w in cube %s: it may have been merged", id, catalog.ErrNotFound, cube.Name)
	}
	return admin.GetCuboidTree(r.Context(), s.Catalog.Files.Store, cube.Segments[i])
}

// rejectedRecord is the JSON form of a reject, for display: invalid UTF-8 becomes U+FFFD.
type rejectedRecord struct {
	ID        int64     `json:"id,string"`
	Origin    string    `json:"origin"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset,string"`
	Time      time.Time `json:"time,omitzero"`
	Cause     string    `json:"cause"`
	Excerpt   string    `json:"excerpt"`
	Truncated bool      `json:"truncated"`
	Bytes     int64     `json:"bytes"`
}

func (s Service) listRejects(r *http.Request, cube catalog.Snapshot) (_ any, err error) {
	before := int64(math.MaxInt64)
	if id := r.URL.Query().Get("before"); id != "" {
		if before, err = strconv.ParseInt(id, 10, 64); err != nil {
			return nil, invalidParameterError(fmt.Sprintf("invalid `before` value %q: expected the id of a reject", id))
		}
	}
	found, err := s.Catalog.Rejects.ListNewest(r.Context(), cube.Name, before, rejectsPerPage+1, maxExcerptBytes)
	page := []rejectedRecord{}
	for _, e := range found[:min(len(found), rejectsPerPage)] {
		page = append(page, rejectedRecord{e.ID, e.Origin, e.Partition, e.Offset, e.Time, e.Cause, string(e.Value), e.Bytes > maxExcerptBytes, e.Bytes})
	}
	return map[string]any{"rejects": page, "more": len(found) > len(page)}, err
}

// invalidParameterError reports an invalid query parameter. It matches catalog.ErrBadRequest.
type invalidParameterError string

func (e invalidParameterError) Error() string { return string(e) }

func (invalidParameterError) Is(target error) bool { return target == catalog.ErrBadRequest } //nolint:errorlint // Is compares shallowly.

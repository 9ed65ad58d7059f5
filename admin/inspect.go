package admin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment"
)

// SegmentReport is the metadata in a segment's file.
type SegmentReport struct {
	ID         catalog.ID `json:"id"`
	EventCount int64      `json:"events"`
	CellCount  int64      `json:"cells"`
	Bytes      int64      `json:"bytes"`

	Algorithm       string         `json:"algorithm"`
	Reason          string         `json:"reason"`
	SamplingPercent float64        `json:"sampling_percent"`
	SplitCount      int            `json:"splits"`
	Overlap         float64        `json:"overlap"`
	ShardCount      int            `json:"shards"`
	ShardBy         string         `json:"shard_by,omitempty"`
	Steps           []catalog.Step `json:"steps"`

	Dimensions []DimensionReport `json:"dimensions"`
	Cuboids    []CuboidReport    `json:"cuboids"`
}

// DimensionReport describes a dimension's values. Min and Max are as a query prints them, and empty if there are none.
type DimensionReport struct {
	Name        string `json:"name"`
	Cardinality int    `json:"cardinality"`
	HasNull     bool   `json:"has_null"`
	Min         string `json:"min"`
	Max         string `json:"max"`
}

// CuboidReport describes a cuboid. One that the planner omitted has only its estimate.
type CuboidReport struct {
	ID                cube.CuboidID `json:"id"`
	Dimensions        []string      `json:"dimensions"`
	EstimatedRowCount int64         `json:"estimated_rows"`
	Built             bool          `json:"built"`
	Parent            cube.CuboidID `json:"parent,omitempty"` // the base cuboid's is its own ID
	RowCount          int64         `json:"rows,omitempty"`
	Bytes             int64         `json:"bytes,omitempty"`
}

// InspectSegment reads a segment's report.
func InspectSegment(ctx context.Context, files storage.Store, s catalog.Segment) (SegmentReport, error) {
	reader, err := segment.Open(ctx, files, s.File)
	if err != nil {
		return SegmentReport{}, err
	}
	defer reader.Close()
	sketches, err := reader.ReadSketches()
	if err != nil {
		return SegmentReport{}, err
	}
	buildReport := reader.Report
	r := SegmentReport{
		ID: s.ID, EventCount: s.EventCount, CellCount: s.CellCount, Bytes: s.ByteCount, Steps: s.GetDescription().Steps,
		Algorithm: buildReport.Algorithm, Reason: buildReport.Reason, SamplingPercent: buildReport.SamplingPercent, SplitCount: buildReport.SplitCount, Overlap: buildReport.Overlap,
		ShardCount: buildReport.Shards.Count, ShardBy: strings.Join(s.Definition.ListDimensionNames(buildReport.Shards.By), ""),
		Cuboids: describeCuboids(s.Definition.Cube, reader.Cuboids, sketches),
	}
	for d, values := range s.Ranges {
		r.Dimensions = append(r.Dimensions, describeDimension(s.Definition.Cube, reader.Dimensions[d].Type, values))
	}
	return r, nil
}

func describeDimension(c *cube.Cube, t vector.Type, r segment.DimensionRange) DimensionReport {
	d := DimensionReport{r.Name, r.Cardinality, r.HasNull, r.MinText, r.MaxText}
	if r.Cardinality > 0 && !t.IsText() {
		d.Min, d.Max = string(t.FormatWord(nil, r.Min, c.Zone)), string(t.FormatWord(nil, r.Max, c.Zone))
	}
	return d
}

func describeCuboids(c *cube.Cube, stored []segment.Cuboid, sketches segment.Sketches) (reports []CuboidReport) {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(sketches))) {
		report := CuboidReport{ID: id, Dimensions: c.ListDimensionNames(id), EstimatedRowCount: int64(sketches[id].Estimate())}
		if len(stored) > 0 && stored[0].ID == id {
			report.Built, report.Parent, report.RowCount, report.Bytes = true, stored[0].Parent, stored[0].RowCount, stored[0].ByteCount
			stored = stored[1:]
		}
		reports = append(reports, report)
	}
	return reports
}

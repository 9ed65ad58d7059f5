package ingest

import (
	"context"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/internal/storage"
	"streamcube/segment"
	"streamcube/segment/cuboid"
)

// ProposeDefinition validates a definition and its lookup tables, and counts the stored events that its
// retention would delete. If there are any, it fails with catalog.ErrDataLoss unless allowDataLoss is set.
func ProposeDefinition(ctx context.Context, c *catalog.Catalog, definition *cube.Cube, tables []*lookup.Table, allowDataLoss bool) (*catalog.Proposal, error) {
	proposal, err := c.Definitions.ProposeCube(ctx, definition, tables, allowDataLoss)
	if err != nil {
		return nil, err
	}
	err = proposal.CheckRetention(func(s catalog.Segment, end int64) (int64, error) {
		return countEventsBefore(ctx, c.Files.Store, s, end)
	})
	return proposal, err
}

// countEventsBefore counts a segment's events in [s.Cutoff, end). The segment must store a grain.
func countEventsBefore(ctx context.Context, files storage.Store, s catalog.Segment, end int64) (count int64, err error) {
	if _, segmentEnd, _ := s.GetTimeRange(); segmentEnd <= end && !s.HasExpiredEvents() {
		return s.EventCount, nil
	}
	reader, err := segment.Open(ctx, files, s.File)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	index, _ := s.Definition.FindTimeDimension()
	grain := s.Definition.Dimensions[index].Name
	starts, err := reader.ReadDictionary(grain)
	if err != nil {
		return 0, err
	}
	selected := make([]bool, starts.Len())
	for code, start := range starts.Words {
		selected[code] = s.Cutoff <= start && start < end
	}
	scan := segment.ScanRequest{Cuboid: reader.FindCoveringCuboid([]string{grain}), Measures: reader.Measures[:1], AllowedCodes: map[string][]bool{grain: selected}}
	_, err = reader.ScanCuboid(ctx, scan, func(part cuboid.Part) error {
		count += part.CountEvents()
		return nil
	})
	return count, err
}

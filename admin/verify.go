// Package admin implements the maintenance operations on a data directory or cube: backup, verify, gc, export
// and inspect.
package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"streamcube/catalog"
	"streamcube/segment"
	"streamcube/segment/cuboid"
	"streamcube/segment/dict"
)

// VerificationReport is the result of VerifyCatalog.
type VerificationReport struct {
	FileCount int      `json:"files"`
	Bytes     int64    `json:"bytes"`
	Problems  []string `json:"problems"`
}

// VerifyCatalog checks one consistent view of the database, each cube's record counters, and every checksum of
// every ready file and lookup snapshot.
func VerifyCatalog(ctx context.Context, c *catalog.Catalog) (VerificationReport, error) {
	v := VerificationReport{Problems: []string{}}
	err := c.Leases.RunPinned(ctx, func() error {
		snapshots, problems, err := c.Manifest.CheckIntegrity(ctx)
		v.Problems = append(v.Problems, problems...)
		for _, snapshot := range snapshots {
			problemCount := len(v.Problems)
			if v.verifyCube(ctx, c, snapshot); isDropped(ctx, c, snapshot.Definition) { // its lookups and rejects are gone, not corrupt
				v.Problems = v.Problems[:problemCount]
			}
		}
		return err
	})
	if ctx.Err() != nil {
		return VerificationReport{}, ctx.Err()
	}
	return v, err
}

func isDropped(ctx context.Context, c *catalog.Catalog, d catalog.Definition) bool {
	_, err := c.Definitions.GetCurrentOf(ctx, d)
	return errors.Is(err, catalog.ErrNotFound)
}

func (v *VerificationReport) verifyCube(ctx context.Context, c *catalog.Catalog, snapshot catalog.Snapshot) {
	recordOutcome := func(problem error, fileNames ...string) {
		for i := 0; problem == nil && i < len(fileNames); i++ {
			problem = c.Files.MarkIntact(ctx, fileNames[i])
		}
		if v.FileCount += len(fileNames); problem != nil {
			v.Problems = append(v.Problems, fmt.Sprintf("cube %s: %v", snapshot.Name, problem))
		}
	}
	for i := range snapshot.Lookups {
		recordOutcome(snapshot.VerifyLookup(ctx, i))
	}
	for _, s := range snapshot.Segments {
		v.Bytes += s.ByteCount
		recordOutcome(verifySegment(ctx, c, s), s.File)
	}
	for _, column := range slices.Sorted(maps.Keys(snapshot.Dictionaries)) {
		var fileNames []string
		for _, chunk := range snapshot.Dictionaries[column] {
			fileNames, v.Bytes = append(fileNames, chunk.Name), v.Bytes+chunk.ByteCount
		}
		recordOutcome(verifyDictionary(ctx, c, snapshot.Dictionaries[column]), fileNames...)
	}
	rejectFiles, err := c.Rejects.ListFiles(ctx, snapshot.Name)
	recordOutcome(err)
	for _, f := range rejectFiles {
		v.Bytes += f.GetSize()
		_, err := c.Files.ReadRejects(ctx, f)
		recordOutcome(err, f.GetName())
	}
}

func verifySegment(ctx context.Context, c *catalog.Catalog, s catalog.Segment) error {
	reader, err := segment.Open(ctx, c.Files.Store, s.File)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := reader.VerifyFile(ctx); err != nil {
		return err
	}
	var eventCount, cellCount int64
	for _, stored := range reader.Cuboids {
		cellCount += stored.RowCount
	}
	_, err = reader.ScanCuboid(ctx, segment.ScanRequest{Cuboid: reader.FindCoveringCuboid(nil), Measures: reader.Measures[:1]}, func(part cuboid.Part) error {
		eventCount += part.CountEvents()
		return nil
	})
	if err == nil && (eventCount != s.EventCount || cellCount != s.CellCount) {
		err = fmt.Errorf("%s has %d events in %d cells, and the catalog recorded %d in %d", s.File, eventCount, cellCount, s.EventCount, s.CellCount)
		c.Files.RecordProblem(ctx, s.File, err)
	}
	return err
}

func verifyDictionary(ctx context.Context, c *catalog.Catalog, chunks []dict.Chunk) error {
	global, err := dict.OpenGlobal(ctx, c.Files.Store, chunks)
	if err != nil {
		return err
	}
	defer global.Close()
	return global.VerifyChunks()
}

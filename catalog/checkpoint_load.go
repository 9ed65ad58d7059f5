package catalog

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
)

// LoadedFile identifies the content of a file that was loaded.
type LoadedFile struct {
	Name  string
	Hash  string
	Bytes int64
	// PrefixHashes contains hashes of prefixes of the content. It is nil for a file loaded in format 1.
	PrefixHashes []byte
	// HasOnlyRejects is set if the cube has rejects of the file, but no events. Loading it again replaces those.
	HasOnlyRejects bool
}

// noEvents is the latest_event of a file that has no events in its cube.
const noEvents int64 = math.MinInt64

// ListLoadedFiles returns, smallest first, the loaded files of which a cube may still have events or rejects.
func (c *Checkpoints) ListLoadedFiles(ctx context.Context, cube string) (files []LoadedFile, err error) {
	err = c.runReadTx(ctx, func(t *tx) { files = t.listLoadedFiles(cube) })
	return files, err
}

func (t *tx) listLoadedFiles(cube string) []LoadedFile {
	type loadRow struct {
		LoadedFile
		latestEvent int64
	}
	sources := map[string]bool{}
	for _, source := range queryColumn[string](t, `SELECT DISTINCT source FROM reject_files WHERE cube = $1`, cube) {
		sources[source] = true
	}
	hasSegments := t.hasSegments(cube)
	var files []LoadedFile
	for _, r := range queryRows(t, func(r *loadRow) []any { return []any{&r.Name, &r.Hash, &r.Bytes, &r.PrefixHashes, &r.latestEvent} },
		`SELECT name, hash, bytes, prefixes, latest_event FROM loads WHERE cube = $1 ORDER BY bytes, hash`, cube) {
		// Several files may have had the name of a reject from format 1, so no load replaces it.
		isLoaded := hasSegments && r.latestEvent != noEvents || sources["name:"+r.Name]
		if r.HasOnlyRejects = !isLoaded && sources[r.Hash]; isLoaded || r.HasOnlyRejects {
			files = append(files, r.LoadedFile)
		}
	}
	return files
}

// recordLoads records the edit's files, and sets the source of their rejects. It must precede the edit's segments.
func (t *tx) recordLoads(e Edit) {
	cube := e.Definition.Name
	if !t.hasSegments(cube) {
		t.execSQL(`UPDATE loads SET latest_event = $1 WHERE cube = $2`, noEvents, cube)
	}
	if len(e.Replayed) > 0 {
		latestEvent := slices.Max(append(slices.Collect(maps.Values(e.LatestEvents)), noEvents))
		for _, f := range e.Replayed { // any of their files may have the latest event
			t.execSQL(`UPDATE loads SET latest_event = $1 WHERE cube = $2 AND $3 IN (hash, 'name:' || name) AND latest_event < $1`, latestEvent, cube, f.source)
		}
	}
	if len(e.Files) == 0 {
		return
	}
	loaded, hashes := map[string]LoadedFile{}, map[string]string{}
	var unknown []LoadedFile
	for _, f := range t.listLoadedFiles(cube) {
		if loaded[f.Hash] = f; e.KnownFiles != nil && !e.KnownFiles[f.Hash] {
			unknown = append(unknown, f)
		}
	}
	if unknown != nil {
		t.setError(&ConcurrentLoadError{unknown})
	}
	for _, f := range e.Files {
		if previous, exists := loaded[f.Hash]; exists && (previous.HasOnlyRejects || !e.Force) {
			t.replaceLoad(cube, previous, f)
		}
		latestEvent, hasEvents := e.LatestEvents[f.Name]
		if hashes[f.Name] = f.Hash; !hasEvents {
			latestEvent = noEvents
		}
		t.execSQL(`INSERT INTO loads (cube, hash, bytes, name, latest_event, prefixes) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (cube, hash) DO UPDATE
			SET prefixes = $6, latest_event = CASE WHEN loads.latest_event > $5 THEN loads.latest_event ELSE $5 END`,
			cube, f.Hash, f.Bytes, sanitizeText(f.Name), latestEvent, f.PrefixHashes)
	}
	for i, f := range e.Rejects {
		e.Rejects[i].source = hashes[f.fileName]
	}
}

// replaceLoad removes the rejects of a file that is loaded again, and subtracts them from the counters.
func (t *tx) replaceLoad(cube string, previous, f LoadedFile) {
	if !previous.HasOnlyRejects {
		t.setError(fmt.Errorf("the content of %s %w", f.Name, ErrAlreadyLoaded))
	}
	replaced := t.listRejectFiles(cube, `source = $2`, f.Hash)
	t.retireRejectFiles(replaced)
	t.addCounters(cube, Counters{}, CountRejects(replaced))
	t.updateQuality(cube, (*qualityStats).clearRejectCounts)
}

// deleteUnusedLoads deletes the rows of the loaded files of which no events or rejects remain.
func (t *tx) deleteUnusedLoads(cube string) {
	t.execSQL(`DELETE FROM loads WHERE cube = $1 AND latest_event = $2
		AND NOT EXISTS (SELECT 1 FROM reject_files r WHERE r.cube = $1 AND source IN (hash, 'name:' || name))`, cube, noEvents)
}

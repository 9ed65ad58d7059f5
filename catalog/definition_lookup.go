package catalog

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/internal/vector"
)

// A lookup version is an immutable row with the contents of a lookup. A cube references one for each lookup of
// its current definition. A replaced version is kept for GracePeriod, for the snapshots that reference it.

// LookupStatus describes the current version of a lookup.
type LookupStatus struct {
	Name     string `json:"name"`
	File     string `json:"file"`
	RowCount int64  `json:"rows"`
	// UpdatedAt is when its rows last changed.
	UpdatedAt time.Time `json:"since"`
	// Problem is why the current file could not replace this version.
	Problem string `json:"problem,omitempty"`
}

// cachedLookup is the version of a lookup that this process has read last.
type cachedLookup struct {
	version ID
	table   *lookup.Table
}

type lookupCacheKey struct{ cube, lookup string }

// RecordLookupProblem records why a lookup's file cannot replace its current version. The cube is unhealthy
// until a file replaces that version.
func (ds *Definitions) RecordLookupProblem(ctx context.Context, cube, lookupName string, problem error) error {
	return ds.runCubeTx(ctx, cube, func(t *tx) {
		t.execSQL(`UPDATE cube_lookups SET problem = $1 WHERE cube = $2 AND name = $3`, sanitizeText(problem.Error()), cube, lookupName)
	})
}

// listLookupVersions returns the current version of each lookup of a cube's current definition, in order.
func (t *tx) listLookupVersions(current *cube.Cube) []ID {
	if current == nil || len(current.Lookups) == 0 {
		return nil
	}
	versions := make([]ID, len(current.Lookups))
	t.forEachRow(func(r resultRow) {
		var name string
		var version ID
		r.scanColumns(&name, &version)
		if i := slices.IndexFunc(current.Lookups, func(l cube.Lookup) bool { return l.Name == name }); i >= 0 {
			versions[i] = version
		}
	}, `SELECT name, version FROM cube_lookups WHERE cube = $1`, current.Name)
	return versions
}

// getLookupTable is readLookupTable with a cache.
func (t *tx) getLookupTable(cube string, l *cube.Lookup, version ID) *lookup.Table {
	key := lookupCacheKey{cube, l.Name}
	if cached, ok := t.database.lookupCache.Load(key); ok && cached.(cachedLookup).version == version {
		return cached.(cachedLookup).table
	}
	table := t.readLookupTable(cube, l, version)
	if t.err == nil {
		t.database.lookupCache.Store(key, cachedLookup{version, table})
	}
	return table
}

// readLookupTable fails with fs.ErrNotExist if the version does not exist, or no longer does.
func (t *tx) readLookupTable(cube string, l *cube.Lookup, version ID) *lookup.Table {
	var body []byte
	var hash string
	if !t.queryRow(`SELECT hash, body FROM lookup_versions WHERE id = $1`, version).scanColumns(&hash, &body) {
		t.setError(fmt.Errorf("cube %s has no snapshot of lookup %s with these columns: %w", cube, l.Name, fs.ErrNotExist))
	} else if computeLookupHash(body) != hash {
		t.setError(fmt.Errorf("the snapshot of lookup %s is damaged: run or load the cube, which reads %s again", l.Name, l.File))
	}
	if t.err != nil {
		return nil
	}
	var types []vector.Type
	for _, column := range l.Columns {
		types = append(types, column.Type)
	}
	table, err := lookup.Decode(body, types, l.Keys)
	t.setError(err)
	return table
}

func computeLookupHash(body []byte) string { return fmt.Sprintf("%x", xxh3.Hash128(body).Bytes()) }

func (t *tx) listLookupStatuses(c *cube.Cube) (statuses []LookupStatus) {
	for _, l := range c.Lookups {
		s := LookupStatus{Name: l.Name, File: l.File}
		t.queryRow(`SELECT row_count, since, problem FROM cube_lookups JOIN lookup_versions ON id = version
			WHERE cube_lookups.cube = $1 AND name = $2`, c.Name, l.Name).scanColumns(&s.RowCount, microsScanner{&s.UpdatedAt}, &s.Problem)
		statuses = append(statuses, s)
	}
	return statuses
}

// deleteRetiredLookupVersions deletes a cube's versions that no snapshot can refer to any more.
func (t *tx) deleteRetiredLookupVersions(cube string) {
	if !t.isPinned() {
		t.execSQL(`DELETE FROM lookup_versions WHERE cube = $1 AND retired_at > 0 AND retired_at < $2`, cube, t.getTimeBefore(GracePeriod))
	}
}

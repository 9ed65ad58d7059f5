package catalog

import (
	"fmt"
	"slices"

	"streamcube/cube"
	"streamcube/cube/lookup"
)

// proposedLookup is a table that is to replace a lookup's version.
type proposedLookup struct {
	table *lookup.Table
	isNew bool // false if table is the stored version itself
	// previous is the version when the table was proposed, or 0 if there was none with these columns.
	previous ID

	// These are computed outside the transaction, which other writers wait for.
	body []byte
	hash string
}

func (p *proposedLookup) encodeTable() {
	if p.isNew {
		p.body = p.table.Encode()
		p.hash = computeLookupHash(p.body)
	}
}

// LookupError is a validation error for the table of the lookup at Index.
type LookupError struct {
	Index int
	Err   error
}

func (e *LookupError) Error() string { return e.Err.Error() }
func (e *LookupError) Unwrap() error { return e.Err }

// findInheritedVersions returns, for each lookup of next, the version that current has of a lookup with
// the same name and columns, or 0. current is nil for a new cube.
func (t *tx) findInheritedVersions(current, next *cube.Cube) []ID {
	inherited := make([]ID, len(next.Lookups))
	for i, version := range t.listLookupVersions(current) {
		if j := slices.IndexFunc(next.Lookups, func(l cube.Lookup) bool { return l.HasSameSchema(&current.Lookups[i]) }); j >= 0 {
			inherited[j] = version
		}
	}
	return inherited
}

// proposeLookups uses the stored version for each table that is nil or omitted.
func (t *tx) proposeLookups(current, next *cube.Cube, tables []*lookup.Table, allowDataLoss bool) []proposedLookup {
	proposed := make([]proposedLookup, len(next.Lookups))
	for i, version := range t.findInheritedVersions(current, next) {
		l := &next.Lookups[i]
		if i >= len(tables) || tables[i] == nil {
			proposed[i].table = t.getLookupTable(next.Name, l, version)
			continue
		}
		proposed[i] = proposedLookup{table: tables[i], isNew: true, previous: version}
		storedRowCount := int64(-1)
		t.queryRow(`SELECT row_count FROM cube_lookups JOIN lookup_versions ON id = version WHERE cube_lookups.cube = $1 AND name = $2`,
			next.Name, l.Name).scanColumns(&storedRowCount)
		if err := checkLookupSize(l, int64(tables[i].CountKeyedRows()), storedRowCount); err != nil && !allowDataLoss {
			t.setError(&LookupError{i, err})
		}
	}
	return proposed
}

// checkLookupSize detects a file that is probably incomplete. storedRowCount is -1 if there is no version.
func checkLookupSize(l *cube.Lookup, rowCount, storedRowCount int64) error {
	switch {
	case 2*rowCount < storedRowCount:
		return fmt.Errorf("lookup %s: %s has %d rows with a key, less than half of the %d in its snapshot: %w", l.Name, l.File, rowCount, storedRowCount, ErrDataLoss)
	case rowCount == 0 && storedRowCount < 0 && l.Inner:
		return fmt.Errorf("lookup %s: %s has no rows, so its inner join would discard every event: %w", l.Name, l.File, ErrDataLoss)
	}
	return nil
}

// applyLookups makes the cube refer to a version of each lookup of next, and retires the others.
// previous is the definition that next replaces, or next itself.
func (t *tx) applyLookups(previous, next *cube.Cube, proposed []proposedLookup) {
	for i, version := range t.findInheritedVersions(previous, next) {
		name, p := next.Lookups[i].Name, proposed[i]
		t.checkPrecondition(p.isNew || version != 0, "lookup %s was removed", name)
		if !p.isNew || version != 0 && version != p.previous { // a version stored since the proposal is from a newer file
			continue
		}
		// The body is compared, not its hash, so that reading the file again repairs a damaged version.
		if !t.queryRow(`SELECT id FROM lookup_versions WHERE id = $1 AND hash = $2 AND body = $3`, version, p.hash, p.body).scanColumns(&version) {
			version = t.allocateID()
			t.execSQL(`INSERT INTO lookup_versions VALUES ($1, $2, $3, $4, $5, 0, $6)`, version, next.Name, p.hash, p.table.CountKeyedRows(), t.now, p.body)
		}
		t.execSQL(`INSERT INTO cube_lookups VALUES ($1, $2, $3, '') ON CONFLICT (cube, name) DO UPDATE SET version = $3, problem = ''`, next.Name, name, version)
		t.addCommitCallback(func() { t.database.lookupCache.Store(lookupCacheKey{next.Name, name}, cachedLookup{version, p.table}) })
	}
	for _, name := range queryColumn[string](t, `SELECT name FROM cube_lookups WHERE cube = $1`, next.Name) {
		if !slices.ContainsFunc(next.Lookups, func(l cube.Lookup) bool { return l.Name == name }) {
			t.execSQL(`DELETE FROM cube_lookups WHERE cube = $1 AND name = $2`, next.Name, name)
			t.database.lookupCache.Delete(lookupCacheKey{next.Name, name})
		}
	}
	t.execSQL(`UPDATE lookup_versions SET retired_at = $1 WHERE cube = $2 AND retired_at = 0
		AND id NOT IN (SELECT version FROM cube_lookups WHERE cube = $2)`, t.now, next.Name)
	t.deleteRetiredLookupVersions(next.Name)
}

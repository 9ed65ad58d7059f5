package catalog

import (
	"context"
	"math"
	"slices"

	"streamcube/cube"
	"streamcube/cube/lookup"
	"streamcube/segment/dict"
)

// NoCutoff is the cutoff of a cube from which retention has deleted nothing: no event is before it.
const NoCutoff int64 = math.MinInt64

// Snapshot is a consistent view of a cube. Its files exist for at least GracePeriod.
type Snapshot struct {
	Definition           // the current one
	Segments   []Segment // the ready ones, by ID
	// Dictionaries has the chunks of each column's global dictionary, in order.
	Dictionaries map[string][]dict.Chunk
	// Cutoff is the event time before which retention has deleted the events. No segment's is earlier.
	Cutoff int64
	// QueryCutoff is the event time before which queries omit the events. It follows the clock,
	// and so is ahead of Cutoff while no process applies the retention, or after a jump of the clock.
	QueryCutoff int64

	database       *database
	lookupVersions []ID // of Lookups, in order
}

// GetLookupTable returns the snapshot's version of the lookup l. It fails with fs.ErrNotExist once that
// version is deleted.
func (s Snapshot) GetLookupTable(ctx context.Context, l *cube.Lookup) (table *lookup.Table, err error) {
	version := s.lookupVersions[slices.IndexFunc(s.Lookups, func(other cube.Lookup) bool { return other.Name == l.Name })]
	err = s.database.runReadTx(ctx, func(t *tx) { table = t.getLookupTable(s.Name, l, version) })
	return table, err
}

// VerifyLookup reads the lookup at index from the database, and verifies its checksum.
func (s Snapshot) VerifyLookup(ctx context.Context, index int) error {
	return s.database.runReadTx(ctx, func(t *tx) { t.readLookupTable(s.Name, &s.Lookups[index], s.lookupVersions[index]) })
}

// GetSnapshot returns a snapshot of the named cube. name is case-insensitive.
func (m *Manifest) GetSnapshot(ctx context.Context, name string) (s Snapshot, err error) {
	err = m.runReadTx(ctx, func(t *tx) { s = t.getSnapshot(name) })
	return s, err
}

func (t *tx) getSnapshot(name string) Snapshot {
	s := Snapshot{Definition: t.getCurrentDefinition(name), Dictionaries: map[string][]dict.Chunk{}}
	s.database, s.lookupVersions = t.database, t.listLookupVersions(s.Cube)
	s.Cutoff, s.Segments = t.getCutoff(s.Name), t.listSegments(s.Name)
	s.QueryCutoff = max(s.Cutoff, t.computeCutoff(s.Cube, t.now))
	for i := range s.Segments {
		s.Segments[i].Cutoff = max(s.Segments[i].Cutoff, s.Cutoff)
	}
	for _, chunk := range t.listDictionaryChunks(s.Name) {
		s.Dictionaries[chunk.column] = append(s.Dictionaries[chunk.column], chunk.Chunk)
	}
	return s
}

func (t *tx) getCutoff(cube string) (cutoff int64) {
	t.queryRow(`SELECT cutoff FROM cubes WHERE name = $1`, cube).scanColumns(&cutoff)
	return cutoff
}

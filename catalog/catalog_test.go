package catalog

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/segment"
	"streamcube/test/servers"
)

const basicCubeFile = `
name: t
topics: [events]
columns: {ts: timestamp, d: string, u: string, v: int}
time: {column: ts}
dimensions: [day_start, d]
measures: [sum(v), count(distinct u)]
`

// fixture is a catalog with one cube: in PostgreSQL, if the environment names a server.
// Its files are not real segments.
type fixture struct {
	*testing.T
	*Catalog
	options    Options
	dir        string
	definition Definition
}

func newFixture(t *testing.T) *fixture {
	return newFixtureWithOptions(t, Options{DatabaseURL: servers.NewDatabaseURL(t), Clock: time.Now})
}

func newFixtureWithOptions(t *testing.T, options Options) *fixture {
	if options.StoreURL == "" {
		options.StoreURL = servers.GetStoreURL(t, options.DatabaseURL)
	}
	f := &fixture{T: t, options: options, dir: t.TempDir()}
	f.Catalog = f.openCatalog()
	f.defineCube(basicCubeFile)
	return f
}

// openCatalog opens another connection to the catalog, to simulate a second process.
func (f *fixture) openCatalog() *Catalog {
	c, err := f.options.Open(f.Context(), f.dir)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, c.Close()) })
	return c
}

func (f *fixture) tryDefineCube(text string) (Definition, error) {
	c, err := cubefile.Parse("t.yaml", []byte(text))
	require.NoError(f, err)
	return defineCube(f.Context(), f.Catalog, c)
}

// defineCube commits a definition, with data loss allowed.
func defineCube(ctx context.Context, c *Catalog, next *cube.Cube) (Definition, error) {
	proposal, err := c.Definitions.ProposeCube(ctx, next, nil, true)
	if err == nil {
		err = c.Commit(ctx, Edit{Proposal: proposal})
	}
	if err != nil {
		return Definition{}, err
	}
	return c.Definitions.GetCurrent(ctx, next.Name)
}

func (f *fixture) defineCube(text string) {
	var err error
	f.definition, err = f.tryDefineCube(text)
	require.NoError(f, err)
}

// writeSegment writes an uncommitted segment whose events range from firstDaysAgo to lastDaysAgo.
func (f *fixture) writeSegment(eventCount int64, firstDaysAgo, lastDaysAgo int) Segment {
	getDayStart := func(daysAgo int) int64 {
		return cube.Day.GetBucketStart(f.getTime().AddDate(0, 0, -daysAgo).UnixMicro(), time.UTC)
	}
	s, err := f.Files.WriteSegment(f.Context(), f.definition, func(w io.Writer) (segment.Summary, error) {
		n, err := io.WriteString(w, "cells")
		return segment.Summary{EventCount: eventCount, ByteCount: int64(n), Ranges: []segment.DimensionRange{{Name: "day_start", Min: getDayStart(firstDaysAgo), Max: getDayStart(lastDaysAgo)}}}, err
	})
	require.NoError(f, err)
	return s
}

func (f *fixture) newBatchEdit(segments ...Segment) Edit {
	eventCount := CountEvents(segments)
	return Edit{Definition: f.definition, Add: segments, Counters: Counters{Read: eventCount, Kept: eventCount}}
}

func (f *fixture) commitEdit(edit Edit) []Segment {
	require.NoError(f, f.Commit(f.Context(), edit))
	return edit.Add
}

// commitSegments commits one segment, dated today, for each of eventCounts.
func (f *fixture) commitSegments(eventCounts ...int64) (segments []Segment) {
	for _, n := range eventCounts {
		segments = append(segments, f.writeSegment(n, 0, 0))
	}
	return f.commitEdit(f.newBatchEdit(segments...))
}

func (f *fixture) commitMerge(inputs []Segment, outputs ...Segment) error {
	return f.Commit(f.Context(), Edit{Definition: f.definition, Remove: inputs, Add: outputs})
}

func (f *fixture) getSnapshot() Snapshot {
	s, err := f.Manifest.GetSnapshot(f.Context(), "t")
	require.NoError(f, err)
	return s
}

func (f *fixture) getStatus() Status {
	statuses, err := f.Statuses.ListAll(f.Context())
	require.NoError(f, err)
	return statuses[0]
}

func (f *fixture) countStoredFiles() int {
	entries, err := f.Files.Store.List(f.Context(), "")
	require.NoError(f, err)
	return len(entries)
}

// drainOutbox empties the outbox, and returns its events.
func (f *fixture) drainOutbox() []Event {
	events, err := f.Outbox.ListUnsent(f.Context(), 1000)
	require.NoError(f, err)
	require.NoError(f, f.Outbox.MarkSent(f.Context(), events))
	return events
}

func listEventKinds(events []Event) (kinds []string) {
	for _, e := range events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}

func TestProcessesRaceToCreateADirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	c, err := cubefile.Parse("t.yaml", []byte(basicCubeFile))
	require.NoError(t, err)
	var openers errgroup.Group
	for range 8 {
		openers.Go(func() error {
			opened, err := Open(t.Context(), dir)
			if err == nil {
				defer opened.Close()
				_, err = defineCube(t.Context(), opened, c)
			}
			return err
		})
	}
	require.NoError(t, openers.Wait())

	opened, err := Options{}.OpenExisting(t.Context(), dir)
	require.NoError(t, err)
	defer opened.Close()
	cubes, err := opened.Definitions.ListCurrent(t.Context())
	require.NoError(t, err)
	require.Len(t, cubes, 1)
	require.Equal(t, 1, cubes[0].Version)
	for pragma, expected := range map[string]string{"journal_mode": "wal", "synchronous": "2", "auto_vacuum": "1", "foreign_keys": "1", "secure_delete": "1"} {
		var actual string
		require.NoError(t, opened.db.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&actual))
		require.Equal(t, expected, actual, pragma)
	}
}

func TestOpenFailsOnMissingCorruptOrNewerCatalog(t *testing.T) {
	dir := t.TempDir()
	_, err := Options{}.OpenExisting(t.Context(), dir)
	require.ErrorIs(t, err, ErrNoCatalog)

	require.NoError(t, os.WriteFile(filepath.Join(dir, DatabaseName), []byte("some other file, of no interest"), 0o600))
	_, err = Open(t.Context(), dir)
	require.ErrorContains(t, err, dir)

	f := newFixture(t)
	err = f.execSQL(`INSERT INTO migrations VALUES (1000)`)
	require.NoError(t, err)
	_, err = f.options.Open(t.Context(), f.dir)
	require.ErrorContains(t, err, "upgrade streamcube")
}

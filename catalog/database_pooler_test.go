package catalog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/test/servers"
)

// STREAMCUBE_TEST_CATALOG may name a pooler in transaction mode, which shares its sessions between the catalogs.
func TestCatalogsInTwoSchemasStaySeparate(t *testing.T) {
	const commitCount = 20
	var writers errgroup.Group
	var fixtures []*fixture
	for i := range 2 {
		f := newFixtureWithOptions(t, Options{DatabaseURL: servers.RequireDatabase(t)})
		fixtures = append(fixtures, f)
		writers.Go(func() error {
			partition := Partition{Topic: fmt.Sprint("topic", i)}
			from := Positions{}
			for offset := range int64(commitCount) {
				to := Positions{partition: newPosition(offset + 1)}
				if err := f.Commit(t.Context(), Edit{Definition: f.definition, From: from, To: to}); err != nil {
					return err
				}
				from = to
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())
	for i, f := range fixtures {
		require.Equal(t, Positions{{Topic: fmt.Sprint("topic", i)}: newPosition(commitCount)}, f.getPositions())
	}
}

func TestPostgresSessionHasNoSearchPath(t *testing.T) {
	config, schema, err := Options{DatabaseURL: "postgres://localhost/cubes?search_path=sales"}.parsePostgresURL()
	require.NoError(t, err)
	require.Equal(t, "sales", schema)
	require.NotContains(t, config.RuntimeParams, "search_path")
}

// execSQL runs a statement in a transaction, outside of which PostgreSQL does not search the catalog's schema.
func (f *fixture) execSQL(statement string, args ...any) error {
	return f.runExclusiveTx(f.Context(), func(t *tx) { t.execSQL(statement, args...) })
}

package catalog

import (
	"context"
	"errors"
	"strconv"
	"strings"
)

// backupTables selects the rows to copy, in foreign-key order. Leases and jobs belong to running processes,
// and settings to the source catalog, so they are not copied.
var backupTables = []string{"clock", "cubes", "definitions", "lookup_versions WHERE retired_at = 0", "cube_lookups", "positions", "files WHERE state = 'ready'", "segments", "chunks", "loads", "reject_files", "outbox"}

// CopyRows creates a catalog in dir from one consistent view of all cubes, and returns the names of the files
// that it references.
func (c *Catalog) CopyRows(ctx context.Context, dir string) (names []string, err error) {
	destination, err := Options{}.openDirectory(ctx, dir, true)
	if err != nil {
		return nil, err
	}
	err = destination.runExclusiveTx(ctx, func(to *tx) {
		to.execSQL(`DELETE FROM clock`)
		to.setError(c.runTx(ctx, nil, func(from *tx) {
			to.execSQL(`UPDATE ids SET last = $1`, from.getLastID())
			for _, selection := range backupTables {
				copyTable(from, to, selection)
			}
		}))
		to.execSQL(`UPDATE cubes SET reported_at = 0`)
		names = queryColumn[string](to, `SELECT name FROM files`)
	})
	return names, errors.Join(err, destination.Close())
}

func copyTable(from, to *tx, selection string) {
	table, _, _ := strings.Cut(selection, " ")
	columnCount := to.countColumns(table)
	values, targets, placeholders := make([]any, columnCount), make([]any, columnCount), make([]string, columnCount)
	for i := range columnCount {
		targets[i], placeholders[i] = &values[i], "$"+strconv.Itoa(i+1)
	}
	insert := to.prepareStatement(`INSERT INTO ` + table + ` VALUES (` + strings.Join(placeholders, ", ") + `)`)
	from.forEachRow(func(r resultRow) {
		if r.scanColumns(targets...) {
			insert(values...)
		}
	}, `SELECT * FROM `+selection)
}

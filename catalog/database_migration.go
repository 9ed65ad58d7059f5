package catalog

import (
	"context"
	_ "embed"
	"fmt"
)

//go:embed schema.sql
var initialSchema string

//go:embed cluster.sql
var clusterSchema string

//go:embed format2.sql
var format2Schema string

// migrations[n] upgrades the tables from version n to n+1. A released migration's statements never change.
var migrations = []func(*tx){
	func(t *tx) { t.execSQL(initialSchema) },
	func(t *tx) { t.execSQL(clusterSchema) },
	(*tx).upgradeToFormat2,
}

func (d *database) applyMigrations(ctx context.Context) error {
	var version int
	const versionQuery = `SELECT COALESCE(MAX(version), 0) FROM migrations`
	// The common case takes no lock. If this fails because there are no tables, they are created below.
	if d.runReadTx(ctx, func(t *tx) { t.queryRow(versionQuery).scanColumns(&version) }) == nil && version == len(migrations) {
		return nil
	}
	return d.runExclusiveTx(ctx, func(t *tx) {
		t.execSQL(`CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)`)
		t.queryRow(versionQuery).scanColumns(&version)
		if version > len(migrations) {
			t.setError(fmt.Errorf("the catalog has version %d and this streamcube supports up to version %d: upgrade streamcube", version, len(migrations)))
		}
		for ; version < len(migrations); version++ {
			migrations[version](t)
			t.execSQL(`INSERT INTO migrations VALUES ($1)`, version+1)
		}
	})
}

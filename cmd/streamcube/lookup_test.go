package main

import (
	"database/sql"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

const sellersCube = `name: t
columns: {seller: int, price: int, n: int}
filter: n >= 0
lookups:
  - {name: sellers, file: sellers.csv, join: inner, keys: {seller: id}, columns: {tier: string, city: string, share: int}}
dimensions: [seller, tier]
derived: [city]
measures: [sum(price / share), count(distinct n + 1)]
`

func TestLookupsAcrossCommands(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"t.yaml":      sellersCube,
		"sellers.csv": "id,tier,city,share\n1,gold,Lyon,2\n2,basic,Oslo,0\n",
		"a.jsonl": `{"seller": 1, "price": 10, "n": 1}
{"seller": 9, "price": 10, "n": 1}
{"seller": 2, "price": 10, "n": -1}
[{"seller": 1, "price": 100, "n": 1}, {"seller": 1}, {"seller": 2, "price": 6, "n": 1}]`,
	})
	run := func(args ...string) string {
		t.Helper()
		result := runStreamcube(t, args...)
		require.Equal(t, exitSuccess, result.status, result.stderr)
		return result.stdout + result.stderr
	}
	const cells = "select tier || ' ' || city || ' ' || sum(price / share) from t group by tier, city order by 1"

	require.Contains(t, run("load", "--skip-bad", "t.yaml", "a.jsonl"), "Filtered out 1 event.\nFiltered out 1 event for which an inner join had no row.")
	require.Contains(t, run("rejects", "t", "--json"), "event 3 of 3: column price / share: division by zero")
	require.Contains(t, run("query", cells), "gold Lyon 5\n")

	require.NoError(t, os.WriteFile("sellers.csv", []byte("id,tier,city,share\n1,a,b,1\n1,a,b,1\n"), 0o600))
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "-").stderr, "already on line 2")
	require.Contains(t, run("rejects", "--replay", "t"), "0 kept, 0 filtered, 1 rejected again")

	require.NoError(t, os.WriteFile("sellers.csv", []byte("id,tier,city,share\n1,silver,Nice,4\n2,basic,Oslo,3\n"), 0o600))
	require.Contains(t, run("rejects", "--replay", "t.yaml"), "2 kept, 1 filtered, 0 rejected again")
	require.NoError(t, os.Remove("sellers.csv"))
	run("merge", "t", "--all")
	run("export", "t")
	run("backup", "copy")
	require.Contains(t, run("query", "--data", "copy", cells), "basic Oslo 2\ngold Nice 5\nsilver Nice 25\n")
	run("verify", "--data", "copy")

	db := sql.OpenDB(catalog.NewSQLiteConnector("streamcube-data"))
	defer db.Close()
	_, err := db.Exec(`UPDATE lookup_versions SET body = $1`, []byte("damage"))
	require.NoError(t, err)
	for _, result := range []commandResult{runStreamcube(t, "verify"), runStreamcube(t, "query", cells)} {
		require.Equal(t, exitFailure, result.status)
		require.Contains(t, result.stdout+result.stderr, "lookup sellers is damaged")
	}
	run("drop", "t")
	var versionCount int
	require.NoError(t, db.QueryRow(`SELECT COUNT(*) FROM lookup_versions`).Scan(&versionCount))
	require.Zero(t, versionCount)
}

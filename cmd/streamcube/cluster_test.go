package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/test/servers"
)

func TestCommandsOnPostgreSQLAndS3(t *testing.T) {
	const sql, expected = "select sum(v) as v, count(distinct u) as u from shop", "v,u\n3,2\n"
	database, bucket := servers.RequireDatabase(t), servers.NewS3StoreURL(t, servers.RequireS3Endpoint(t).String())
	t.Setenv("STREAMCUBE_CATALOG", database)
	t.Setenv("STREAMCUBE_STORE", bucket)
	shop := newShopFixture(t, sale, otherSale+"\n{\x00")
	require.Empty(t, shop.listStoreFiles())

	t.Setenv("STREAMCUBE_STORE", "") // the URL is saved in the catalog
	shop.dataDirectory = filepath.Join(t.TempDir(), "another machine")
	shop.requireSuccess("merge", "shop", "--all")
	require.Equal(t, expected, shop.requireSuccess("query", "--format", "csv", sql))
	shop.requireSuccess("inspect", "shop", shop.runJSONCommand("segments", "shop")[0]["id"].(string))
	shop.requireSuccess("rejects", "shop", "--replay")
	require.Len(t, shop.runJSONCommand("rejects", "shop"), 1)
	require.EqualValues(t, 2, shop.runJSONCommand("status")[0]["kept"])
	require.Len(t, shop.runJSONCommand("gc", "--delete"), 3)
	shop.requireSuccess("resume", "shop")
	shop.requireSuccess("verify")
	shop.requireSuccess("export", "shop", filepath.Join(t.TempDir(), "export"))
	require.Contains(t, shop.runCommand("status", "--store", servers.NewS3StoreURL(t, servers.RequireS3Endpoint(t).String())).stderr, "this catalog keeps its files in s3://")

	backup := filepath.Join(t.TempDir(), "backup")
	shop.requireSuccess("backup", backup)
	shop.requireSuccess("drop", "shop")
	require.Empty(t, shop.runJSONCommand("status"))
	t.Setenv("STREAMCUBE_CATALOG", "")
	shop.dataDirectory = backup
	require.Equal(t, expected, shop.requireSuccess("query", "--format", "csv", sql))
	require.Len(t, shop.runJSONCommand("rejects", "shop"), 1)
	require.Contains(t, shop.runCommand("status", "--store", bucket).stderr, "keeps its files in its data directory")
}

func TestInvalidClusterFlags(t *testing.T) {
	for expected, args := range map[string][]string{
		"postgres://USER": {"status", "--catalog", "mysql://u:hunter2@127.0.0.1/db"},
		"AWS_ACCESS_KEY":  {"status", "--store", "s3://key:hunter2@cubes"},
		`"ingest"`:        {"run", "--roles", "injest"},
		"needs a cube":    {"run", "--roles", "ingest"},
		"the role ingest": {"run", "shop.yaml", "--roles", "serve", "--brokers", "127.0.0.1:1"},
	} {
		result := runStreamcube(t, args...)
		require.Equal(t, exitUsage, result.status, result.stderr)
		require.Contains(t, result.stderr, expected)
		require.NotContains(t, result.stderr, "hunter2")
	}
}

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (shop shopFixture) requireFailure(cause string, args ...string) {
	shop.Helper()
	result := shop.runCommand(args...)
	require.Equal(shop, exitFailure, result.status, result.stderr)
	require.Contains(shop, result.stdout+result.stderr, cause)
}

func (shop shopFixture) getCatalogPath() string {
	return filepath.Join(shop.dataDirectory, "catalog.db")
}

func (shop shopFixture) copyFile(from, to string) {
	require.NoError(shop, os.WriteFile(to, []byte(readText(shop.T, from)), 0o600))
}

func TestStoreIsUsedOnlyWithItsCatalog(t *testing.T) {
	shop, other := newShopFixture(t, sale), newShopFixture(t, otherSale)
	original := filepath.Join(t.TempDir(), "catalog.db")
	shop.copyFile(shop.getCatalogPath(), original)
	for cause, damage := range map[string]func(){
		"is missing or empty":        func() { require.NoError(t, os.Remove(shop.getCatalogPath())) },
		"missing or empty":           func() { require.NoError(t, os.WriteFile(shop.getCatalogPath(), nil, 0o600)) },
		"belongs to another catalog": func() { shop.copyFile(other.getCatalogPath(), shop.getCatalogPath()) },
	} {
		damage()
		shop.requireFailure(cause, "load", shop.cubeFile, "-")
		shop.requireFailure(cause, "verify")
		shop.requireFailure(cause, "gc", "--delete", "--allow-data-loss")
		shop.copyFile(original, shop.getCatalogPath())
		shop.requireSuccess("verify")
	}

	shop.loadEvents(otherSale)
	shop.copyFile(original, shop.getCatalogPath())
	require.Contains(t, shop.requireSuccess("gc", "--delete"), "--allow-data-loss")
	require.Len(t, shop.listStoreFiles(), 2)
	shop.requireSuccess("gc", "--delete", "--allow-data-loss")
	require.Len(t, shop.listStoreFiles(), 1)

	require.NoError(t, os.RemoveAll(filepath.Join(shop.dataDirectory, "store")))
	shop.requireFailure("make sure that it is mounted", "load", shop.cubeFile, "-")
}

func TestReplacedOrMissingSegmentIsAnErrorAndAProblem(t *testing.T) {
	shop := newShopFixture(t, sale, otherSale)
	first, second := shop.listStoreFiles()[0], shop.listStoreFiles()[1]
	original := filepath.Join(t.TempDir(), "segment")
	shop.copyFile(first, original)
	for cause, damage := range map[string]func(){
		"the catalog recorded": func() { shop.copyFile(second, first) },
		filepath.Base(first):   func() { require.NoError(t, os.Remove(first)) },
	} {
		damage()
		shop.requireFailure(cause, "query", "select sum(v) from shop")
		require.Contains(t, shop.requireSuccess("status"), "1 file could not be read")
		shop.requireFailure(cause, "verify")
		shop.copyFile(original, first)
		shop.requireSuccess("verify")
		require.Equal(t, true, shop.runJSONCommand("status")[0]["healthy"])
	}
}

func TestEveryRejectIsKeptOrTheLoadFails(t *testing.T) {
	const count = 50_000
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "{\"v\": \"not a number %d\", \"padding\": \"%0200d\"}\n", i, i)
	}
	shop, file := newShopFixture(t, sale), filepath.Join(t.TempDir(), "bad.jsonl")
	require.NoError(t, os.WriteFile(file, []byte(lines.String()), 0o600))
	shop.requireFailure("rejects shop --purge", "load", shop.cubeFile, file, "--skip-bad", "--reject-limit", "100KiB")
	require.Len(t, shop.listStoreFiles(), 1)

	shop.requireSuccess("load", shop.cubeFile, file, "--skip-bad", "--memory", "128MiB")
	require.Len(t, shop.runJSONCommand("rejects", "shop", "--limit", "0"), count)
	require.Equal(t, "Deleted 50,000 rejects of cube shop.\n", shop.requireSuccess("rejects", "shop", "--purge"))
	require.Len(t, shop.listStoreFiles(), 1)
	require.EqualValues(t, count, shop.runJSONCommand("status")[0]["rejected"])
}

func TestFilesArePrivateAndDropErasesValues(t *testing.T) {
	const secret = "someone@example.com"
	shop := newShopFixture(t, `{"d": "`+secret+`", "u": "`+secret+`"}`+"\n"+`{"v": "`+secret+`"}`)
	shop.requireSuccess("merge", "shop", "--all")
	visitFiles := func(check func(path string, info fs.FileInfo)) {
		require.NoError(t, filepath.Walk(shop.dataDirectory, func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				check(path, info)
			}
			return err
		}))
	}
	visitFiles(func(path string, info fs.FileInfo) { require.Zero(t, info.Mode()&0o007, path) })
	shop.requireSuccess("drop", "shop")
	visitFiles(func(path string, _ fs.FileInfo) {
		require.False(t, bytes.Contains([]byte(readText(t, path)), []byte(secret)), path)
	})
}

func TestLoadReportsRoundingChangesAndTitles(t *testing.T) {
	t.Chdir(t.TempDir())
	const cubeFile = "{name: t, columns: {d: string, price: 'decimal(9,2)'}, dimensions: [d], measures: [sum(price)]}"
	for name, text := range map[string]string{
		"t.yaml": cubeFile, "newer.yaml": strings.Replace(cubeFile, "sum(price)", "sum(price), max(price)", 1),
		"a.csv": "Sales\n\nd,price\na,0.004\nb,0.500\n", "b.csv": "d,price\nc,1.005\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "a.csv").stderr, "Skipped 1 row above the header of a.csv.\nRounded 1 value of price to decimal(9,2).\n")
	require.Contains(t, runStreamcube(t, "load", "newer.yaml", "b.csv").stderr, "Changed cube t, measures: [count(*), sum(price)] -> [count(*), sum(price), max(price)]\n")
	require.Contains(t, runStreamcube(t, "status").stdout, "the scale of column price has rounded 2 values")
}

func TestReloadingFileWithOnlyRejectsReplacesThem(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCube := func(filter, path string) {
		text := fmt.Sprintf("{name: t, columns: {d: string, v: {type: int, path: %s}}, filter: d = '%s', dimensions: [d], measures: [sum(v)]}", path, filter)
		require.NoError(t, os.WriteFile("t.yaml", []byte(text), 0o600))
	}
	require.NoError(t, os.WriteFile("a.jsonl", []byte(`{"d": "a", "x": 1, "y": 1}`+"\n"+`{"d": "a", "x": "ten", "y": 10}`), 0o600))
	writeCube("wrong", "x")
	runStreamcube(t, "load", "t.yaml", "a.jsonl", "--skip-bad")
	writeCube("a", "x")
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "a.jsonl", "--skip-bad").stdout, "Loaded 1 event")
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "a.jsonl", "--skip-bad").stderr, "Skipped a.jsonl")
	writeCube("a", "y")
	require.Contains(t, runStreamcube(t, "rejects", "t.yaml", "--replay").stdout, "1 kept")
	require.Equal(t, "count,sum\n2,11\n", runStreamcube(t, "query", "--format", "csv", "select count(*), sum(v) from t").stdout)
	require.Equal(t, exitSuccess, runStreamcube(t, "verify").status)
}

func TestUnknownPathInALookupFailsTheLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("l.jsonl", []byte(`{"d": "a", "tier": "gold"}`), 0o600))
	require.NoError(t, os.WriteFile("t.yaml", []byte(`{name: t, columns: {d: string}, dimensions: [tier],
		lookups: [{name: l, file: l.jsonl, keys: {d: d}, columns: {tier: {type: string, path: teir}}}]}`), 0o600))
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "-").stderr, `the unread key "tier"`)
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

// readParquetAsJSON returns the rows of a Parquet file as JSON.
func readParquetAsJSON(t *testing.T, path string) string {
	records, err := parquet.ReadFile[any](path)
	require.NoError(t, err)
	rows, err := json.Marshal(records)
	require.NoError(t, err)
	return string(rows)
}

func TestExport(t *testing.T) {
	shop, dir := newShopFixture(t), t.TempDir()
	const cube = `{name: shop, columns: {group: string, order: int, v: int}, dimensions: [group], measures: ['count(distinct "order")']}`
	require.NoError(t, os.WriteFile(shop.cubeFile, []byte(cube), 0o600))
	shop.loadEvents(`{"group": "a", "order": 1}` + "\n" + `{"order": 2}`)
	require.NoError(t, os.WriteFile(shop.cubeFile, []byte(strings.Replace(cube, "[group]", "[group, v]", 1)), 0o600))
	shop.loadEvents(`{"group": "a", "order": 1, "v": 5}`)

	require.Contains(t, shop.runCommand("export", "shop", dir).stderr, "version 1")
	require.JSONEq(t, `[{"count(*)": 3, "count(distinct order)": 2}]`, readParquetAsJSON(t, filepath.Join(dir, "cuboid-0.parquet")))
	require.JSONEq(t, `[{"group": "a", "count(*)": 2, "count(distinct order)": 1}, {"group": null, "count(*)": 1, "count(distinct order)": 1}]`,
		readParquetAsJSON(t, filepath.Join(dir, "cuboid-1.parquet")))
	require.Contains(t, shop.runCommand("export", "shop", dir).stderr, "is not empty")
}

func TestExportOfEveryKindOfMeasure(t *testing.T) {
	shop, dir := newShopFixture(t), t.TempDir()
	require.NoError(t, os.WriteFile(shop.cubeFile, []byte(`{name: shop, columns: {d: int, k: string, k2: int}, dimensions: [d], measures: [
		approx_percentile(k2), 'approx_top(k, k2, 5)', 'approx_count_distinct(k, 12)', stddev(k2), any_value(k), array_agg(k2), max(k2 + 1)]}`), 0o600))
	shop.loadEvents(`{"k": "a", "k2": 0}`)
	require.Empty(t, shop.runCommand("export", "shop", dir).stderr)
	rows := readParquetAsJSON(t, filepath.Join(dir, "cuboid-0.parquet"))
	for _, expected := range []string{`"approx_percentile(k2, 0.5)":0`, `"approx_count_distinct(k, 12)":1`, `\"key\":\"a\"`, `"array_agg(k2)":"[0]"`} {
		require.Contains(t, rows, expected)
	}
}

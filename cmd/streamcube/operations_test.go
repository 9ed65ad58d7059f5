package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

// shopFixture runs commands on a data directory that has the cube shop.
type shopFixture struct {
	*testing.T
	dataDirectory, cubeFile string
}

func newShopFixture(t *testing.T, loads ...string) shopFixture {
	shop := shopFixture{t, filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "shop.yaml")}
	const cube = "{name: shop, columns: {d: string, u: string, v: int}, dimensions: [d], measures: [sum(v), count(distinct u)]}"
	require.NoError(t, os.WriteFile(shop.cubeFile, []byte(cube), 0o600))
	for _, lines := range loads {
		shop.loadEvents(lines)
	}
	return shop
}

func (shop shopFixture) loadEvents(lines string) {
	file := filepath.Join(shop.TempDir(), "events.jsonl")
	require.NoError(shop, os.WriteFile(file, []byte(lines), 0o600))
	shop.requireSuccess("load", shop.cubeFile, file, "--skip-bad")
}

func (shop shopFixture) runCommand(args ...string) commandResult {
	return runStreamcube(shop.T, append(args, "--data", shop.dataDirectory)...)
}

func (shop shopFixture) requireSuccess(args ...string) string {
	shop.Helper()
	result := shop.runCommand(args...)
	require.Equal(shop, exitSuccess, result.status, result.stderr)
	return result.stdout
}

func (shop shopFixture) runJSONCommand(args ...string) (rows []map[string]any) {
	shop.Helper()
	require.NoError(shop, json.Unmarshal([]byte(shop.requireSuccess(append(args, "--json")...)), &rows))
	require.NotNil(shop, rows)
	return rows
}

func (shop shopFixture) listStoreFiles() []string {
	names, err := filepath.Glob(filepath.Join(shop.dataDirectory, "store", "shop", "*"))
	require.NoError(shop, err)
	return names
}

const sale, otherSale = `{"d": "a", "u": "x", "v": 1}`, `{"d": "b", "u": "y", "v": 2}`

func TestMergeCommand(t *testing.T) {
	shop := newShopFixture(t, sale, otherSale, " "+sale+"\n"+sale)
	segments := shop.runJSONCommand("segments", "shop")
	require.Len(t, segments, 3)
	require.Contains(t, shop.requireSuccess("merge", "SHOP", segments[0]["id"].(string), segments[2]["id"].(string)), "had 3 segments, and now has 2")
	shop.requireSuccess("merge", "shop", "--all")
	merged := shop.runJSONCommand("segments", "shop")[0]
	require.Equal(t, []any{4.0, 2.0, 3.0}, []any{merged["events"], merged["cuboids"], merged["cells"]})

	for line, expected := range map[string]commandResult{
		"merge shop":         {status: exitUsage, stderr: "--all"},
		"merge shop 1 --all": {status: exitUsage, stderr: "either"},
		"merge shop x":       {status: exitUsage, stderr: "is not an integer"},
		"merge shop 999":     {status: exitFailure, stderr: "segment 999 not found"},
		"merge shoe --all":   {status: exitFailure, stderr: "the cubes are shop"},
	} {
		result := shop.runCommand(strings.Fields(line)...)
		require.Equal(t, expected.status, result.status, line)
		require.Contains(t, result.stderr, expected.stderr)
	}
}

func TestStatusAndRejects(t *testing.T) {
	shop := newShopFixture(t, "{\"d\": \"a\", \"v\": 1}\n{\"v\": \"\x1b[2J\"}\n{\"v\": \xff}\n")
	status := shop.runJSONCommand("status")[0]
	require.Equal(t, []any{"shop", 3.0, 1.0, 2.0}, []any{status["cube"], status["read"], status["kept"], status["rejected"]})
	require.Contains(t, shop.requireSuccess("status"), "no event has had a value for column u")
	require.Contains(t, shop.requireSuccess("resume", "shop"), "was not stopped")

	rejects := shop.runJSONCommand("rejects", "shop")
	require.Equal(t, []any{2.0, "{\"v\": \"\x1b[2J\"}"}, []any{rejects[0]["offset"], rejects[0]["record"]})
	require.Equal(t, "eyJ2Ijog/30=", rejects[1]["record_base64"])
	require.NotContains(t, shop.requireSuccess("rejects", "shop"), "\x1b")
	require.Len(t, shop.runJSONCommand("rejects", "shop", "--limit", "1"), 1)
}

func TestVerifyNamesEachDamagedFile(t *testing.T) {
	shop := newShopFixture(t, sale, otherSale)
	retired := shop.listStoreFiles()
	shop.requireSuccess("merge", "shop", "--all")
	for _, name := range retired {
		require.NoError(t, os.Remove(name))
	}
	require.Contains(t, shop.requireSuccess("verify"), "2 files")

	for _, name := range shop.listStoreFiles() {
		original, err := os.ReadFile(name)
		require.NoError(t, err)
		flipped := append([]byte{}, original...)
		flipped[len(flipped)/3] ^= 1
		for _, damaged := range [][]byte{flipped, original[:len(original)-1], nil} {
			require.NoError(t, os.WriteFile(name, damaged, 0o600))
			result := shop.runCommand("verify")
			require.Equal(t, exitFailure, result.status)
			require.Contains(t, result.stdout, filepath.Base(name))
		}
		require.NoError(t, os.WriteFile(name, original, 0o600))
	}
}

func TestBackupOfALiveCube(t *testing.T) {
	shop := newShopFixture(t, sale, "oops")
	t.Run("group", func(t *testing.T) {
		t.Run("writing", func(t *testing.T) {
			t.Parallel()
			writer := shopFixture{t, shop.dataDirectory, shop.cubeFile}
			for i := range 15 {
				writer.loadEvents(fmt.Sprintf(`{"u": "u%d"}`, i))
				writer.requireSuccess("merge", "shop", "--all")
			}
		})
		t.Run("backing up", func(t *testing.T) {
			t.Parallel()
			for range 5 {
				backup := shopFixture{t, t.TempDir(), shop.cubeFile}
				shopFixture{T: t, dataDirectory: shop.dataDirectory}.requireSuccess("backup", backup.dataDirectory)
				require.Len(t, backup.runJSONCommand("rejects", "shop"), 1)
				require.Empty(t, backup.runJSONCommand("gc"))
				backup.loadEvents(otherSale)
				backup.requireSuccess("merge", "shop", "--all")
				require.Equal(t, backup.runJSONCommand("status")[0]["kept"], backup.runJSONCommand("segments", "shop")[0]["events"])
			}
		})
	})
	require.Contains(t, shop.runCommand("backup", shop.dataDirectory).stderr, "is not empty")
}

func TestDropAndGC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := newShopFixture(t, sale, otherSale)
		shop.requireSuccess("merge", "shop", "--all")
		require.Contains(t, shop.requireSuccess("gc", "--delete"), "kept for now")
		time.Sleep(catalog.GracePeriod + time.Second)
		require.Contains(t, shop.requireSuccess("gc"), "can be deleted")
		require.Len(t, shop.listStoreFiles(), 4)
		shop.requireSuccess("gc", "--delete")
		require.Len(t, shop.listStoreFiles(), 2)
		shop.requireSuccess("drop", "shop")
		require.Empty(t, shop.runJSONCommand("status"))
		require.Empty(t, shop.listStoreFiles())
	})
}

func TestOperationsCreateNoDataDirectory(t *testing.T) {
	shop := newShopFixture(t)
	for _, line := range []string{"status", "segments shop", "verify", "gc", "drop shop"} {
		require.Contains(t, shop.runCommand(strings.Fields(line)...).stderr, "is not a data directory")
	}
	require.NoDirExists(t, shop.dataDirectory)
}

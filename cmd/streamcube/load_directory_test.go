package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

func writeFiles(t *testing.T, contentByPath map[string]string) {
	for path, content := range contentByPath {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// encodeRowInEveryFormat returns, by file name, the row n=1, code=A7.
func encodeRowInEveryFormat(t *testing.T) map[string]string {
	t.Chdir(t.TempDir())
	const csvText = "n,code\n1,A7\n"
	writeFiles(t, map[string]string{"row.yaml": "{name: r, columns: {n: int, code: string}, dimensions: [n, code]}", "row.csv": csvText})
	requireSuccess(t, "load", "row.yaml", "row.csv")
	exportRow := func(format string) string {
		return requireSuccess(t, "query", "--format", format, "select distinct n, code from r").stdout
	}
	var avroFile strings.Builder
	writer, err := ocf.NewWriter(&avroFile, avro.MustParse(`{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"code","type":"string"}]}`))
	require.NoError(t, err)
	require.NoError(t, writer.Encode(map[string]any{"n": 1, "code": "A7"}))
	require.NoError(t, writer.Close())
	return map[string]string{
		"a.jsonl": `{"n":1,"code":"A7"}`, "a.csv": csvText, "no-extension": csvText, "no-header.csv": "1,A7\n",
		"a.parquet": exportRow("parquet"), "a.arrows": exportRow("arrow"), "a.avro": avroFile.String(),
	}
}

func TestPartitionDirectoriesSupplyColumns(t *testing.T) {
	const cubeFile = "{name: t, columns: {country: string, n: int, day: date, code: string}, dimensions: [country, day], measures: [sum(n)]}"
	for name, content := range encodeRowInEveryFormat(t) {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			writeFiles(t, map[string]string{
				"t.yaml":                                                       cubeFile,
				"in/country=SE/day=2026-03-01/" + name:                         content,
				"in/country=SE/day=2026-03-02/" + name:                         content,
				"in/COUNTRY=a%2Fb+%C3%A9%/day=/" + name:                        content,
				"in/country=__HIVE_DEFAULT_PARTITION__/day=2026-03-01/" + name: content,
			})
			const query = "select country, day, sum(n) from t group by 1, 2 order by 1, 2"
			expectedRows := []string{"SE,2026-03-01,1", "SE,2026-03-02,1", "a/b+é%,,1", ",2026-03-01,1"}
			require.Contains(t, requireSuccess(t, "plan", "t.yaml", "in").stdout, "country 3, day 3")
			for range 2 {
				requireSuccess(t, "load", "t.yaml", "in")
				requireRows(t, query, expectedRows...)
			}
			if name == "no-header.csv" {
				return // its first row must be valid, and init has no names for its fields
			}
			proposal := requireSuccess(t, "init", "in/country=SE").stdout
			require.Regexp(t, `country: +string`, proposal)
			require.Regexp(t, `day: +timestamp`, proposal)

			t.Setenv("STREAMCUBE_DATA", "rejecting")
			writeFiles(t, map[string]string{"bad.yaml": strings.Replace(cubeFile, "code: string", "code: int", 1)})
			requireSuccess(t, "load", "bad.yaml", "in", "--skip-bad")
			require.NoError(t, os.RemoveAll("in"))
			requireSuccess(t, "rejects", "t.yaml", "--replay")
			requireRows(t, query, expectedRows...)
		})
	}
}

func TestRecordValueOverridesItsPartition(t *testing.T) {
	for name, content := range encodeRowInEveryFormat(t) {
		t.Chdir(t.TempDir())
		writeFiles(t, map[string]string{
			"t.yaml": "{name: t, columns: {n: int, code: string}, dimensions: [code]}", "in/code=B8/" + name: content,
			"in/code=C9/null.jsonl": `{"code":null}`,
		})
		requireSuccess(t, "load", "t.yaml", "in")
		requireRows(t, "select distinct code from t order by 1", "A7", "C9")
	}
}

func TestPartitionOfACSVFileWithoutAHeader(t *testing.T) {
	for _, columns := range []string{
		"{country: string, n: int, code: int}",
		"{country: {type: string, optional: true}, n: {type: int, field: 1}, code: {type: int, field: 2}}",
	} {
		t.Chdir(t.TempDir())
		cubeFile := "{name: t, columns: " + columns + ", dimensions: [country], measures: [sum(n)]}"
		writeFiles(t, map[string]string{"t.yaml": cubeFile, "in/country=FR/a.csv": "1,5\n2,A7\n", "in/country=SE/a.csv": "4,5\n"})
		requireSuccess(t, "load", "t.yaml", "in", "--skip-bad")
		writeFiles(t, map[string]string{"t.yaml": strings.NewReplacer("code: int", "code: string", "code: {type: int", "code: {type: string").Replace(cubeFile)})
		requireSuccess(t, "rejects", "t.yaml", "--replay")
		requireRows(t, "select country, sum(n) from t group by 1 order by 1", "FR,3", "SE,4")
	}
}

func TestLoadReportsWhatItSkips(t *testing.T) {
	t.Chdir(t.TempDir())
	const line = `{"n":1}` + "\n"
	writeFiles(t, map[string]string{
		"t.yaml":     "{name: t, columns: {n: int}, dimensions: [n]}",
		"in/a.jsonl": line, "in/copy.jsonl": line, "in/_b.jsonl": `{"n":2}`, "in/_SUCCESS": "{}", "in/.a.jsonl.crc": "crc",
	})
	notes := requireSuccess(t, "load", "t.yaml", "in").stderr
	require.Regexp(t, `Skipped in/copy.jsonl: .* in/a.jsonl.*--force`, notes)
	require.Contains(t, notes, "Skipped in/_b.jsonl")
	require.Equal(t, 2, strings.Count(notes, "Skipped"))
	for range 2 {
		requireSuccess(t, "load", "t.yaml", "in/copy.jsonl", "--force")
	}
	requireRows(t, "select count(*) from t", "3")
}

func TestRacingLoadsCompareStoredChecksums(t *testing.T) {
	const long, short = "n\n1\n2\n3\n", "n\n1\n2\n"
	for _, c := range []struct {
		first, second  string
		expectedStatus int
	}{{long, short, exitFailure}, {short, long, exitFailure}, {long, long, exitFailure}, {long, "n\n1\n2\n4\n5\n", exitSuccess}} {
		t.Chdir(t.TempDir())
		writeFiles(t, map[string]string{"t.yaml": "{name: t, columns: {n: int}, dimensions: [n]}", "first.csv": c.first, "unrelated.csv": "n\n9\n"})
		requireSuccess(t, "load", "t.yaml", "unrelated.csv")
		stdin := io.MultiReader(callbackReader(func() {
			requireSuccess(t, "load", "t.yaml", "first.csv")
			require.NoError(t, os.Remove("first.csv"))
		}), strings.NewReader(c.second))
		require.Equal(t, c.expectedStatus, Run(t.Context(), []string{"load", "t.yaml", "-"}, standardStreams{stdin, io.Discard, t.Output()}), c)
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// enterTempDirectory writes files to a temporary directory, and makes it the working directory, so that the default
// data directory is inside it.
func enterTempDirectory(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestLoadIsAtomic(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"t.yaml":         "name: t\ncolumns: {d: date, v: int, typo: int}\ndimensions: [d]\nmeasures: [sum(v)]\nbatch: {max_events: 1}",
		"corrected.yaml": "name: t\ncolumns: {d: {type: date, format: '%d/%m/%Y'}, v: int}\ndimensions: [d]\nmeasures: [sum(v)]",
		"a.jsonl":        `{"v": 1}` + "\n" + `{"v": 2}`,
		"b.csv":          "d,v,typo\n2026-03-01,4,\n02/03/2026,8,\n",
	})
	querySum := func() string { return runStreamcube(t, "query", "--format", "csv", "select sum(v) as v from t").stdout }

	failed := runStreamcube(t, "load", "t.yaml", "a.jsonl", "b.csv")
	require.Equal(t, exitFailure, failed.status)
	require.Contains(t, failed.stderr, `b.csv, line 3: column d: "02/03/2026"`)
	require.NotRegexp(t, `\d`, querySum())

	loaded := runStreamcube(t, "load", "--skip-bad", "t.yaml", "a.jsonl", "b.csv")
	require.Contains(t, loaded.stdout, "Loaded 3 events")
	require.Contains(t, loaded.stderr, "1 bad record")
	require.Contains(t, loaded.stderr, "No event had a value for typo")
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "*.jsonl").stderr, "Skipped a.jsonl")
	require.Contains(t, querySum(), "7")

	require.Equal(t, exitSuccess, runStreamcube(t, "load", "corrected.yaml", "-").status)
	require.Equal(t, exitSuccess, runStreamcube(t, "rejects", "t", "--replay").status)
	require.Contains(t, querySum(), "15")
}

// callbackReader is an empty reader that calls itself on each Read.
type callbackReader func()

func (callback callbackReader) Read([]byte) (int, error) {
	callback()
	return 0, io.EOF
}

func TestRacingLoadsCountAGrownFileOnce(t *testing.T) {
	for _, lineCount := range []int{1, 1000} {
		content := strings.Repeat(`{"v": 1}`+"\n", lineCount)
		enterTempDirectory(t, map[string]string{
			"t.yaml": "name: t\ncolumns: {v: int}\ndimensions: [v]", "a.jsonl": content, "b.jsonl": `{"v": 3}`,
		})
		loadConcurrently := func(piped, file string) (status int, stderr string) {
			var notes strings.Builder
			stdin := io.MultiReader(callbackReader(func() { runStreamcube(t, "load", "t.yaml", file) }), strings.NewReader(piped))
			return Run(t.Context(), []string{"load", "t.yaml", "-"}, standardStreams{stdin, io.Discard, &notes}), notes.String()
		}
		status, stderr := loadConcurrently(content+`{"v": 2}`, "a.jsonl")
		require.Equal(t, exitFailure, status)
		require.Contains(t, stderr, "standard input starts like a.jsonl, which was loaded meanwhile")

		status, stderr = loadConcurrently(`{"v": 4}`+"\n"+content, "b.jsonl")
		require.Equal(t, exitSuccess, status, stderr)
		require.Contains(t, runStreamcube(t, "query", "--format", "json", "select count(*) from t").stdout, fmt.Sprintf("[%d]", 2*lineCount+2))
	}
}

func TestLoadFailsIfItsCubeIsDropped(t *testing.T) {
	enterTempDirectory(t, map[string]string{"t.yaml": "name: t\ncolumns: {v: int}\ndimensions: [v]", "a.jsonl": `{"v": 1}`})
	runStreamcube(t, "load", "t.yaml", "a.jsonl")
	var notes strings.Builder
	stdin := io.MultiReader(callbackReader(func() { runStreamcube(t, "drop", "t", "--yes") }), strings.NewReader(`{"v": 2}`))
	require.Equal(t, exitFailure, Run(t.Context(), []string{"load", "t.yaml", "-"}, standardStreams{stdin, io.Discard, &notes}))
	require.Contains(t, notes.String(), "cube t was redefined or dropped")
}

func TestReloadReplacesTheRejectsOfAFileWithNoEvents(t *testing.T) {
	for _, arguments := range [][]string{{"a.jsonl", "--force"}, {"a.jsonl", "copy.jsonl"}} {
		enterTempDirectory(t, map[string]string{
			"t.yaml":         "name: t\ncolumns: {ts: timestamp}\ndimensions: [ts]",
			"corrected.yaml": "name: t\ncolumns: {ts: {type: timestamp, format: '%d/%m/%Y'}}\ndimensions: [ts]",
			"a.jsonl":        `{"ts": "07/01/2027"}`, "copy.jsonl": `{"ts": "07/01/2027"}`,
		})
		require.Equal(t, exitSuccess, runStreamcube(t, "load", "t.yaml", "a.jsonl", "--skip-bad").status)
		reloaded := runStreamcube(t, append([]string{"load", "corrected.yaml"}, arguments...)...)
		require.Equal(t, exitSuccess, reloaded.status, reloaded.stderr)
		runStreamcube(t, "rejects", "t", "--replay")
		require.Contains(t, runStreamcube(t, "query", "--format", "json", "select count(*) from t").stdout, "[1]", arguments)
	}
}

func TestSwappedArgumentsAreDetected(t *testing.T) {
	enterTempDirectory(t, map[string]string{"a.jsonl": "{\"v\": 1}\n{\"v\": 2}\n"})
	require.Contains(t, runStreamcube(t, "load", "a.jsonl", "t.yaml").stderr, "is this the data")
}

func TestBinaryFileErrorReportsRowNumber(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"t.yaml": "name: t\ncolumns: {v: string}\ndimensions: [v]", "u.yaml": "name: u\ncolumns: {v: int}\ndimensions: [v]", "a.csv": "v\n1\nx\n",
	})
	runStreamcube(t, "load", "t.yaml", "a.csv")
	parquet := runStreamcube(t, "query", "--format", "parquet", "select distinct v from t order by 1").stdout
	require.NoError(t, os.WriteFile("a.parquet", []byte(parquet), 0o600))
	require.Contains(t, runStreamcube(t, "load", "u.yaml", "a.parquet").stderr, "a.parquet, row 2: column v")
}

func TestLoadNeedsAnEventTime(t *testing.T) {
	enterTempDirectory(t, map[string]string{"t.yaml": "name: t\ncolumns: {v: int}\ndimensions: [day_start]"})
	require.Contains(t, runStreamcube(t, "load", "t.yaml", "-").stderr, "time: {column: NAME}")
	require.NoDirExists(t, "streamcube-data")
}

func TestPlan(t *testing.T) {
	enterTempDirectory(t, map[string]string{"t.yaml": "name: t\ncolumns: {a: int, b: int}\ndimensions: [a, b]\ngroups: [{hierarchies: [[a, b]]}]"})
	require.Contains(t, runStreamcube(t, "plan", "t.yaml").stdout, " 3  (a, b)\n 2    (a)\n 0      ()\n")

	var plan struct{ Cuboids json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(runStreamcube(t, "plan", "t.yaml", "--json").stdout), &plan))
	require.JSONEq(t, `[{"id": 3, "dimensions": ["a", "b"], "parents": []}, {"id": 2, "dimensions": ["a"], "parents": [3]},
		{"id": 0, "dimensions": [], "parents": [2]}]`, string(plan.Cuboids))
}

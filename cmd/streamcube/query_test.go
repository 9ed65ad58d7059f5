package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQueryPrintsResultsAndErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("t.yaml", []byte("{name: t, columns: {d: string}, dimensions: [d]}"), 0o600))
	require.NoError(t, os.WriteFile("t.jsonl", []byte(`{"d": "a"}`), 0o600))
	require.Equal(t, exitSuccess, runStreamcube(t, "load", "t.yaml", "t.jsonl").status)

	const sql = "select d, count(*) n from t group by d"
	require.Equal(t, commandResult{stdout: "d  n\n-  -\na  1\n"}, runStreamcube(t, "query", sql))
	require.Equal(t, commandResult{stdout: "d,n\na,1\n"}, runStreamcube(t, "query", "--format", "csv", sql))
	require.Equal(t, exitUsage, runStreamcube(t, "query", "--format", "xml", sql).status)

	failed := runStreamcube(t, "query", "select max(e) from t")
	require.Equal(t, commandResult{status: exitFailure, stderr: "streamcube: there is no column \"e\": use one of d\n"}, failed)
	require.Contains(t, runStreamcube(t, "query", "--data", filepath.Join("no", "such"), sql).stderr, "not a data directory")
}

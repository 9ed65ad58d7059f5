package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

func TestRunThenReplayRejects(t *testing.T) {
	topic, dir := testbed.NewTopic(t, testbed.GetBrokers(t), 1), t.TempDir()
	topic.ProduceRecords(0, testbed.GenerateEvents(0, 10)...)
	t.Setenv("STREAMCUBE_DATA", filepath.Join(dir, "data"))
	t.Setenv("STREAMCUBE_BROKERS", strings.Join(topic.Brokers, ","))
	file, corrected := filepath.Join(dir, "t.yaml"), testbed.FormatCubeFile("t", topic.Name)

	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(corrected, "v: int", "v: {type: int, path: d}", 1)), 0o600))
	runResult := runStreamcube(t, "run", file, "--until-caught-up", "--listen", "127.0.0.1:0", "--log-json")
	require.Equal(t, exitFailure, runResult.status, runResult.stderr)
	require.Contains(t, runResult.stderr, "cube t rejected 10 records and kept none")
	require.Contains(t, runResult.stderr, `"see":"streamcube rejects t"`)
	require.Equal(t, "Replayed into t: 0 kept, 0 filtered, 10 rejected again.\n", runStreamcube(t, "rejects", "t", "--replay").stdout)

	require.NoError(t, os.WriteFile(file, []byte(corrected), 0o600))
	require.Equal(t, "Replayed into t: 10 kept, 0 filtered, 0 rejected again.\n", runStreamcube(t, "rejects", file, "--replay").stdout)
	require.Equal(t, "Replayed into t: 0 kept, 0 filtered, 0 rejected again.\n", runStreamcube(t, "rejects", file, "--replay").stdout)
	testbed.RequireEvents(t, testbed.OpenCatalog(t, filepath.Join(dir, "data")), "t", 10)
}

func TestRunUsage(t *testing.T) {
	for args, expected := range map[string]string{
		"run t.yaml":             "--brokers",
		"run --until-caught-up":  "needs a cube file",
		"run --nats nats://a:%@": "%-encoded",
	} {
		result := runStreamcube(t, strings.Fields(args)...)
		require.Equal(t, exitUsage, result.status)
		require.Contains(t, result.stderr, expected)
	}
}

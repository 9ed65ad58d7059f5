package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/server/events"
	"streamcube/test/testbed"
)

func TestResumeFrom(t *testing.T) {
	t.Setenv("STREAMCUBE_DATA", t.TempDir())
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	file := testbed.WriteTempFile(t, "t.yaml", testbed.FormatCubeFile("t", topic.Name))
	runArgs := []string{"run", file, "--until-caught-up", "--listen", "127.0.0.1:0", "--brokers", strings.Join(topic.Brokers, ","), "--nats", startNATS(t)}
	requireFailure := func(status int, expected string, args ...string) {
		t.Helper()
		result := runStreamcube(t, args...)
		require.Equal(t, status, result.status)
		require.Contains(t, result.stderr, expected)
	}

	topic.ProduceRecords(0, testbed.GenerateEvents(0, 10)...)
	requireSuccess(t, runArgs...)
	require.Contains(t, requireSuccess(t, "resume", "t").stdout, "was not stopped")
	requireFailure(exitFailure, "could count records twice", "resume", "t", "--from", "earliest")

	topic.Delete()
	topic.Create(1, nil)
	topic.ProduceRecords(0, testbed.GenerateEvents(0, 15)...)
	requireFailure(exitFailure, "streamcube resume t --from", runArgs...)
	requireFailure(exitFailure, "same-offsets for a mirror", "resume", "t")
	requireFailure(exitUsage, "--from cannot be", "resume", "t", "--from", "1234")
	require.Contains(t, requireSuccess(t, "resume", "t", "--from", "2026-03-01T10:00:00+01:00").stdout, "--from 2026-03-01T09:00:00Z")
	requireSuccess(t, "resume", "t", "--from", "same-offsets")
	requireSuccess(t, runArgs...)
	requireRows(t, "select count(*) from t", "15")
}

func startNATS(t *testing.T) (url string) {
	server, err := events.StartServer(t.TempDir(), 0)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server.GetURL()
}

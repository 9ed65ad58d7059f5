package main

import (
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/server/events"
	"streamcube/test/testbed"
)

// TestFormat1WithKafkaIsSupported uses the data directory that testdata/format-1-kafka/README.md describes.
func TestFormat1WithKafkaIsSupported(t *testing.T) {
	enterDirectoryCopy(t, filepath.Join("testdata", "format-1-kafka"), ".")
	topic := recreateRidesTopic(t)
	const totalsByTenant = "select tenant, count(*), sum(fare), count(distinct rider) from rides group by 1 order by 1"
	const allMeasures = `select count(*), sum(fare), round(avg(fare), 3), round(stddev(fare), 3), min(rider), max(at), count(distinct rider),
		approx_count_distinct(car), abs(approx_percentile(fare, 1) / %d - 1) < 0.02, approx_top(car, fare, 1), array_agg(car) from rides`

	// Open and query.
	requireSuccess(t, "verify")
	requireRows(t, fmt.Sprintf(allMeasures, 1024),
		`8,1847.00,230.875,368.613,ann,2026-03-02T12:00:00Z,4,4,true,"[{""key"":6,""sum"":1024.00,""error"":0}]","[1,1,1,2,2,2,3,6]"`)
	requireRows(t, "select depot_name, any_value(tier), sum(fare) from rides group by 1 order by 1", "Airport,small,308.00", "Harbour,large,1539.00")
	require.Subset(t, runJSONCommand(t, "status")[0], map[string]any{
		"read": 14.0, "kept": 8.0, "expired": 1.0, "rejected": 4.0, "tombstones": 1.0, "unsent_events": 2.0,
	})
	requireRejects(t, `merged.csv -1 5 column code: "A7"`, `rides 0 2 column code: "B8"`, "rides 0 3 the record is longer", "fresh.jsonl -1 3 not valid JSON")

	// Loaded files are skipped, their extensions and prefixes are refused, and retention applies.
	require.Contains(t, requireSuccess(t, "load", "cube.yaml", "merged.csv", "fresh.jsonl").stdout, "Loaded 0 events")
	csvLines := strings.SplitAfter(readText(t, "merged.csv"), "\n")
	const laterRow = "2026-03-03T08:00:00Z,zeta,gus,1,7,8192,1\n"
	for _, content := range []string{strings.Join(csvLines, "") + laterRow, csvLines[0] + csvLines[1]} {
		require.NoError(t, os.WriteFile("overlapping.csv", []byte(content), 0o600))
		result := runStreamcube(t, "load", "cube.yaml", "overlapping.csv", "--skip-bad")
		require.Equal(t, exitFailure, result.status)
		require.Contains(t, result.stderr, "merged.csv")
	}
	require.NoError(t, os.WriteFile("later.csv", []byte(csvLines[0]+laterRow+"1901-01-01T00:00:00Z,zeta,old,1,9,1000000,1\n"), 0o600))
	requireSuccess(t, "load", "cube.yaml", "later.csv")
	requireRows(t, totalsByTenant, "acme,3,304.00,3", "zeta,6,9735.00,4")

	// The CSV and Kafka rejects replay once, with the key and headers. The truncated records never do.
	require.NoError(t, os.WriteFile("cube.yaml", []byte(strings.Replace(readText(t, "cube.yaml"), "code: int", "code: string", 1)), 0o600))
	for range 2 {
		requireSuccess(t, "rejects", "cube.yaml", "--replay")
		requireRows(t, totalsByTenant, "acme,4,368.00,4", "zeta,7,9743.00,5")
		requireRejects(t, "rides 0 3 the record is longer", "fresh.jsonl -1 3 not valid JSON")
	}

	// The daemon resumes at the stored positions, and publishes the unsent events first.
	produceRide(t, topic, 0, 2048)
	produceRide(t, topic, 1, 4096)
	natsServer, err := events.StartServer(t.TempDir(), 0)
	require.NoError(t, err)
	defer natsServer.Stop()
	for range 2 {
		requireSuccess(t, "run", "cube.yaml", "--until-caught-up", "--listen", "127.0.0.1:0", "--brokers", strings.Join(topic.Brokers, ","), "--nats", natsServer.GetURL())
		requireRows(t, totalsByTenant, "acme,6,6512.00,4", "zeta,7,9743.00,5")
	}
	events, err := testbed.ListStreamEvents(t.Context(), natsServer.GetURL())
	require.NoError(t, err)
	require.Greater(t, len(events), 2)
	require.Equal(t, []testbed.Event{{Kind: "merged", Sequence: 3, Events: 6}, {Kind: "built", Sequence: 4, Events: 2}}, events[:2])

	// Old and new segments merge into one.
	requireSuccess(t, "merge", "rides", "--all")
	require.Len(t, runJSONCommand(t, "segments", "rides"), 1)
	requireRows(t, fmt.Sprintf(allMeasures, 8192),
		`13,16255.00,1250.385,2400.297,ann,2026-03-03T08:00:00Z,7,7,true,"[{""key"":7,""sum"":8192.00,""error"":0}]","[1,1,1,1,1,2,2,2,3,4,5,6,7]"`)
	requireSuccess(t, "verify")
}

// recreateRidesTopic creates the fixture's topic, with records up to the stored positions that would
// change the totals if they were consumed. kfake assigns random topic ids, so the catalog is given the new id.
func recreateRidesTopic(t *testing.T) *testbed.Topic {
	topic := testbed.NewNamedTopic(t, testbed.StartFakeCluster(t).ListenAddrs(), "rides", 2)
	for _, partition := range []int32{0, 0, 0, 0, 0, 1} {
		produceRide(t, topic, partition, 1_000_000)
	}
	details, err := topic.Admin.ListTopics(t.Context(), topic.Name)
	require.NoError(t, err)
	topicID := details[topic.Name].ID
	db, err := sql.Open("sqlite", filepath.Join("streamcube-data", "catalog.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `UPDATE positions SET topic_id = $1`, topicID[:])
	require.NoError(t, err)
	return topic
}

func produceRide(t *testing.T, topic *testbed.Topic, partition int32, fare int) {
	require.NoError(t, topic.NewClient().ProduceSync(t.Context(), &kgo.Record{
		Partition: partition,
		Key:       []byte("ann"),
		Headers:   []kgo.RecordHeader{{Key: "tenant", Value: []byte("acme")}},
		Value:     fmt.Appendf(nil, `{"at":"2026-03-02T10:00:00Z","depot":2,"car":1,"fare":%d,"code":1}`, fare),
	}).FirstErr())
}

func requireSuccess(t *testing.T, args ...string) commandResult {
	t.Helper()
	result := runStreamcube(t, args...)
	require.Equal(t, exitSuccess, result.status, result.stderr)
	return result
}

// requireRows compares a query's CSV output, without its header.
func requireRows(t *testing.T, query string, expected ...string) {
	t.Helper()
	require.Equal(t, expected, strings.Split(strings.TrimSpace(requireSuccess(t, "query", "--format", "csv", query).stdout), "\n")[1:])
}

// runJSONCommand ignores the exit status, which `status` sets for a cube with no daemon.
func runJSONCommand(t *testing.T, args ...string) (objects []map[string]any) {
	t.Helper()
	result := runStreamcube(t, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &objects), result.stderr)
	return objects
}

// requireRejects compares each reject's "ORIGIN PARTITION OFFSET CAUSE" with a prefix.
func requireRejects(t *testing.T, expectedPrefixes ...string) {
	t.Helper()
	rejects := runJSONCommand(t, "rejects", "rides")
	require.Len(t, rejects, len(expectedPrefixes))
	for i, r := range rejects {
		actual := fmt.Sprintf("%v %v %v %v", r["origin"], r["partition"], r["offset"], r["cause"])
		require.True(t, strings.HasPrefix(actual, expectedPrefixes[i]), "reject %d is %q, expected prefix %q", i, actual, expectedPrefixes[i])
	}
}

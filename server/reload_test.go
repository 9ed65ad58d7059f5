package server_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/server"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

// newConfigWithFiles returns a configuration that reads a file with each text.
func newConfigWithFiles(t *testing.T, brokers []string, texts ...string) server.Config {
	config := newConfig(t, brokers)
	for _, text := range texts {
		config.CubeFiles = append(config.CubeFiles, filepath.Join(t.TempDir(), "cube.yaml"))
		writeFile(t, config.CubeFiles[len(config.CubeFiles)-1], text)
	}
	return config
}

func writeFile(t *testing.T, path, text string) {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func addMeasure(cubeFile, measure string) string {
	return strings.Replace(cubeFile, "measures: [", "measures: ["+measure+", ", 1)
}

func (r runningDaemon) waitForVersion(name string, version int) {
	r.t.Helper()
	r.waitForStatus(name, "the definition", func(s catalog.Status) bool { return s.DefinitionVersion == version })
}

func TestDaemonUsesTheCurrentDefinition(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	original := testbed.FormatCubeFile("t", topic.Name)
	config := newConfigWithFiles(t, topic.Brokers, original)
	d := startDaemon(t, config)
	requireBuiltBy := func(version, eventCount int) {
		topic.ProduceRecords(0, newEvents(eventCount-10, eventCount)...)
		d.waitForEvents("t", eventCount)
		snapshot, err := d.Catalog.Manifest.GetSnapshot(t.Context(), "t")
		require.NoError(t, err)
		require.Equal(t, version, snapshot.Segments[len(snapshot.Segments)-1].Definition.Version)
	}
	requireBuiltBy(1, 10)

	edited := addMeasure(original, "sum(v)")
	writeFile(t, config.CubeFiles[0], edited)
	d.waitForVersion("t", 2)
	requireBuiltBy(2, 20)

	testbed.DefineCubeFile(t, d.Catalog, strings.Replace(edited, "50ms", "60ms", 1)) // as a load does
	requireBuiltBy(3, 30)
	d.ReloadCubeFiles()
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "another command has since committed version 3")
	writeFile(t, config.CubeFiles[0], edited+"# a comment\n")
	d.waitForVersion("t", 4)

	testbed.DefineCubeFile(t, d.Catalog, addMeasure(edited, "max(v)"))
	d.stop()
	d = startDaemon(t, config)
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "max(v)")
	requireBuiltBy(5, 40)
}

func TestInvalidCubeFileAffectsOnlyItsCube(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	config := newConfigWithFiles(t, topic.Brokers, testbed.FormatCubeFile("a", topic.Name), "name: [")
	d := startDaemon(t, config)
	topic.ProduceRecords(0, newEvents(0, 10)...)
	d.waitForEvents("a", 10)
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "not valid YAML")

	writeFile(t, config.CubeFiles[1], testbed.FormatCubeFile("b", topic.Name))
	d.waitForHealth(http.StatusOK)
	d.waitForEvents("b", 10)

	d.stop()
	writeFile(t, config.CubeFiles[1], "name: [")
	d = startDaemon(t, config)
	topic.ProduceRecords(0, newEvents(10, 20)...)
	d.waitForEvents("b", 20)
	d.waitForStatus("b", "the problem", func(s catalog.Status) bool { return !s.Healthy && strings.Contains(s.Problems[0], "stays in use") })
	d.waitForStatus("a", "a report", func(s catalog.Status) bool { return s.Healthy && s.Kept == 20 })
}

func TestWrongColumnPathStallsUntilItIsCorrected(t *testing.T) {
	t.Parallel()
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	file := "{name: t, topics: [" + topic.Name + "], columns: {market: {type: string, path: contry}}, dimensions: [market], batch: {interval: 50ms}}"
	config := newConfigWithFiles(t, topic.Brokers, file)
	d := startDaemon(t, config)
	topic.ProduceRecords(0, []byte(`{"country": "SE"}`))
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), `the unread key \"country\"`)
	require.Zero(t, testbed.GetStatus(t, d.Catalog, "t").Read)

	writeFile(t, config.CubeFiles[0], strings.Replace(file, "contry", "country", 1))
	d.waitForStatus("t", "the event", func(s catalog.Status) bool { return s.Kept == 1 })
	require.Equal(t, []model.Row{`"SE" `}, testbed.QueryRows(t, d.Catalog, "select market from t group by 1"))
}

func TestTruncatedLookupKeepsItsSnapshot(t *testing.T) {
	t.Parallel()
	topic, path := testbed.NewTopic(t, testbed.GetBrokers(t), 1), filepath.Join(t.TempDir(), "l.csv")
	writeFile(t, path, "d\nx\ny\nz\n")
	d := startDaemon(t, newConfig(t, topic.Brokers, "{name: t, topics: ["+topic.Name+"], columns: {d: string}, dimensions: [d], batch: {interval: 50ms},"+
		"lookups: [{name: l, file: '"+path+"', join: inner, keys: {d: d}}]}"))
	writeFile(t, path, "d,other\nx,1\n,2\n,3\n")
	require.Contains(t, d.waitForHealth(http.StatusServiceUnavailable), "has 1 rows with a key, less than half of the 3")
	topic.ProduceRecords(0, []byte(`{"d": "z"}`), []byte(`{"d": "other"}`))
	d.waitForStatus("t", "the events", func(s catalog.Status) bool { return s.Read == 2 })
	require.Equal(t, catalog.Counters{Read: 2, Kept: 1, Filtered: 1, Unmatched: 1}, testbed.GetStatus(t, d.Catalog, "t").Counters)
}

func TestDaemonKeepsTheLookupThatAnotherCommandCommitted(t *testing.T) {
	t.Parallel()
	for otherName, isOwnFileWatched := range map[string]bool{"l.csv": true, "renamed.csv": false} {
		t.Run(otherName, func(t *testing.T) {
			t.Parallel()
			topic, own, other := testbed.NewTopic(t, testbed.GetBrokers(t), 1), filepath.Join(t.TempDir(), "l.csv"), filepath.Join(t.TempDir(), otherName)
			writeFile(t, own, "d\nx\ny\nz\n")
			writeFile(t, other, "d\nx\ny\n")
			file := "{name: t, topics: [" + topic.Name + "], columns: {d: string}, dimensions: [d], lookups: [{name: l, file: '" + own + "', keys: {d: d}}]}"
			d := startDaemon(t, newConfigWithFiles(t, topic.Brokers, file))
			testbed.DefineCubeFile(t, d.Catalog, strings.Replace(file, own, other, 1))
			time.Sleep(3500 * time.Millisecond) // three polls, after which an unread file would have been applied
			require.EqualValues(t, 2, testbed.GetStatus(t, d.Catalog, "t").Lookups[0].RowCount)

			watched := other
			if isOwnFileWatched {
				watched = own
			}
			writeFile(t, watched, "d\nw\nx\ny\nz\n")
			d.waitForStatus("t", "the edited rows", func(s catalog.Status) bool { return s.Lookups[0].RowCount == 4 })
		})
	}
}

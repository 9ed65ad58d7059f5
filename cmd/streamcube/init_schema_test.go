package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

func TestInitSamplesATopicBySchemas(t *testing.T) {
	var fixture struct {
		Replies  map[string]json.RawMessage
		Messages map[string][]struct{ Value []byte }
	}
	text, err := os.ReadFile("../../ingest/schema/testdata/written.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &fixture))
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reply, ok := fixture.Replies[r.URL.Path]; ok {
			_, _ = w.Write(reply)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer registry.Close()

	for format, formatSpecificColumn := range map[string]string{"avro": "at timestamp", "protobuf": "fee decimal"} {
		enterTempDirectory(t, nil)
		topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
		for _, m := range fixture.Messages[format] {
			topic.ProduceRecords(0, m.Value)
		}
		require.Contains(t, runStreamcube(t, "init", "--topic", topic.Name, "--brokers", topic.Brokers[0]).stderr, "give --schema-registry")
		c, _ := initCube(t, "--topic", topic.Name, "--brokers", topic.Brokers[0], "--schema-registry", registry.URL)
		require.Equal(t, format, c.Format)
		for _, column := range []string{formatSpecificColumn, "n int", "price decimal", "kind string", "weight float", "paid bool", "age int"} {
			require.Contains(t, formatColumnTypes(c), column)
		}
		runResult := runStreamcube(t, "run", "cube.yaml", "--brokers", topic.Brokers[0], "--schema-registry", registry.URL, "--until-caught-up", "--listen", "127.0.0.1:0")
		require.Equal(t, exitSuccess, runResult.status, runResult.stderr)
		require.Equal(t, strconv.Itoa(len(fixture.Messages[format])), queryCSVRows(t, "select count(*) from "+c.Name), runResult.stderr)
	}
}

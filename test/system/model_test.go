package system

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/kafka"
	"streamcube/internal/memory"
	"streamcube/merge"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

var cubeCount = flag.Uint64("cubes", 12, "the number of random cubes in each model test")

// streamRun is the state of a random cube that ingests from a topic.
type streamRun struct {
	*testing.T
	random                       *rand.Rand
	model                        *model.Cube
	topic                        *testbed.Topic
	dir                          string
	events                       []model.Event
	rejectedCount, filteredCount int64
}

const partitionCount = 3

func TestQueryResultsEqualTheModel(t *testing.T) {
	brokers := testbed.GetBrokers(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range *cubeCount {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			r := &streamRun{T: t, random: random, model: model.NewCube(random), topic: testbed.NewTopic(t, brokers, partitionCount), dir: t.TempDir()}
			if r.model.EnableExtremes(); seed%3 > 0 {
				r.model.DrawFlatTable(t.TempDir())
			}
			for range 4 {
				require.NoError(t, r.model.WriteLookups())
				runtime.GOMAXPROCS(1 + random.IntN(4))
				r.simulateProcess(r.produceEvents())
			}
		})
	}
}

func (r *streamRun) produceEvents() int {
	events := r.model.DrawEvents(1 + r.random.IntN(1<<r.random.IntN(12)))
	var records [partitionCount][][]byte
	for _, event := range events {
		p := r.random.IntN(partitionCount)
		if records[p] = append(records[p], event.EncodeJSON()); r.random.IntN(100) == 0 {
			records[p], r.rejectedCount = append(records[p], bytes.TrimSuffix(event.EncodeJSON(), []byte("}"))), r.rejectedCount+1
		}
	}
	for p := range records {
		r.topic.ProduceRecords(int32(p), records[p]...)
	}
	kept, filtered, rejected := r.model.FlattenEvents(events)
	r.events, r.filteredCount, r.rejectedCount = append(r.events, kept...), r.filteredCount+filtered, r.rejectedCount+rejected
	return len(events)
}

// simulateProcess opens the catalog with new build settings, ingests the pending events, and runs random merges.
func (r *streamRun) simulateProcess(pendingCount int) {
	c, err := catalog.Open(r.Context(), r.dir)
	require.NoError(r, err)
	defer c.Close()
	r.model.RandomizeSettings()
	file := r.model.FormatYAML(fmt.Sprintf("batch: {max_events: %d}", 1+pendingCount/(1+r.random.IntN(8))))
	definition := testbed.DefineCubeFile(r, c, string(bytes.Replace(file, []byte("[t]"), []byte("["+r.topic.Name+"]"), 1)))

	stopped, stop := context.WithTimeout(r.Context(), time.Second)
	defer stop()
	newConsumer := func(committed func(catalog.Edit)) *kafka.Consumer {
		pipeline := &ingest.Pipeline{Catalog: c, Definition: definition, Memory: memory.NewPool(64 << 20), OnCommit: committed}
		return &kafka.Consumer{Cluster: kafka.Cluster{Brokers: r.topic.Brokers}, Pipeline: pipeline, Log: slog.New(slog.DiscardHandler)}
	}
	_ = newConsumer(func(catalog.Edit) { stop() }).CatchUp(stopped) // interrupted after the first batch
	require.NoError(r, newConsumer(nil).CatchUp(r.Context()))
	testbed.RequireMatchesModel(r, c, r.model, r.events, 3)

	for range r.random.IntN(3) {
		merger := merge.Merger{Catalog: c, Memory: memory.NewPool(1 << (16 + r.random.IntN(14)))}
		require.NoError(r, merger.MergeAndWait(r.Context(), "t", r.drawMergeRequest(c)))
		testbed.RequireMatchesModel(r, c, r.model, r.events, 3)
	}
	kept := int64(len(r.events))
	counters := testbed.GetStatus(r, c, "t").Counters
	counters.Unmatched = 0 // the model counts it only as part of Filtered
	require.Equal(r, catalog.Counters{Read: kept + r.filteredCount + r.rejectedCount, Kept: kept, Filtered: r.filteredCount, Rejected: r.rejectedCount}, counters)
	requireVerified(r.T, c)
}

func (r *streamRun) drawMergeRequest(c *catalog.Catalog) catalog.MergeRequest {
	snapshot, err := c.Manifest.GetSnapshot(r.Context(), "t")
	require.NoError(r, err)
	ids := slices.DeleteFunc(catalog.ListSegmentIDs(snapshot.Segments), func(catalog.ID) bool { return r.random.IntN(2) == 0 })
	if len(ids) == 0 {
		return catalog.MergeRequest{All: true}
	}
	return catalog.MergeRequest{Segments: ids}
}

func requireVerified(t *testing.T, c *catalog.Catalog) {
	t.Helper()
	report, err := admin.VerifyCatalog(t.Context(), c)
	require.NoError(t, err)
	require.Empty(t, report.Problems)
}

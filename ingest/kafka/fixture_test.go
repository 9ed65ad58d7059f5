package kafka_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/kafka"
	"streamcube/internal/memory"
	"streamcube/test/testbed"
)

// fixture is a topic of two partitions, and a cube that reads it.
type fixture struct {
	*testbed.Topic
	t          *testing.T
	catalog    *catalog.Catalog
	definition catalog.Definition
}

func newFixture(t *testing.T, brokers []string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Topic: testbed.NewTopic(t, brokers, 2), t: t, catalog: testbed.NewCatalog(t)}
	f.definition = testbed.DefineCubeFile(t, f.catalog, testbed.FormatCubeFile("t", f.Name))
	return f
}

func (f *fixture) newConsumer() *kafka.Consumer {
	return &kafka.Consumer{
		Cluster:  kafka.Cluster{Brokers: f.Brokers},
		Pipeline: &ingest.Pipeline{Catalog: f.catalog, Definition: f.definition, Memory: memory.NewPool(64 << 20)},
		Log:      slog.New(slog.NewTextHandler(f.t.Output(), nil)),
	}
}

// startConsumer runs a consumer until stop, or the end of the test.
func (f *fixture) startConsumer() (consumer *kafka.Consumer, stop func()) {
	consumer = f.newConsumer()
	return consumer, testbed.RunInBackground(f.t, consumer.FollowTopics)
}

// requireCatchUp runs CatchUp, and requires that the cube has each event in [0, n) exactly once.
func (f *fixture) requireCatchUp(n int) {
	f.t.Helper()
	require.NoError(f.t, f.newConsumer().CatchUp(f.t.Context()))
	testbed.RequireEvents(f.t, f.catalog, "t", n)
}

// waitForEvents waits until a running consumer has committed each event in [0, n) exactly once.
func (f *fixture) waitForEvents(n int) {
	f.t.Helper()
	testbed.WaitUntil(f.t, "the events", func() bool { return f.getStatus().Kept >= int64(n) })
	testbed.RequireEvents(f.t, f.catalog, "t", n)
}

// requireStoppedThenResume requires that two consecutive runs stop with cause, and then resumes the cube.
func (f *fixture) requireStoppedThenResume(cause string) {
	f.t.Helper()
	for range 2 {
		f.requireStopped(cause)
	}
	f.resumeCube()
}

func (f *fixture) resumeCube() { f.resumeFrom(catalog.FromFirstUnread) }

func (f *fixture) getStatus() catalog.Status { return testbed.GetStatus(f.t, f.catalog, "t") }

func (f *fixture) getPositions() catalog.Positions {
	positions, err := f.catalog.Checkpoints.GetPositions(f.t.Context(), "t")
	require.NoError(f.t, err)
	return positions
}

func (f *fixture) getFirstPartition() catalog.Partition { return catalog.Partition{Topic: f.Name} }

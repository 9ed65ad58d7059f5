package kafka_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/test/servers"
	"streamcube/test/testbed"
)

// startWorker starts a consumer. partitions is the bitmask of the partitions in its last batch.
func (f *fixture) startWorker() (partitions *atomic.Int64, stop func()) {
	consumer, partitions := f.newConsumer(), new(atomic.Int64)
	consumer.Pipeline.OnCommit = func(b catalog.Edit) {
		var bits int64
		for p := range b.To {
			bits |= 1 << p.Index
		}
		partitions.Store(bits)
	}
	return partitions, testbed.RunInBackground(f.t, consumer.FollowTopics)
}

func TestPartitionsAreRebalancedAcrossWorkers(t *testing.T) {
	servers.RequireDatabase(t)
	f, sent := newFixture(t, testbed.GetBrokers(t)), 0
	sendUntil := func(description string, condition func() bool) {
		testbed.WaitUntil(t, description, func() bool {
			f.ProduceRecords(0, testbed.GenerateEvents(sent, sent+5)...)
			f.ProduceRecords(1, testbed.GenerateEvents(sent+5, sent+10)...)
			sent += 10
			return condition()
		})
	}
	first, stopFirst := f.startWorker()
	sendUntil("one worker to have both", func() bool { return first.Load() == 0b11 })
	second, _ := f.startWorker()
	sendUntil("each to have one", func() bool { return first.Load() != 0b11 && first.Load()^second.Load() == 0b11 })
	stopFirst()
	sendUntil("the other to have both", func() bool { return second.Load() == 0b11 })
	f.waitForEvents(sent)

	other := &fixture{Topic: f.Topic, t: t, catalog: testbed.NewCatalog(t)}
	other.definition = testbed.DefineCubeFile(t, other.catalog, testbed.FormatCubeFile("t", f.Name))
	other.startConsumer()
	other.waitForEvents(sent)
	require.Equal(t, f.getPositions(), other.getPositions(), "a cube of the same name in another catalog is also assigned every partition")
}

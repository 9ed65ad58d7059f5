// Package testbed provides shared test fixtures: brokers, topics, catalogs, certificates and a small cube.
package testbed

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// GetBrokers returns the addresses in STREAMCUBE_TEST_BROKERS, or starts a fake cluster if it is not set.
func GetBrokers(t testing.TB) []string {
	t.Helper()
	if brokers := os.Getenv("STREAMCUBE_TEST_BROKERS"); brokers != "" {
		return strings.Split(brokers, ",")
	}
	return StartFakeCluster(t).ListenAddrs()
}

// StartFakeCluster starts two in-process brokers, and stops them when the test ends.
func StartFakeCluster(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// Topic is a topic of one test.
type Topic struct {
	Name    string
	Brokers []string
	Admin   *kadm.Client
	t       testing.TB
}

// NewTopic creates a topic with a random name, and deletes it when the test ends.
func NewTopic(t testing.TB, brokers []string, partitionCount int32) *Topic {
	t.Helper()
	return NewNamedTopic(t, brokers, "test-"+rand.Text(), partitionCount)
}

// NewNamedTopic is NewTopic with a given name.
func NewNamedTopic(t testing.TB, brokers []string, name string, partitionCount int32) *Topic {
	t.Helper()
	topic := &Topic{Name: name, Brokers: brokers, t: t}
	topic.Admin = kadm.NewClient(topic.NewClient())
	topic.Create(partitionCount, nil)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = topic.Admin.DeleteTopic(ctx, topic.Name) // the test may have stopped the broker
	})
	return topic
}

// NewClient returns a client that produces to the partition that each record names.
func (topic *Topic) NewClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(topic.Brokers...), kgo.DefaultProduceTopic(topic.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...)
	require.NoError(topic.t, err)
	topic.t.Cleanup(client.Close)
	return client
}

// Create creates the topic. It retries while the deletion of a topic with the same name is pending.
func (topic *Topic) Create(partitionCount int32, settings map[string]*string) {
	WaitUntil(topic.t, "the topic to be created", func() bool {
		_, err := topic.Admin.CreateTopic(topic.t.Context(), partitionCount, 1, settings, topic.Name)
		return err == nil
	})
	topic.WaitForPartitions(int(partitionCount))
}

// Delete deletes the topic.
func (topic *Topic) Delete() {
	_, err := topic.Admin.DeleteTopic(topic.t.Context(), topic.Name)
	require.NoError(topic.t, err)
}

// WaitForPartitions waits until partitionCount partitions have leaders.
func (topic *Topic) WaitForPartitions(partitionCount int) {
	WaitUntil(topic.t, "the partitions' leaders", func() bool {
		endOffsets, err := topic.Admin.ListEndOffsets(topic.t.Context(), topic.Name)
		return err == nil && endOffsets.Error() == nil && len(endOffsets[topic.Name]) == partitionCount
	})
}

// ProduceRecords produces values to partition, and waits for the acknowledgements.
func (topic *Topic) ProduceRecords(partition int32, values ...[]byte) {
	client := topic.NewClient()
	defer client.Close()
	topic.ProduceWithClient(client, partition, values...)
}

// ProduceWithClient is like ProduceRecords, but uses client. All records have the same key.
func (topic *Topic) ProduceWithClient(client *kgo.Client, partition int32, values ...[]byte) {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Key: []byte("key"), Value: value}
	}
	require.NoError(topic.t, client.ProduceSync(topic.t.Context(), records...).FirstErr())
}

package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"streamcube/catalog"
)

var errTopicNotFound = errors.New("does not exist: create it, or correct the name in `topics`")

// logMetadata is the leader and the offset range of a partition's log.
type logMetadata struct {
	topicID     [16]byte // zero before Kafka 2.8
	leader      int32
	leaderEpoch int32
	start       int64
	end         int64 // the last stable offset, at which the first open transaction starts
}

// partitionMetadata is a snapshot of the partitions of a cube's topics.
type partitionMetadata map[catalog.Partition]logMetadata

// fetchPartitionMetadata returns the metadata of the available partitions, and an error if any is unavailable.
func fetchPartitionMetadata(ctx context.Context, client adminClient, topics []string) (partitionMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, client.timeout)
	defer cancel()
	admin := kadm.NewClient(client.Client)
	details, err := admin.ListTopics(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("fetch topic metadata from Kafka: %w", err)
	}
	starts, startErr := admin.ListStartOffsets(ctx, topics...)
	ends, endErr := admin.ListCommittedOffsets(ctx, topics...)

	logs := partitionMetadata{}
	details.EachPartition(func(p kadm.PartitionDetail) {
		start, hasStart := starts.Lookup(p.Topic, p.Partition)
		end, hasEnd := ends.Lookup(p.Topic, p.Partition)
		if hasStart && hasEnd && start.Err == nil && end.Err == nil {
			logs[catalog.Partition{Topic: p.Topic, Index: p.Partition}] = logMetadata{details[p.Topic].ID, p.Leader, p.LeaderEpoch, start.Offset, end.Offset}
		}
	})
	return logs, logs.checkComplete(details, cmp.Or(startErr, endErr, starts.Error(), ends.Error(), error(kerr.LeaderNotAvailable)))
}

// checkComplete returns an error for the first topic that failed, or wraps cause for the first partition that s
// lacks.
func (s partitionMetadata) checkComplete(topics kadm.TopicDetails, cause error) error {
	for _, topic := range topics.Sorted() {
		switch {
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
			return fmt.Errorf("topic %s %w", topic.Topic, errTopicNotFound)
		case errors.Is(topic.Err, kerr.TopicAuthorizationFailed):
			return fmt.Errorf("topic %s: grant this user Describe and Read on it: %w", topic.Topic, topic.Err)
		case topic.Err != nil:
			return fmt.Errorf("topic %s: %w", topic.Topic, topic.Err)
		}
		for _, index := range slices.Sorted(maps.Keys(topic.Partitions)) {
			if _, ok := s[catalog.Partition{Topic: topic.Topic, Index: index}]; !ok {
				return fmt.Errorf("no Kafka broker responds for partition %d of %s: its leader is down, or advertises an address out of reach: %w", index, topic.Topic, cause)
			}
		}
	}
	return nil
}

// countLeaders counts the brokers that lead a partition.
func (s partitionMetadata) countLeaders() int {
	brokers := map[int32]bool{}
	for _, log := range s {
		brokers[log.leader] = true
	}
	return len(brokers)
}

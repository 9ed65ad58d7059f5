package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/catalog"
)

// pollRecords waits up to pollTimeout for records, and enqueues them. After an error it enqueues none, since the
// client has already rewound if the log was truncated.
func (s *source) pollRecords(ctx context.Context) error {
	pollCtx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	fetches := s.client.PollFetches(pollCtx)
	s.decompressor.resetUsage()
	if err := pollCtx.Err(); err != nil && errors.Is(fetches.Err0(), err) && len(fetches) == 1 && fetches.Empty() {
		return nil
	}
	if err := s.checkFetches(ctx, fetches); err != nil {
		return err
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		s.enqueueRecords(catalog.Partition{Topic: p.Topic, Index: p.Partition}, p.Records)
	})
	s.fetchedAt = time.Now()

	// Each leader has two fetches in memory: one pending here, and one buffered by the client.
	size := s.buffers.computeFetchSize(s.memoryBytes / int64(2*max(s.leaderCount, 1)))
	s.client.UpdateFetchMaxBytes(size, size)
	return nil
}

// enqueueRecords queues records for Next. A bounded source discards those at or beyond its end offset.
func (s *source) enqueueRecords(p catalog.Partition, records []*kgo.Record) {
	if s.isBounded {
		n, _ := slices.BinarySearchFunc(records, s.logs[p].end, func(r *kgo.Record, end int64) int {
			return cmp.Compare(r.Offset, end)
		})
		if n < len(records) {
			s.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Index}})
		}
		records = records[:n]
	}
	if len(records) > 0 {
		s.pendingRuns = append(s.pendingRuns, recordRun{p, records})
	}
}

// checkFetches returns a gapError if any partition has a gap, and otherwise the first fetch error.
func (s *source) checkFetches(ctx context.Context, fetches kgo.Fetches) error {
	gap := newGapError()
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			p := catalog.Partition{Topic: topic.Topic, Index: topic.Partitions[0].Partition}
			if isDifferentTopicID(topic.TopicID, s.positions[p].TopicID) {
				gap.addRecreatedTopics(s.positions, partitionMetadata{p: {topicID: topic.TopicID}})
			}
		}
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) { s.checkSeek(gap, p) })
	var firstErr error
	fetches.EachError(func(topic string, index int32, err error) {
		if err = s.classifyFetchError(ctx, gap, catalog.Partition{Topic: topic, Index: index}, err); err != nil && firstErr == nil {
			firstErr = fmt.Errorf("read partition %d of %s: %w", index, topic, err)
		}
	})
	return cmp.Or(gap.toError(), firstErr)
}

// checkSeek records a gap if a partition's first records do not continue its position. The client clamps an offset
// without an epoch to the log's range, and reports nothing.
func (s *source) checkSeek(gap *gapError, fetched kgo.FetchTopicPartition) {
	p := catalog.Partition{Topic: fetched.Topic, Index: fetched.Partition}
	seekOffset, isFirst := s.seekOffsets[p]
	if !isFirst || len(fetched.Records) == 0 {
		return
	}
	delete(s.seekOffsets, p)
	position, first := s.positions[p], fetched.Records[0].Offset
	if first < seekOffset || position.Offset < min(first, fetched.LogStartOffset) {
		gap.addOutOfRange(p, position, logMetadata{start: fetched.LogStartOffset, end: first})
	}
}

// classifyFetchError records err in gap if it indicates lost records, ignores errDecompressionLimit, and returns
// any other error.
func (s *source) classifyFetchError(ctx context.Context, gap *gapError, p catalog.Partition, err error) error {
	if errors.Is(err, errDecompressionLimit) {
		return nil
	}
	if _, isTooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err); isTooLarge {
		return fmt.Errorf("%w: raise --memory", err)
	}
	loss, isTruncated := errors.AsType[*kgo.ErrDataLoss](err)
	if !isTruncated && !errors.Is(err, kerr.OffsetOutOfRange) {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	logs, metadataErr := fetchPartitionMetadata(ctx, s.admin, s.topics)
	log, isFound := logs[p]
	switch {
	case !isFound:
		return errors.Join(err, metadataErr)
	case isDifferentTopicID(log.topicID, s.positions[p].TopicID):
		gap.addRecreatedTopics(s.positions, logs)
	case isTruncated && s.positions[p].Offset >= log.start:
		if canValidate, epochErr := canValidateEpochs(ctx, s.admin, partitionMetadata{p: log}); !canValidate {
			return cmp.Or(epochErr, errors.New("the leader's response to OffsetForLeaderEpoch contradicts the log's end offset"))
		}
		gap.addTruncation(p, s.positions[p], min(loss.ResetTo, s.positions[p].Offset))
	default:
		gap.addOutOfRange(p, s.positions[p], log)
	}
	return nil
}

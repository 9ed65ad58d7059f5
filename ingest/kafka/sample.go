package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// sampleIdleTimeout limits each poll of SampleLatestRecords after the first, since a log may end in offsets
// without records.
const sampleIdleTimeout = time.Second

// SampleLatestRecords calls yield with approximately the last recordCount records of topic, until yield returns
// false. It joins no group and commits nothing. isComplete reports whether the sample is the entire topic.
func (c Cluster) SampleLatestRecords(ctx context.Context, topic string, recordCount int, yield func(*kgo.Record) bool) (isComplete bool, err error) {
	seed, err := c.findResponsiveSeed(ctx)
	if err != nil {
		return false, err
	}
	client, err := c.withSeed(seed).connectAdmin(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxBytes(8<<20))
	if err != nil {
		return false, err
	}
	defer client.Close()
	logs, err := fetchPartitionMetadata(ctx, client, []string{topic})
	if err != nil {
		return false, err
	}
	starts, ends, isComplete := logs.computeTailRanges(recordCount)
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: starts})
	for timeout := c.getTimeout(); len(ends) > 0; timeout = sampleIdleTimeout {
		pollCtx, cancel := context.WithTimeout(ctx, timeout)
		fetches := client.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) {
			return false, ctx.Err()
		} else if err != nil {
			return false, fmt.Errorf("read topic %s: %w", topic, err)
		}
		for record := range fetches.RecordsAll() {
			end, isPending := ends[record.Partition]
			if isPending && record.Value != nil && !record.Attrs.IsControl() && !yield(record) {
				return false, nil
			}
			if record.Offset+1 >= end {
				delete(ends, record.Partition)
			}
		}
	}
	return isComplete, nil
}

// computeTailRanges divides recordCount evenly among the nonempty partitions, and returns the last offsets of
// each.
func (s partitionMetadata) computeTailRanges(recordCount int) (starts map[int32]kgo.Offset, ends map[int32]int64, isComplete bool) {
	starts, ends, isComplete = map[int32]kgo.Offset{}, map[int32]int64{}, true
	for p, log := range s {
		if log.end > log.start {
			ends[p.Index] = log.end
		}
	}
	for p, log := range s {
		if log.end > log.start {
			start := max(log.start, log.end-int64(max(recordCount/len(ends), 1)))
			starts[p.Index], isComplete = kgo.NewOffset().At(start), isComplete && start == log.start
		}
	}
	return starts, ends, isComplete
}

package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"streamcube/catalog"
)

const (
	// A lagging partition is probed when its position has not advanced for idleProbeInterval, if no partition
	// returned records in that time, and otherwise for busyProbeInterval: during a backlog, fetches of other
	// partitions may delay it.
	idleProbeInterval = 500 * time.Millisecond
	busyProbeInterval = 10 * time.Second
	// probeTimeout limits one round of probes, which blocks the batch.
	probeTimeout = time.Second
)

// skipEmptyOffsets advances positions past compacted or aborted offsets at the end of a log. The client skips
// those without reporting it, so the lag would never reach zero. It returns a gapError for a position that the
// client has clamped to the end of a log: see checkSeek.
func (s *source) skipEmptyOffsets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	probeInterval := busyProbeInterval
	if time.Since(s.fetchedAt) > idleProbeInterval {
		probeInterval = idleProbeInterval
	}
	gap := newGapError()
	for p, log := range s.logs {
		for shouldProbe := time.Since(s.movedAt[p]) > probeInterval; shouldProbe && s.positions[p].Offset < log.end; {
			next, err := s.probeNextOffset(ctx, p, log)
			if _, isSeeking := s.seekOffsets[p]; isSeeking && errors.Is(err, kerr.OffsetOutOfRange) {
				_ = s.classifyFetchError(ctx, gap, p, err) // After an error, the next probe repeats this.
			}
			shouldProbe = next > s.positions[p].Offset
			s.advancePosition(p, min(next, log.end), noEpoch)
		}
	}
	return gap.toError()
}

// probeNextOffset fetches at a partition's position, and returns the first offset that may have a record. If the
// fetch fails, that is the position itself.
func (s *source) probeNextOffset(ctx context.Context, p catalog.Partition, log logMetadata) (int64, error) {
	offset := s.positions[p].Offset
	response, err := newProbeRequest(p, log.topicID, offset).RequestWith(ctx, s.admin.Broker(int(log.leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return offset, err
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], s.decompressor, nil)
	switch {
	case fetched.Err != nil:
		return offset, fetched.Err
	case len(fetched.Records) > 0:
		return fetched.Records[0].Offset, nil
	}
	return next, nil
}

func newProbeRequest(p catalog.Partition, topicID [16]byte, offset int64) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Index, offset, minFetchBytes
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = p.Topic, topicID, []kmsg.FetchRequestTopicPartition{partition}
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.Topics = 1, []kmsg.FetchRequestTopic{topic} // read committed
	return request
}

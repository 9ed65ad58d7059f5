package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"streamcube/catalog"
)

// canValidateEpochs reports whether the leaders of logs can locate a truncation by leader epoch. Some
// Kafka-compatible services lack OffsetForLeaderEpoch, and others always reply 0. The latter are detected by an
// end offset for the current epoch that is before the end of the log.
func canValidateEpochs(ctx context.Context, admin adminClient, logs partitionMetadata) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, admin.timeout)
	defer cancel()
	versions, err := (&kmsg.ApiVersionsRequest{ClientSoftwareName: "streamcube", ClientSoftwareVersion: "1"}).RequestWith(ctx, admin)
	if err != nil {
		return false, err
	}
	const firstConsumerVersion = 2 // of KIP-320
	if version, _ := kversion.FromApiVersionsResponse(versions).LookupMaxKeyVersion(kmsg.OffsetForLeaderEpoch.Int16()); version < firstConsumerVersion {
		return false, nil
	}
	response, err := newEpochRequest(logs).RequestWith(ctx, admin)
	if err != nil {
		return false, err
	}
	for _, topic := range response.Topics {
		for _, reply := range topic.Partitions {
			if reply.ErrorCode != 0 {
				err = kerr.ErrorForCode(reply.ErrorCode)
			} else if log := logs[catalog.Partition{Topic: topic.Topic, Index: reply.Partition}]; 0 <= reply.EndOffset && reply.EndOffset < log.end {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// newEpochRequest requests the end offset of each log's current epoch. A leader with a newer epoch rejects it.
func newEpochRequest(logs partitionMetadata) *kmsg.OffsetForLeaderEpochRequest {
	partitions := map[string][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
	for p, log := range logs {
		partitions[p.Topic] = append(partitions[p.Topic], kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: p.Index, CurrentLeaderEpoch: log.leaderEpoch, LeaderEpoch: log.leaderEpoch,
		})
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // a consumer
	for topic, list := range partitions {
		request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: list})
	}
	return request
}

package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"streamcube/catalog"
	"streamcube/cube"
)

// initStartPositions stores the start positions of each topic that the cube has never read. It runs before the
// first fetch, so that a restart uses the same positions. It returns all stored positions.
func (c *Consumer) initStartPositions(ctx context.Context, admin adminClient) (catalog.Positions, error) {
	definition := c.Pipeline.Definition
	stored, err := c.getCommittedPositions(ctx)
	if err != nil || definition.Start == (cube.Start{}) {
		return stored, err
	}
	unread := slices.Clone(definition.Topics)
	for p := range stored {
		unread = slices.DeleteFunc(unread, func(topic string) bool { return topic == p.Topic })
	}
	for _, topic := range unread {
		positions, err := resolveStartPositions(ctx, admin, topic, definition.Start)
		if err != nil {
			return nil, err
		}
		if err := c.Pipeline.Catalog.Checkpoints.InitTopicOffsets(ctx, definition.Name, topic, positions); err != nil {
			return nil, err
		}
	}
	return c.getCommittedPositions(ctx)
}

// resolveStartPositions returns the position of start in each partition of topic. It returns none if the topic
// does not exist yet, so that it is read from its beginning.
func resolveStartPositions(ctx context.Context, admin adminClient, topic string, start cube.Start) (catalog.Positions, error) {
	logs, err := fetchPartitionMetadata(ctx, admin, []string{topic})
	if errors.Is(err, errTopicNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var timestampOffsets kadm.ListedOffsets
	if !start.Time.IsZero() {
		requestCtx, cancel := context.WithTimeout(ctx, admin.timeout)
		defer cancel()
		timestampOffsets, err = kadm.NewClient(admin.Client).ListOffsetsAfterMilli(requestCtx, start.Time.UnixMilli(), topic)
		if err = errors.Join(err, timestampOffsets.Error()); err != nil {
			return nil, err
		}
	}
	positions := catalog.Positions{}
	for p, log := range logs {
		offset := log.end
		if start == (cube.Start{}) {
			offset = log.start
		} else if first, ok := timestampOffsets.Lookup(p.Topic, p.Index); ok && first.Offset >= 0 {
			offset = min(offset, first.Offset)
		}
		positions[p] = catalog.Position{TopicID: log.topicID, Offset: offset, Epoch: noEpoch}
	}
	return positions, nil
}

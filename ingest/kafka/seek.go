package kafka

import (
	"context"
	"fmt"
	"maps"

	"streamcube/catalog"
	"streamcube/cube"
)

// completeSeek turns the cube's pending seek, if any, into stored positions. It returns the seek's sequence number.
func (c *Consumer) completeSeek(ctx context.Context, admin adminClient) (sequence int64, err error) {
	definition := c.Pipeline.Definition
	seek, err := c.Pipeline.Catalog.Checkpoints.GetSeek(ctx, definition.Name)
	if err != nil || seek.From == "" {
		return seek.Sequence, err
	}
	stored, err := c.getCommittedPositions(ctx)
	if err != nil {
		return 0, err
	}
	// For FromSameOffsets, the ends of the logs bound the stored offsets.
	start := cube.Start{Latest: seek.From == catalog.FromLatest || seek.From == catalog.FromSameOffsets, Time: seek.From.GetTime()}
	to := catalog.Positions{}
	for _, topic := range definition.Topics {
		starts, err := resolveStartPositions(ctx, admin, topic, start)
		if err != nil {
			return 0, err
		}
		moved, err := resolveSeek(seek, topic, stored, starts)
		if err != nil {
			return 0, c.Pipeline.Catalog.Checkpoints.CancelSeek(ctx, definition.Name, seek, err.Error())
		}
		maps.Copy(to, moved)
	}
	return seek.Sequence, c.Pipeline.Catalog.Checkpoints.CompleteSeek(ctx, definition.Name, seek, to)
}

// resolveSeek returns the new positions of topic; starts has the offset of seek.From in each partition. It returns
// none for a topic that is missing, or is not the one for which the cube stopped: the stored positions then stop
// the cube again, unless they are valid.
func resolveSeek(seek catalog.Seek, topic string, stored, starts catalog.Positions) (catalog.Positions, error) {
	first, exists := starts[catalog.Partition{Topic: topic}]
	isReset, isReplaced, hasGap := len(seek.Gaps) == 0, false, false
	for p, gap := range seek.Gaps {
		if p.Topic != topic {
			continue
		}
		if isDifferentTopicID(gap.TopicID, first.TopicID) && seek.From != catalog.FromSameOffsets {
			return nil, nil
		}
		hasGap, isReplaced = true, isReplaced || isDifferentTopicID(stored[p].TopicID, first.TopicID)
	}
	if !exists || !isReset && !hasGap {
		return nil, nil
	}
	partitions := maps.Clone(stored)
	maps.Copy(partitions, starts)
	moved := catalog.Positions{}
	for p := range partitions {
		gap, isGap := seek.Gaps[p]
		if p.Topic != topic || !isGap && !isReset && !isReplaced {
			continue
		}
		position, oldOffset := starts[p], stored[p].Offset // position is zero for a partition that the topic lacks
		switch {
		case seek.From == catalog.FromSameOffsets && position.Offset < oldOffset:
			return nil, fmt.Errorf("partition %d of %s ends at offset %d, before the stored offset %d, so same-offsets does not apply yet",
				p.Index, topic, position.Offset, oldOffset)
		case seek.From == catalog.FromSameOffsets && stored[p] == (catalog.Position{}):
			continue // never read, so it starts at the start of its log
		case seek.From == catalog.FromSameOffsets:
			position.Offset = oldOffset
		case seek.From == catalog.FromFirstUnread && 0 < gap.Offset && gap.Offset <= oldOffset:
			position.Offset = gap.Offset // a truncation: a deletion after it has not been accepted
		default:
			position.Offset = max(position.Offset, gap.Offset) // earlier records were counted
		}
		moved[p] = position
	}
	return moved, nil
}

// checkSeekSequence fails with ErrStale if the cube was resumed after the seek with that sequence number.
func (c *Consumer) checkSeekSequence(ctx context.Context, sequence int64) error {
	seek, err := c.Pipeline.Catalog.Checkpoints.GetSeek(ctx, c.Pipeline.Definition.Name)
	if err == nil && seek.Sequence != sequence {
		return fmt.Errorf("%w: `resume` moved the offsets", catalog.ErrStale)
	}
	return nil //nolint:nilerr // refreshProgress reports a failure of the catalog.
}

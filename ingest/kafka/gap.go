package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"streamcube/catalog"
)

const noEpoch = catalog.NoEpoch

// gapError reports partitions whose logs do not continue from their stored positions.
type gapError struct {
	causes          map[string]bool
	resumePositions catalog.Positions // the argument of Checkpoints.StopCube
}

func newGapError() *gapError {
	return &gapError{causes: map[string]bool{}, resumePositions: catalog.Positions{}}
}

func (g *gapError) Error() string {
	const maxCauses = 5
	causes := slices.Sorted(maps.Keys(g.causes))
	if omittedCount := len(causes) - maxCauses; omittedCount > 0 {
		causes = append(causes[:maxCauses], fmt.Sprintf("and so for %d more partitions", omittedCount))
	}
	return strings.Join(causes, "; ")
}

// toError returns g if any partition has a gap, and otherwise nil.
func (g *gapError) toError() error {
	if len(g.resumePositions) == 0 {
		return nil
	}
	return g
}

// addRecreatedTopics records a gap for each position whose topic ID differs from that in logs, including
// partitions that the new topic lacks.
func (g *gapError) addRecreatedTopics(positions catalog.Positions, logs partitionMetadata) {
	ids := map[string][16]byte{}
	for p, log := range logs {
		ids[p.Topic] = log.topicID
	}
	for p, position := range positions {
		if isDifferentTopicID(position.TopicID, ids[p.Topic]) {
			g.causes[fmt.Sprintf("topic %s was deleted and created again, or is a copy on another cluster", p.Topic)] = true
			g.resumePositions[p] = catalog.Position{TopicID: ids[p.Topic], Epoch: noEpoch}
		}
	}
}

// isDifferentTopicID reports whether a and b are both known (nonzero) and differ.
func isDifferentTopicID(a, b [16]byte) bool { return a != b && a != [16]byte{} && b != [16]byte{} }

// addOutOfRange records a gap for a position outside the offset range of log.
func (g *gapError) addOutOfRange(p catalog.Partition, position catalog.Position, log logMetadata) {
	if _, isRecorded := g.resumePositions[p]; isRecorded {
		return
	}
	if position.Offset >= log.start {
		g.addTruncation(p, position, min(position.Offset, log.end))
		return
	}
	g.causes[fmt.Sprintf("Kafka deleted offsets %d to %d of partition %d of %s before they were read",
		position.Offset, log.start-1, p.Index, p.Topic)] = true
	g.resumePositions[p] = catalog.Position{TopicID: position.TopicID, Offset: log.start, Epoch: noEpoch}
}

// addTruncation records a gap for a log that was truncated to offset after it was read up to position.
func (g *gapError) addTruncation(p catalog.Partition, position catalog.Position, offset int64) {
	g.causes[fmt.Sprintf("Kafka truncated partition %d of %s to offset %d, after it was read up to %d",
		p.Index, p.Topic, offset, position.Offset)] = true
	g.resumePositions[p] = catalog.Position{TopicID: position.TopicID, Offset: offset, Epoch: noEpoch}
}

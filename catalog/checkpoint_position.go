package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxPositionsPerStatement keeps a statement within the databases' limits on parameters.
const maxPositionsPerStatement = 200

// Partition is a partition of a Kafka topic.
type Partition struct {
	Topic string `json:"topic"`
	Index int32  `json:"partition"`
}

// Position is how far a partition has been read. The zero Position is one not yet read.
type Position struct {
	TopicID [16]byte `json:"-"`
	Offset  int64    `json:"offset"` // the next to read
	Epoch   int32    `json:"epoch"`  // the leader epoch of the record before it
}

// Positions maps partitions to their positions.
type Positions map[Partition]Position

func (p Positions) listPartitions() []Partition {
	return slices.SortedFunc(maps.Keys(p), func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
}

// GetPositions returns the next position to read in each of a cube's partitions, or ErrStopped.
func (c *Checkpoints) GetPositions(ctx context.Context, cube string) (positions Positions, err error) {
	err = c.runReadTx(ctx, func(t *tx) {
		t.requireNotStopped(cube)
		positions = t.getPositions(cube, false)
	})
	return positions, err
}

// InitTopicOffsets stores the start positions of a topic's partitions, unless an earlier call or a commit has
// stored any for that topic. An omitted partition, including one that is added later, is read from its start.
func (c *Checkpoints) InitTopicOffsets(ctx context.Context, cube, topic string, startPositions Positions) error {
	return c.runCubeTx(ctx, cube, func(t *tx) {
		var rowCount int
		if t.queryRow(`SELECT COUNT(*) FROM positions WHERE cube = $1 AND topic = $2`, cube, topic).scanColumns(&rowCount); rowCount == 0 {
			t.setPositions(cube, false, Positions{{Topic: topic}: {}})
			t.setPositions(cube, false, startPositions)
		}
	})
}

// requirePositions fences a stale or concurrent writer: the stored position of every partition in to must
// equal its position in from.
func (t *tx) requirePositions(cube string, from, to Positions) {
	t.requireNotStopped(cube)
	t.checkPrecondition(t.getSeek(cube).From == "", "`resume` moved the offsets")
	stored := t.getPositions(cube, false)
	for p := range to {
		t.checkPrecondition(stored[p] == from[p], "another writer moved partition %d of %s from offset %d to %d",
			p.Index, p.Topic, from[p].Offset, stored[p].Offset)
	}
}

func (t *tx) getPositions(cube string, isResuming bool) Positions {
	positions := Positions{}
	t.forEachRow(func(r resultRow) {
		var p Partition
		var position Position
		var topicID []byte
		r.scanColumns(&p.Topic, &p.Index, &topicID, &position.Offset, &position.Epoch)
		copy(position.TopicID[:], topicID)
		if isResuming || position != (Position{}) {
			positions[p] = position
		}
	}, `SELECT topic, part, topic_id, next_offset, leader_epoch FROM positions WHERE cube = $1 AND resuming = $2`, cube, isResuming)
	return positions
}

// setPositions inserts multiple rows per statement, since each statement is a round trip under the cube's lock.
func (t *tx) setPositions(cube string, isResuming bool, positions Positions) {
	for partitions := range slices.Chunk(positions.listPartitions(), maxPositionsPerStatement) {
		rows, args := make([]string, len(partitions)), []any{cube, isResuming}
		for i, p := range partitions {
			position, n := positions[p], len(args)
			rows[i] = fmt.Sprintf("($1, $%d, $%d, $2, $%d, $%d, $%d)", n+1, n+2, n+3, n+4, n+5)
			args = append(args, p.Topic, p.Index, position.TopicID[:], position.Offset, position.Epoch)
		}
		t.execSQL(`INSERT INTO positions VALUES `+strings.Join(rows, ", ")+` ON CONFLICT (cube, resuming, topic, part)
			DO UPDATE SET topic_id = excluded.topic_id, next_offset = excluded.next_offset, leader_epoch = excluded.leader_epoch`, args...)
	}
}

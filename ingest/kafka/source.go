package kafka

import (
	"context"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/schema"
)

const (
	// maxChunkRecords is small enough to distribute one fetch across the cores.
	maxChunkRecords = 4096
	// pollTimeout limits how long a poll of an idle topic delays a metadata update.
	pollTimeout = 250 * time.Millisecond
	// fetchMaxWait is how long a broker blocks an empty fetch, which delays the first fetch of a new partition.
	fetchMaxWait = 500 * time.Millisecond
)

// source reads a cube's topics from the catalog's positions. It is an ingest.Source.
type source struct {
	client       *kgo.Client
	admin        adminClient // for requests that must not queue behind a fetch
	topics       []string
	assignment   partitionAssignment
	schemaFinder *schema.Finder // nil if the format has none
	buffers      fetchBuffers
	decompressor *limitedDecompressor
	memoryBytes  int64 // for fetched records
	// isBounded makes Next return io.EOF at the end offsets of the initial metadata.
	isBounded bool
	// seekSequence is that of the cube's last seek before the positions were read.
	seekSequence int64

	metadataUpdates chan partitionMetadata // buffers the latest update until Next applies it
	logs            partitionMetadata      // the partitions being read
	leaderCount     int

	positions, markedPositions catalog.Positions // after the last record that Next returned; as of the last WriteCheckpoint
	movedAt                    map[catalog.Partition]time.Time
	seekOffsets                map[catalog.Partition]int64 // of the partitions that have returned no record yet
	pendingRuns                []recordRun                 // not yet returned
	fetchedAt                  time.Time
}

// recordRun is a sequence of consecutive records of one partition.
type recordRun struct {
	partition catalog.Partition
	records   []*kgo.Record
}

// open starts reading at the stored positions. A partition without one is read from its start.
func (s *source) open(ctx context.Context, cluster Cluster, stored catalog.Positions, initialLogs partitionMetadata) (err error) {
	s.positions, s.markedPositions, s.movedAt = maps.Clone(stored), stored, map[catalog.Partition]time.Time{}
	s.metadataUpdates, s.logs, s.seekOffsets = make(chan partitionMetadata, 1), partitionMetadata{}, map[catalog.Partition]int64{}
	if s.decompressor, err = newLimitedDecompressor(cluster, s.memoryBytes, &s.buffers); err != nil {
		return err
	}
	s.client, err = cluster.Connect(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // or a position would never pass a transaction's marker
		kgo.FetchMaxWait(fetchMaxWait),
		kgo.FetchMaxBytes(minFetchBytes),
		kgo.WithDecompressor(s.decompressor),
		kgo.WithPools(&s.buffers),
		kgo.WithHooks(&s.buffers))
	if err != nil {
		return err
	}
	if err := s.assignPartitions(ctx, initialLogs); err != nil {
		s.client.Close()
		return err
	}
	return nil
}

// assignPartitions starts reading the assigned partitions of logs that it does not read yet. It fails if one has a
// gap.
func (s *source) assignPartitions(ctx context.Context, logs partitionMetadata) error {
	logs = s.assignment.filterLogs(logs)
	gap := newGapError()
	gap.addRecreatedTopics(s.positions, logs)
	newlyAssigned := catalog.Positions{}
	usesEpochs := sync.OnceValue(func() bool {
		canValidate, err := canValidateEpochs(ctx, s.admin, logs)
		return canValidate || err != nil // classifyFetchError checks again before it stops the cube
	})
	for p, log := range logs {
		if _, isAssigned := s.logs[p]; isAssigned {
			continue
		}
		position, isStored := s.positions[p]
		if !isStored {
			position = catalog.Position{Offset: log.start, Epoch: noEpoch}
		}
		if position.Epoch != noEpoch && !usesEpochs() {
			position.Epoch = noEpoch
		}
		// With an epoch, the client detects a truncation and its exact offset.
		if position.Offset < log.start || position.Offset > log.end && position.Epoch == noEpoch {
			gap.addOutOfRange(p, position, log)
		}
		position.TopicID = log.topicID
		newlyAssigned[p] = position
	}
	if err := gap.toError(); err != nil {
		return err
	}
	maps.Copy(s.logs, logs)
	s.leaderCount = s.logs.countLeaders()
	s.startFetching(newlyAssigned)
	return nil
}

func (s *source) startFetching(positions catalog.Positions) {
	offsets := map[string]map[int32]kgo.Offset{}
	for p, position := range positions {
		s.positions[p], s.movedAt[p], s.seekOffsets[p] = position, time.Now(), position.Offset
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]kgo.Offset{}
		}
		offsets[p.Topic][p.Index] = kgo.NewOffset().At(position.Offset).WithEpoch(position.Epoch)
	}
	s.client.AddConsumePartitions(offsets)
}

// publishMetadata passes logs to Next, and replaces any update that is still pending. Only one goroutine may call
// it.
func (s *source) publishMetadata(logs partitionMetadata) {
	select {
	case <-s.metadataUpdates:
	default:
	}
	s.metadataUpdates <- logs
}

func (s *source) Next(ctx context.Context, limit int) (ingest.Chunk, error) {
	for len(s.pendingRuns) == 0 {
		if s.isBounded && s.isCaughtUp() {
			return ingest.Chunk{}, io.EOF
		}
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case logs := <-s.metadataUpdates:
			err = s.applyMetadata(ctx, logs)
		default:
			err = s.pollRecords(ctx)
		}
		if err != nil {
			return ingest.Chunk{}, err
		}
	}
	return s.takeChunk(ctx, min(limit, maxChunkRecords))
}

// isCaughtUp is false for a position beyond the end of its log, since the client has yet to report the truncation
// offset.
func (s *source) isCaughtUp() bool {
	for p, log := range s.logs {
		if s.positions[p].Offset != log.end {
			return false
		}
	}
	return true
}

func (s *source) applyMetadata(ctx context.Context, logs partitionMetadata) error {
	if s.isBounded {
		s.refreshEndOffsets(logs)
	} else if err := s.assignPartitions(ctx, logs); err != nil {
		return err
	}
	return s.skipEmptyOffsets(ctx)
}

// refreshEndOffsets handles a newly elected leader that temporarily reported an end offset below the consumer's
// position.
func (s *source) refreshEndOffsets(currentLogs partitionMetadata) {
	for p, log := range s.logs {
		if position := s.positions[p].Offset; log.end < position && position <= currentLogs[p].end {
			log.end = position
			s.logs[p] = log
		}
	}
}

func (s *source) advancePosition(p catalog.Partition, offset int64, epoch int32) {
	if position := s.positions[p]; offset > position.Offset {
		s.positions[p] = catalog.Position{TopicID: position.TopicID, Offset: offset, Epoch: epoch}
		s.movedAt[p] = time.Now()
	}
}

func (s *source) WriteCheckpoint(batch *catalog.Edit) {
	batch.From, batch.To = catalog.Positions{}, catalog.Positions{}
	for p, position := range s.positions {
		if position != s.markedPositions[p] {
			batch.From[p], batch.To[p] = s.markedPositions[p], position
			s.markedPositions[p] = position
		}
	}
}

package kafka

import (
	"fmt"
	"sync"
	"time"

	"streamcube/catalog"
)

// stallMargin is how long, beyond the batch interval, a lagging partition may go without a commit. It allows for a
// large build or a leader election.
const stallMargin = 30 * time.Second

// progressTracker holds the backlog of each partition, and the current ingestion error.
type progressTracker struct {
	mu       sync.Mutex
	problem  error
	backlogs map[catalog.Partition]backlog
}

// backlog is the uncommitted offset range of a partition.
type backlog struct {
	from, to int64
	movedAt  time.Time // when from last moved
}

// updateBacklogs recomputes the backlogs from logs, which must have every partition. It reports whether there is
// no backlog, or one has advanced.
func (p *progressTracker) updateBacklogs(logs partitionMetadata, committed catalog.Positions) (isProgressing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	backlogs := map[catalog.Partition]backlog{}
	for partition, log := range logs {
		current := backlog{from: max(committed[partition].Offset, log.start), to: log.end, movedAt: time.Now()}
		if previous, ok := p.backlogs[partition]; ok && previous.from == current.from {
			current.movedAt = previous.movedAt
		} else if ok {
			isProgressing = true
		}
		if current.from < current.to {
			backlogs[partition] = current
		}
	}
	p.backlogs = backlogs
	return isProgressing || len(backlogs) == 0
}

func (p *progressTracker) swapProblem(problem error) (previous error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	previous, p.problem = p.problem, problem
	return previous
}

func (p *progressTracker) getState() (lag int64, problem error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.backlogs {
		lag += b.to - b.from
	}
	return lag, p.problem
}

// checkStall returns an error if a backlog has not advanced for batchInterval plus stallMargin.
func (p *progressTracker) checkStall(batchInterval time.Duration) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for partition, b := range p.backlogs {
		if stallDuration := time.Since(b.movedAt); stallDuration > batchInterval+stallMargin {
			return fmt.Errorf("partition %d of %s has been stalled at offset %d for %s, with a lag of %d",
				partition.Index, partition.Topic, b.from, stallDuration.Round(time.Second), b.to-b.from)
		}
	}
	return nil
}

package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/catalog"
)

const (
	// sessionTimeout is how long a crashed or suspended worker retains its partitions.
	sessionTimeout = 10 * time.Second
	// heartbeatInterval also limits how long a worker takes to detect a rebalance.
	heartbeatInterval = 500 * time.Millisecond
	// discoveryInterval is the longest delay before a new partition is assigned.
	discoveryInterval = 5 * time.Second
	leaveTimeout      = 5 * time.Second
)

var errRebalanced = errors.New("the consumer group has rebalanced")

// partitionAssignment is the set of partitions that a worker reads. Nil means all partitions.
type partitionAssignment map[catalog.Partition]bool

func (s partitionAssignment) filterLogs(logs partitionMetadata) partitionMetadata {
	logs = maps.Clone(logs)
	maps.DeleteFunc(logs, func(p catalog.Partition, _ logMetadata) bool { return s != nil && !s[p] })
	return logs
}

// groupMember is a member of the consumer group that assigns a cube's partitions to workers. It fetches no
// records. The group only avoids duplicate work: if two workers read the same records, the catalog rejects the
// second commit.
type groupMember struct {
	consumer *Consumer
	group    string

	mu         sync.Mutex
	assignment partitionAssignment
	interrupt  func() // cancels the running consumeTopics, and waits for its last commit
}

// joinGroup returns the function that FollowTopics retries. It consumes all partitions or, with a shared catalog,
// those assigned to this process. The group name includes the catalog's identity, so that workers of another
// catalog are not assigned these partitions.
func (c *Consumer) joinGroup() (consume func(context.Context) error, leaveGroup func()) {
	identity, isShared := c.Pipeline.Catalog.GetSharedIdentity()
	if !isShared {
		return func(ctx context.Context) error { return c.consumeTopics(ctx, false, nil) }, func() {}
	}
	m := &groupMember{consumer: c, group: c.getGroupName() + "-" + identity, assignment: partitionAssignment{}, interrupt: func() {}}
	clientCtx, disconnect := context.WithCancel(context.Background())
	client, err := m.connect(clientCtx)
	if err != nil {
		return func(context.Context) error { return err }, disconnect
	}
	return m.consumeAssignments, func() {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_ = client.LeaveGroupContext(ctx) // If this fails, the session expires.
		disconnect()
		client.Close()
	}
}

func (m *groupMember) connect(ctx context.Context) (*kgo.Client, error) {
	cluster, _ := m.consumer.Cluster.selectSeed(ctx) // If none responds now, the client retries them all.
	return cluster.Connect(
		kgo.WithContext(ctx),
		kgo.ConsumerGroup(m.group),
		kgo.ConsumeTopics(m.consumer.Pipeline.Definition.Topics...),
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(discardFetchOffsets),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.MetadataMinAge(time.Second),
		kgo.MetadataMaxAge(discoveryInterval),
		kgo.OnPartitionsAssigned(m.newRebalanceCallback(true)),
		kgo.OnPartitionsRevoked(m.newRebalanceCallback(false)),
		kgo.OnPartitionsLost(m.newRebalanceCallback(false)),
		kgo.WithHooks(m))
}

func discardFetchOffsets(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	return map[string]map[int32]kgo.Offset{}, nil
}

// OnGroupManageError implements kgo.HookGroupManageError. The client rejoins the group afterwards.
func (m *groupMember) OnGroupManageError(err error) {
	if !errors.Is(err, context.Canceled) {
		m.consumer.reportProblem(fmt.Errorf("consumer group %s: %w", m.group, err))
	}
}

// newRebalanceCallback returns a callback that adds partitions to the assignment if isAssigned, and otherwise
// removes them. The rebalance waits for it, so the next owner starts from this worker's last commit.
func (m *groupMember) newRebalanceCallback(isAssigned bool) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
		m.mu.Lock()
		defer m.mu.Unlock()
		next := maps.Clone(m.assignment)
		for topic, indexes := range topics {
			for _, index := range indexes {
				next[catalog.Partition{Topic: topic, Index: index}] = isAssigned
			}
		}
		maps.DeleteFunc(next, func(_ catalog.Partition, isMember bool) bool { return !isMember })
		if !maps.Equal(next, m.assignment) {
			m.interrupt()
			m.assignment = next
			m.consumer.Log.Info("partition assignment changed", "group", m.group, "partitions", len(next))
		}
	}
}

// consumeAssignments runs consumeTopics, and restarts it after each rebalance.
func (m *groupMember) consumeAssignments(ctx context.Context) error {
	for {
		assignmentCtx, cancel := context.WithCancelCause(ctx)
		done := make(chan struct{})
		m.mu.Lock()
		assignment := m.assignment
		m.interrupt = func() { cancel(errRebalanced); <-done }
		m.mu.Unlock()

		err := m.consumer.consumeTopics(assignmentCtx, false, assignment)
		cancel(nil)
		close(done)
		isRebalanced := errors.Is(context.Cause(assignmentCtx), errRebalanced) && (errors.Is(err, errRebalanced) || errors.Is(err, context.Canceled))
		if !isRebalanced {
			return err
		}
	}
}

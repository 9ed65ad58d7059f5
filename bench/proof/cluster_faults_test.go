package proof

import (
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

func TestCluster(t *testing.T) {
	c := newCluster(t)
	for range 3 {
		c.startWorker("ingest")
	}
	c.runWithFault("two merges at once into an empty dictionary", c.mergeConcurrently)
	c.runWithFault("workers added and removed", func() {
		for range 3 {
			c.startWorker("ingest,merge")
			c.queryNode.waitForEventCount(c.producer.GetSentCount())
			c.removeOldestWorker().requireCleanShutdown()
		}
	})
	c.runWithFault("workers killed", func() {
		for range *workerKillCount {
			c.removeOldestWorker().requireKill()
			c.startWorker("ingest,merge")
			time.Sleep(time.Second)
		}
	})
	c.runWithFault("a worker frozen in mid-commit", c.freezeInCommit)
	c.runWithFault("PostgreSQL crashed", func() {
		c.postgres.Stop()
		time.Sleep(*outageDuration)
		c.postgres.Start(t)
		testbed.WaitUntil(t, "the query node", c.queryNode.isHealthy)
	})
	c.runWithFault("S3 killed", func() {
		c.s3.Stop()
		time.Sleep(*outageDuration)
		c.s3.Start(t)
	})

	testbed.WaitUntil(t, "an empty outbox", func() bool { return c.queryNode.getStatus().UnsentEventCount == 0 })
	for _, worker := range c.workers {
		testbed.WaitUntil(t, "a worker to be healthy", worker.isHealthy)
		require.ErrorContains(t, worker.sendRequest(http.MethodPost, "/v1/query", "select 1", nil), "the role serve")
	}
	for _, worker := range c.workers {
		worker.requireCleanShutdown()
		require.NotContains(t, worker.readOutput(), "local-only")
	}
	c.requireExactlyOnce()
}

// mergeConcurrently runs two processes that merge disjoint segments with many customers in common.
func (c *cluster) mergeConcurrently() {
	var segments []struct{ ID string }
	require.NoError(c.t, json.Unmarshal(c.runCommand("segments", "shop", "--json"), &segments))
	halves := [2][]string{{"merge", "shop"}, {"merge", "shop"}}
	for i, s := range segments {
		halves[i%2] = append(halves[i%2], s.ID)
	}
	for _, merge := range []*process{startProcess(c.t, c.newCommand(halves[0]...)), startProcess(c.t, c.newCommand(halves[1]...))} {
		require.NoError(c.t, merge.command.Wait(), merge.readOutput())
	}
	require.Positive(c.t, c.queryNode.getStatus().DictionaryValueCount)
}

// freezeInCommit suspends a worker inside a batch's transaction, by locking a table that it is about to write. It
// resumes the worker once the others have taken over its partitions.
func (c *cluster) freezeInCommit() {
	ctx := c.t.Context()
	conn, err := pgx.Connect(ctx, c.database)
	require.NoError(c.t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `BEGIN; LOCK TABLE streamcube.positions IN EXCLUSIVE MODE`)
	require.NoError(c.t, err)
	var name string
	testbed.WaitUntil(c.t, "a commit", func() bool {
		_, err := conn.Exec(ctx, `SELECT pg_stat_clear_snapshot()`)
		require.NoError(c.t, err)
		return conn.QueryRow(ctx, `SELECT application_name FROM pg_stat_activity WHERE wait_event = 'relation'`).Scan(&name) == nil
	})
	frozen := c.workers[name]
	require.NoError(c.t, frozen.command.Process.Signal(syscall.SIGSTOP))
	_, err = conn.Exec(ctx, `ROLLBACK`)
	require.NoError(c.t, err)

	sent := c.producer.GetSentCount()
	testbed.WaitUntil(c.t, "the other workers to read the suspended worker's partitions", func() bool {
		status := c.queryNode.getStatus()
		return status.Kept > sent+10*clusterRate && status.Kept > c.producer.GetSentCount()-clusterRate
	})
	rebalanceCount := strings.Count(frozen.readOutput(), "partition assignment changed")
	require.NoError(c.t, frozen.command.Process.Signal(syscall.SIGCONT))
	testbed.WaitUntil(c.t, "the resumed worker to lose its partitions and be assigned new ones", func() bool {
		return strings.Count(frozen.readOutput(), "partition assignment changed") >= rebalanceCount+2
	})
}

package proof

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/test/servers"
	"streamcube/test/testbed"
)

var workerKillCount = flag.Int("worker-kills", 3, "the number of workers that TestCluster kills")

const (
	clusterInterval = 200 * time.Millisecond
	clusterRate     = 5000
	s3PortCount     = 8
)

// cluster is a fixture with dedicated PostgreSQL and S3 servers, workers, and a query node.
type cluster struct {
	*fixture
	postgres, s3       *server
	database           string
	workers            map[string]daemon // by PostgreSQL application_name
	startedWorkerCount int
	queryNode          daemon
}

// server runs a script of compose/, and can be restarted with the same port and data.
type server struct {
	*process
	script, readyMessage, dir string
	port                      int
	crashSignal               os.Signal
}

func (s *server) Start(t *testing.T) {
	s.process = startProcess(t, exec.Command("../../compose/"+s.script, strconv.Itoa(s.port), s.dir))
	t.Cleanup(s.Stop)
	testbed.WaitUntil(t, s.script, func() bool { return strings.Contains(s.readOutput(), s.readyMessage) })
}

func (s *server) Stop() { _, _ = s.command.Process.Signal(s.crashSignal), s.command.Wait() }

func startServer(t *testing.T, s server) *server {
	var err error
	s.dir, err = os.MkdirTemp("", "streamcube-"+s.script) // PostgreSQL's user cannot access t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(s.dir)) })
	s.Start(t)
	return &s
}

// findFreePorts returns the first of count consecutive free ports, below the ephemeral range.
func findFreePorts(count int) int {
	first := 20_000 + rand.IntN(10_000)
	for port := first; port < first+count; port++ {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil || listener.Close() != nil {
			return findFreePorts(count)
		}
	}
	return first
}

func newCluster(t *testing.T) *cluster {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("SeaweedFS (weed) is not installed")
	}
	c := &cluster{fixture: newFixture(t, testbed.GetBrokers(t), clusterInterval, exactDistinct), workers: map[string]daemon{}}
	c.postgres = startServer(t, server{script: "postgres", readyMessage: "ready to accept connections", port: findFreePorts(1), crashSignal: syscall.SIGQUIT})
	c.s3 = startServer(t, server{script: "s3", readyMessage: "S3 is ready", port: findFreePorts(s3PortCount), crashSignal: os.Kill})
	c.database = fmt.Sprintf("postgres://streamcube:local-only@127.0.0.1:%d/postgres", c.postgres.port)
	t.Setenv("STREAMCUBE_CATALOG", c.database)
	t.Setenv("STREAMCUBE_STORE", servers.NewS3StoreURL(t, fmt.Sprintf("http://127.0.0.1:%d", c.s3.port)))
	c.mergesMayFail = true
	c.queryNode = c.waitUntilListening(startProcess(t, c.newCommand("run", "--roles", "serve", "--listen", "127.0.0.1:0")))
	return c
}

// startWorker starts a worker with a separate data directory, as on a separate machine.
func (c *cluster) startWorker(roles string) {
	c.startedWorkerCount++
	name := fmt.Sprint("worker", c.startedWorkerCount)
	c.workers[name] = c.startDaemonAndWait("--roles", roles, "--data", c.getPath(name), "--catalog", c.database+"?application_name="+name)
}

// removeOldestWorker removes the oldest worker from c.workers. The caller must stop it.
func (c *cluster) removeOldestWorker() daemon {
	for i := 1; ; i++ {
		name := fmt.Sprint("worker", i)
		if worker, ok := c.workers[name]; ok {
			delete(c.workers, name)
			return worker
		}
	}
}

// runWithFault calls injectFault under load, and requires that ingestion recovers automatically with exact results.
func (c *cluster) runWithFault(fault string, injectFault func()) {
	startTime, stop := time.Now(), c.startProducing(clusterRate)
	stopPolling := c.startCountPolling()
	c.queryNode.waitForEventCount(c.producer.GetSentCount() + clusterRate)
	injectFault()
	faultEndTime := time.Now()
	c.queryNode.waitForEventCount(c.producer.GetSentCount())
	recoveryDuration := time.Since(faultEndTime)
	stop()
	stopPolling()
	require.NoError(c.t, c.producer.Flush(c.t.Context()))
	c.queryNode.waitForEventCount(c.producer.GetSentCount())
	c.requireExpectedTotals()
	c.t.Logf("%s: caught up %.1f s after, and exact at %d orders (%.0f s in all)", fault, recoveryDuration.Seconds(), c.producer.GetSentCount(), time.Since(startTime).Seconds())
}

// startCountPolling polls count(*) on the query node. stop requires that the counts never decreased and never
// exceeded the number of orders sent.
func (c *cluster) startCountPolling() (stop func()) {
	var counts []int64
	stopPolling := testbed.RunInBackground(c.t, func(ctx context.Context) {
		for ticks := time.Tick(clusterInterval); ctx.Err() == nil; <-ticks {
			if count, err := c.queryNode.queryScalar("select count(*) from shop"); err == nil {
				counts = append(counts, count)
			}
		}
	})
	return func() {
		stopPolling()
		require.NotEmpty(c.t, counts)
		require.True(c.t, slices.IsSorted(append(counts, c.producer.GetSentCount())), counts)
	}
}

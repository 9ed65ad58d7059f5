package proof

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

var (
	killCount      = flag.Int("kills", 15, "the number of times that TestKills kills the daemon")
	outageDuration = flag.Duration("outage", 2*time.Second, "the duration of a server outage")
)

// Short batches cause frequent commits and merges, so that a fault is likely to interrupt one.
const (
	faultInterval = 40 * time.Millisecond
	faultRate     = 20_000
)

func TestKills(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t), faultInterval, exactDistinct)
	stop, random := f.startProducing(faultRate), rand.New(rand.NewPCG(1, 1))
	completedKills := 0
	for ; completedKills < *killCount || !f.hasMerged(); completedKills++ {
		require.Less(t, completedKills, *killCount+100, "no merge ran among the kills")
		daemon := f.startDaemon()
		time.Sleep(time.Duration(random.Int64N(int64(1500 * time.Millisecond))))
		daemon.requireKill()
	}
	stop()
	t.Logf("killed %d times", completedKills)
	f.requireExactlyOnce()
}

func (f *fixture) hasMerged() bool {
	events, _ := testbed.ListStreamEvents(f.t.Context(), f.nats.GetURL()) // there may be no stream yet
	return slices.ContainsFunc(events, func(e testbed.Event) bool { return e.Kind == "merged" })
}

func TestTwoDaemonsOnOneDataDirectory(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t), faultInterval, exactDistinct)
	stop := f.startProducing(faultRate)
	launched := f.startDaemon() // no wait, so that both daemons race to create the catalog
	survivor := f.startDaemonAndWait()
	survivor.waitForEventCount(4 * faultRate)
	launched.requireKill()
	survivor.waitForEventCount(f.producer.GetSentCount() + faultRate)
	stop()
	survivor.requireCleanShutdown()
	f.requireExactlyOnce()
}

func TestNATSOutage(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t), faultInterval, exactDistinct)
	stop, daemon := f.startProducing(faultRate), f.startDaemonAndWait()
	daemon.waitForEventCount(faultRate)

	f.nats.Stop()
	time.Sleep(*outageDuration)
	daemon.waitForEventCount(f.producer.GetSentCount())
	require.Positive(t, daemon.getStatus().UnsentEventCount)

	f.startNATS()
	stop()
	testbed.WaitUntil(t, "an empty outbox", func() bool { return daemon.getStatus().UnsentEventCount == 0 })
	daemon.requireCleanShutdown()
	f.requireExactlyOnce()
}

// TestBrokerRestart starts a dedicated broker, because it kills it.
func TestBrokerRestart(t *testing.T) {
	port, dir := strconv.Itoa(findFreePorts(2)), t.TempDir()
	startBroker := func() *process {
		broker := startProcess(t, exec.Command("../../compose/kafka", port, dir))
		testbed.WaitUntil(t, "the broker", func() bool { return strings.Contains(broker.readOutput(), "Kafka Server started") })
		return broker
	}
	broker := startBroker()
	f := newFixture(t, []string{"127.0.0.1:" + port}, faultInterval, exactDistinct)
	stop, daemon := f.startProducing(faultRate), f.startDaemonAndWait()
	daemon.waitForEventCount(2 * faultRate)

	broker.requireKill()
	testbed.WaitUntil(t, "the daemon to report itself unhealthy", func() bool { return !daemon.isHealthy() })
	time.Sleep(*outageDuration)
	startBroker()
	daemon.waitForEventCount(f.producer.GetSentCount() + faultRate)
	testbed.WaitUntil(t, "the daemon to be healthy", daemon.isHealthy)
	stop()
	daemon.requireCleanShutdown()
	f.requireExactlyOnce()
}

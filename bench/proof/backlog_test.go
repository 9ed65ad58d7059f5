package proof

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/server/demo/shop"
	"streamcube/test/testbed"
)

var memoryLimit = flag.Int64("memory", 192, "the daemon's --memory in TestBacklog and TestSoak, in MiB")

const maxIdleMemory = 100 // MiB

func getMemoryFlags() []string { return []string{"--memory", fmt.Sprintf("%dMiB", *memoryLimit)} }

// requireWithinMemory requires a peak RSS of at most 125% of --memory.
func (d daemon) requireWithinMemory() {
	peak := d.readMemoryUsage("VmHWM")
	d.t.Logf("peak memory %d MiB, of --memory %d MiB", peak, *memoryLimit)
	require.LessOrEqual(d.t, peak, *memoryLimit*5/4)
}

// TestBacklog starts the daemon with a backlog of ten times its memory limit, spread over a week.
func TestBacklog(t *testing.T) {
	const hourCount = 7 * 24
	f := newFixture(t, testbed.GetBrokers(t), time.Second, exactDistinct)
	first := time.Now().Add(-hourCount * time.Hour)
	orderCount := 10 * *memoryLimit << 20 / int64(len(shop.NewOrder(0, first).EncodeJSON()))
	for hour := range hourCount {
		f.producer.SendOrders(orderCount/hourCount+1, first.Add(time.Duration(hour)*time.Hour))
	}
	require.NoError(t, f.producer.Flush(t.Context()))

	startTime, daemon := time.Now(), f.startDaemonAndWait(getMemoryFlags()...)
	daemon.waitForEventCount(f.producer.GetSentCount())
	t.Logf("drained %d orders in %.1f s", f.producer.GetSentCount(), time.Since(startTime).Seconds())
	testbed.WaitUntil(t, "the merges", func() bool { return daemon.getStatus().MergeBacklog == 0 })
	testbed.WaitUntil(t, "the idle daemon to release memory", func() bool { return daemon.readMemoryUsage("VmRSS") < maxIdleMemory })
	t.Logf("idle again at %d MiB, after %.1f s", daemon.readMemoryUsage("VmRSS"), time.Since(startTime).Seconds())
	daemon.requireWithinMemory()
	daemon.requireCleanShutdown()
	f.requireExactlyOnce()
}

package proof

import (
	"context"
	"flag"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

var (
	soakDuration = flag.Duration("soak", 20*time.Second, "the duration of TestSoak")
	soakRate     = flag.Int("rate", 50_000, "orders per second in TestSoak")
)

const (
	soakInterval = time.Second
	// maxSegments is the merge policy's bound, for a soak that spans two windows.
	maxSegments    = 102
	reportCount    = 15
	dashboardQuery = "select sum(price), country, channel from shop where status <> 'returned' group by 2, 3 order by 1 desc limit 10"
)

// TestSoak runs the daemon under a steady load with queries, and logs its resource usage and latency.
func TestSoak(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t), soakInterval)
	daemon := f.startDaemonAndWait(getMemoryFlags()...)
	stopProducing := f.startProducing(*soakRate)
	var sent, observed []countSample
	stops := []func(){
		runPeriodically(t, 10*time.Millisecond, func() { sent = append(sent, countSample{f.producer.GetSentCount(), time.Now()}) }),
		runPeriodically(t, 100*time.Millisecond, func() {
			count, err := daemon.queryScalar("select count(*) from shop")
			assert.NoError(t, err)
			observed = append(observed, countSample{count, time.Now()})
		}),
		runPeriodically(t, 500*time.Millisecond, func() {
			_, err := daemon.queryScalar(dashboardQuery)
			assert.NoError(t, err)
		}),
	}
	for startTime, i := time.Now(), 1; i <= reportCount; i++ {
		time.Sleep(time.Until(startTime.Add(*soakDuration * time.Duration(i) / reportCount)))
		status := daemon.getStatus()
		t.Logf("%6s: %10d events, %4d MiB in memory, %3d segments, %5d MiB on disk",
			time.Since(startTime).Round(time.Second), status.Kept, daemon.readMemoryUsage("VmRSS"), status.SegmentCount, getDiskUsage(f.getPath("data"))>>20)
		require.LessOrEqual(t, status.SegmentCount, maxSegments)
	}
	stopProducing()
	stops[0]()
	daemon.waitForEventCount(f.producer.GetSentCount())
	stops[1]()
	stops[2]()

	latencies := computeLatencies(sent, append(observed, countSample{f.producer.GetSentCount(), time.Now()}))
	t.Logf("from produce to queryable, with batches of %s: median %s, p99 %s, max %s",
		soakInterval, latencies[len(latencies)/2], latencies[len(latencies)*99/100], latencies[len(latencies)-1])
	daemon.requireWithinMemory()
	daemon.requireCleanShutdown()
	f.requireExactlyOnce()
}

// countSample is a count of orders at a time.
type countSample struct {
	count     int64
	timestamp time.Time
}

// computeLatencies returns, sorted, the delay from each sample in sent to the first query that observed at least
// its count.
func computeLatencies(sent, observed []countSample) (latencies []time.Duration) {
	for _, s := range sent {
		for observed[0].count < s.count {
			observed = observed[1:]
		}
		latencies = append(latencies, max(0, observed[0].timestamp.Sub(s.timestamp)).Round(time.Millisecond))
	}
	slices.Sort(latencies)
	return latencies
}

func runPeriodically(t *testing.T, interval time.Duration, fn func()) (stop func()) {
	return testbed.RunInBackground(t, func(ctx context.Context) {
		for ticks := time.Tick(interval); ctx.Err() == nil; <-ticks {
			fn()
		}
	})
}

// getDiskUsage ignores files that are deleted during the walk.
func getDiskUsage(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

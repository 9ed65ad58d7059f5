package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// daemon is `streamcube run`.
type daemon struct {
	server
	httpURL, postgresURL string // URLs
}

func (b *bench) startDaemon(dir string, cubeFiles ...string) daemon {
	brokers, port := b.ensureBroker().address, findFreePortPair()
	args := append([]string{"run", "--brokers", brokers, "--listen", formatLoopbackAddress(port), "--pg-listen", formatLoopbackAddress(port + 1)}, cubeFiles...)
	return daemon{b.startServer("msg=reading", b.newCommandLine(dir, args...)...), "http://" + formatLoopbackAddress(port), "postgres://" + formatLoopbackAddress(port+1)}
}

func (d daemon) countEvents(w workload) int64 {
	response, err := http.Post(d.httpURL+"/v1/query", "text/plain", strings.NewReader("select count(*) from "+w.Name))
	abortOnError(err)
	defer response.Body.Close()
	var reply struct {
		Rows  [][]int64
		Error string
	}
	abortOnError(json.NewDecoder(response.Body).Decode(&reply))
	if reply.Error != "" {
		abortOnError(fmt.Errorf("counting %s: %s", w.Name, reply.Error))
	}
	return reply.Rows[0][0]
}

// waitForEventCount waits up to a minute until the cube has exactly expectedCount events.
func (d daemon) waitForEventCount(w workload, expectedCount int64) {
	for deadline := time.Now().Add(time.Minute); d.countEvents(w) != expectedCount; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			abortOnError(fmt.Errorf("cube %s has %d events after a minute, expected %d", w.Name, d.countEvents(w), expectedCount))
		}
	}
}

// warmUpEventCount events are sent first, so that the producer and the daemon have used every partition.
const warmUpEventCount = 20_000

// rampUpDuration is reported separately: the producer, the broker and the daemon are all cold when the load starts.
const rampUpDuration = 2 * time.Second

// benchmarkFreshness produces events for narrow at a fifth of the rate at which a backlog drains.
func (b *bench) benchmarkFreshness() {
	const interval = 100 * time.Millisecond
	e := b.getEventSet(narrow)
	rate := int64(float64(e.count) / b.compareTargets("narrow, to find the peak rate", b.newDrainTarget(narrow))[0].seconds / 5)

	f := b.ensureBroker().newTopicProducer(e, 0)
	defer b.ensureBroker().deleteTopic(f)
	d := b.startDaemon(must(os.MkdirTemp(b.scratchDirectory, "")), b.writeCubeFile(narrow, f.formatTopicsSetting(), fmt.Sprintf("batch: {interval: %s}", interval)))
	defer d.Stop()
	f.SendOrders(warmUpEventCount, time.Time{})
	d.waitForEventCount(narrow, warmUpEventCount)

	var delays []time.Duration
	actualRate := f.produceDuring(rate, func() {
		delays = d.measureDelays(rate, rampUpDuration+time.Duration(max(1, 10*b.Scale)*float64(time.Second)))
	})
	d.waitForEventCount(narrow, f.GetSentCount())
	rampUpDelays, delays := delays[:rampUpDuration.Milliseconds()], delays[rampUpDuration.Milliseconds():]
	slices.Sort(delays)
	percentile := func(p float64) time.Duration { return delays[int(math.Ceil(p*float64(len(delays))))-1] }
	b.report.addRow("Events/s requested | Events/s sent | Median, ms | p99, ms | Max, ms | Max in the first 2 s, ms", "%s | %s | %d | %d | %d | %d", humanize.Comma(rate),
		humanize.Comma(int64(actualRate)), percentile(0.5).Milliseconds(), percentile(0.99).Milliseconds(), percentile(1).Milliseconds(),
		slices.Max(rampUpDelays).Milliseconds())
	b.report.addMaxTarget("p99 over the interval", percentile(0.99).Seconds()/interval.Seconds(), 3)
}

// measureDelays returns, for each millisecond of duration, the delay until count(*) included all the events
// scheduled by then. The delay includes the producer's lag and the polling interval.
func (d daemon) measureDelays(rate int64, duration time.Duration) (delays []time.Duration) {
	startTime, due := time.Now(), time.Millisecond
	for ; due <= duration; time.Sleep(10 * time.Millisecond) {
		covered := time.Duration(d.countEvents(narrow)-warmUpEventCount) * time.Second / time.Duration(rate)
		for now := time.Since(startTime); due <= min(covered, duration); due += time.Millisecond {
			delays = append(delays, now-due)
		}
		if time.Since(startTime) > duration+time.Minute {
			abortOnError(fmt.Errorf("ingestion is over a minute behind: the cube has only the first %s of events", covered))
		}
	}
	return delays
}

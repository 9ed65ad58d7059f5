// Package proof tests the real binary against Apache Kafka, with crashes, outages, low memory and overload.
//
// It runs, on Linux, when STREAMCUBE_TEST_BROKERS is set. The defaults are quick, and flags make
// the tests longer: see docs/daemon.md.
package proof

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/server/demo/shop"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

const (
	partitionCount = 4
	exactDistinct  = "count(distinct customer)"
)

var binaryPath string

func TestMain(m *testing.M) {
	if os.Getenv("STREAMCUBE_TEST_BROKERS") == "" {
		fmt.Println("skipped: STREAMCUBE_TEST_BROKERS is not set")
		return
	}
	dir, err := os.MkdirTemp("", "streamcube-proof-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binaryPath = filepath.Join(dir, "streamcube")
	if output, err := exec.Command("go", "build", "-o", binaryPath, "streamcube/cmd/streamcube").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// fixture is a topic of orders, a NATS server, and a data directory whose cube reads the topic and publishes to
// NATS.
type fixture struct {
	t                  *testing.T
	dir                string
	brokers            []string
	producer           *shop.Producer
	nats               *events.Server
	natsPort           int
	hasDistinctMeasure bool // the cube counts distinct customers

	mergesMayFail bool
}

func newFixture(t *testing.T, brokers []string, interval time.Duration, extraMeasures ...string) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), brokers: brokers, natsPort: findFreePort(t), hasDistinctMeasure: slices.Contains(extraMeasures, exactDistinct)}
	topic := testbed.NewTopic(t, brokers, partitionCount)
	require.NoError(t, os.WriteFile(f.getPath("shop.yaml"), []byte(shop.FormatCubeFile(topic.Name, interval, extraMeasures...)), 0o600))
	var err error
	f.producer, err = shop.NewProducer(brokers, topic.Name)
	require.NoError(t, err)
	t.Cleanup(f.producer.Close)
	f.startNATS()
	return f
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) startNATS() {
	var err error
	f.nats, err = events.StartServer(f.getPath("nats"), f.natsPort)
	require.NoError(f.t, err)
	f.t.Cleanup(f.nats.Stop)
}

func findFreePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startProducing sends rate orders per second until stop is called.
func (f *fixture) startProducing(rate int) (stop func()) {
	return testbed.RunInBackground(f.t, func(ctx context.Context) { f.producer.Run(ctx, rate) })
}

func (f *fixture) newCommand(args ...string) *exec.Cmd {
	return exec.Command(binaryPath, append([]string{"--data", f.getPath("data")}, args...)...)
}

// runCommand runs a command that must succeed, and returns its standard output.
func (f *fixture) runCommand(args ...string) []byte {
	command := f.newCommand(args...)
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(f.t, err, stderr.String())
	return output
}

func (f *fixture) getRunArgs(flags ...string) []string {
	return append([]string{"run", f.getPath("shop.yaml"), "--brokers", strings.Join(f.brokers, ","), "--nats", f.nats.GetURL()}, flags...)
}

// requireExactlyOnce ingests the remaining orders, and requires that the cube has each order once and that NATS has
// every event in order.
func (f *fixture) requireExactlyOnce() {
	require.NoError(f.t, f.producer.Flush(f.t.Context()))
	f.runCommand(f.getRunArgs("--until-caught-up", "--listen", "127.0.0.1:0")...)
	f.requireExpectedTotals()
	f.runCommand("verify")

	events, err := testbed.ListStreamEvents(f.t.Context(), f.nats.GetURL())
	require.NoError(f.t, err)
	countByKind, publishedCount := map[string]int{}, int64(0)
	for i, event := range events {
		require.EqualValues(f.t, i+1, event.Sequence, "an event on NATS is missing, duplicated or out of order")
		if countByKind[event.Kind]++; event.Kind == "built" {
			publishedCount += event.Events
		}
	}
	require.Equal(f.t, f.producer.GetSentCount(), publishedCount)
	require.True(f.t, countByKind["failed"] == 0 || f.mergesMayFail, "a failed event was published")
	f.t.Logf("%d orders, each counted once; NATS has %v, in order", publishedCount, countByKind)
}

// requireExpectedTotals compares the cube's totals by country with those of the orders sent.
func (f *fixture) requireExpectedTotals() {
	type totals struct {
		orders, cents, quantity int64
		customers               [shop.CustomerCount]bool
	}
	model := map[string]*totals{}
	for number := range f.producer.GetSentCount() {
		order := shop.NewOrder(number, time.Time{})
		if model[order.Country] == nil {
			model[order.Country] = &totals{}
		}
		m := model[order.Country]
		m.orders, m.cents, m.quantity, m.customers[order.Customer] = m.orders+1, m.cents+order.Cents, m.quantity+order.Quantity, true
	}
	columns, expected := "country, count(*), sum(price), sum(quantity)", []string{}
	for _, country := range slices.Sorted(maps.Keys(model)) {
		m := model[country]
		row := fmt.Sprintf("%s,%d,%d.%02d,%d", country, m.orders, m.cents/100, m.cents%100, m.quantity)
		if f.hasDistinctMeasure {
			row += fmt.Sprintf(",%d", len(slices.DeleteFunc(m.customers[:], func(seen bool) bool { return !seen })))
		}
		expected = append(expected, row)
	}
	if f.hasDistinctMeasure {
		columns += ", " + exactDistinct
	}
	actual := f.runCommand("query", "--format", "csv", "select "+columns+" from shop group by country order by country")
	require.Equal(f.t, expected, strings.Fields(string(actual))[1:])
}

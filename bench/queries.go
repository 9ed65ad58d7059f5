package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var queriedCubes = []workload{narrow, users}

// querySets lists the query files, each with the minimum geometric mean of its speedups.
var querySets = []struct {
	name   string
	target float64
}{{"dashboard", 50}, {"exploration", 20}}

var protocols = [2]struct{ key, name string }{{"http", "HTTP"}, {"postgresql", "PostgreSQL"}}

// queryTimings is one query's latencies, in milliseconds. idle and busy are streamcube's, indexed by protocol.
type queryTimings struct {
	set, name, sql string
	peerTimes      []float64 // by engine
	idle, busy     [2]timing
}

// timing is one element of the output of bench/latency.
type timing struct {
	Query, Interface string
	Median           float64 `json:"median_ms"`
	P99              float64 `json:"p99_ms"`
}

func (b *bench) getQueriedEventSet() eventSet { return eventSet{count: b.scaleCount(20e6)} }

func (b *bench) benchmarkQueries() {
	dir, e, queries := must(os.MkdirTemp(b.scratchDirectory, "")), b.getQueriedEventSet(), b.readQueries()
	f := b.ensureBroker().newTopicProducer(e, e.count)
	defer b.ensureBroker().deleteTopic(f)
	var cubeFiles []string
	for _, w := range queriedCubes {
		file := b.writeCubeFile(w, f.formatTopicsSetting())
		runProcess(nil, b.newCommandLine(dir, "load", file, b.ensureEventFile(e))...)
		runProcess(nil, b.newCommandLine(dir, "merge", w.Name, "--all")...)
		b.reportUnmerged(w, dir)
		cubeFiles = append(cubeFiles, file)
	}
	b.timePeers(dir, queries)

	d := b.startDaemon(dir, cubeFiles...)
	defer d.Stop()
	b.timeDaemon(d, queries, time.Second/2, func(q *queryTimings) *[2]timing { return &q.idle })
	b.reportIdle(queries)
	rate := f.produceDuring(b.scaleCount(200_000), func() {
		time.Sleep(2 * time.Second) // until there are unmerged segments
		// A query's runs span a batch interval, so they overlap a build.
		b.timeDaemon(d, queries, time.Second, func(q *queryTimings) *[2]timing { return &q.busy })
	})
	pendingCount := f.GetSentCount() - (min(d.countEvents(narrow), d.countEvents(users)) - e.count)
	b.reportBusy(queries)
	b.report.addRow("Events/s into both cubes | Events not yet queryable at the end", "%s | %s", humanize.Comma(int64(rate)), humanize.Comma(pendingCount))
	for _, w := range queriedCubes {
		d.waitForEventCount(w, e.count+f.GetSentCount())
	}
}

func (b *bench) readQueries() (queries []*queryTimings) {
	for _, set := range querySets {
		n := 0
		for line := range strings.Lines(readFile(filepath.Join(b.moduleDirectory, "bench", set.name+".sql"))) {
			if strings.HasPrefix(line, "select") {
				n++
				queries = append(queries, &queryTimings{set: set.name, name: fmt.Sprint(set.name, " ", n), sql: strings.TrimSpace(line)})
			}
		}
	}
	return queries
}

func listStatements(queries []*queryTimings) (sql []string) {
	for _, q := range queries {
		sql = append(sql, q.sql)
	}
	return sql
}

// timePeers also compares each peer's results with those of the data directory dir.
func (b *bench) timePeers(dir string, queries []*queryTimings) {
	for _, engine := range engines {
		results, _ := b.callPeer(engine, "time_queries", taskArguments{"directory": b.ensureRawTable(engine, b.getQueriedEventSet()), "queries": listStatements(queries)})
		for i, q := range queries {
			abortOnError(parseResultSet(results[i].Rows).checkEqual(b.runQuery(dir, q.sql), q.name+", "+engine))
			q.peerTimes = append(q.peerTimes, 1000*results[i].Seconds)
		}
	}
}

// timeDaemon repeats each query for duration, through each protocol.
func (b *bench) timeDaemon(d daemon, queries []*queryTimings, duration time.Duration, getTimings func(*queryTimings) *[2]timing) {
	file := filepath.Join(b.scratchDirectory, "queries.sql")
	writeFile(file, strings.Join(listStatements(queries), "\n"))
	duration = time.Duration(float64(duration) * min(1, max(0.1, b.Scale)))
	result := runProcess(nil, filepath.Join(b.scratchDirectory, "latency"), "--http", d.httpURL, "--pg", d.postgresURL, "--runs", "1000000", "--time", duration.String(), file)
	var timings []timing
	abortOnError(json.Unmarshal([]byte(result.output), &timings))
	for _, t := range timings {
		for _, q := range queries {
			for i, protocol := range protocols {
				if t.Query == q.sql && t.Interface == protocol.key {
					getTimings(q)[i] = t
				}
			}
		}
	}
}

func (q *queryTimings) computeSpeedup(protocol int) float64 {
	return min(q.peerTimes[0], q.peerTimes[1]) / q.idle[protocol].Median
}

func (q *queryTimings) computeSlowdown(protocol int) float64 {
	return q.busy[protocol].P99 / q.idle[protocol].P99
}

func (b *bench) reportIdle(queries []*queryTimings) {
	for _, q := range queries {
		b.report.addRow("Median, ms | DuckDB | ClickHouse | HTTP | PostgreSQL | HTTP's speed | PostgreSQL's speed",
			"%s | %.1f | %.1f | %.2f | %.2f | %.1f× | %.1f×",
			q.name, q.peerTimes[0], q.peerTimes[1], q.idle[0].Median, q.idle[1].Median, q.computeSpeedup(0), q.computeSpeedup(1))
	}
	for _, set := range querySets {
		for i, protocol := range protocols {
			mean, minRatio, _ := summarizeRatios(queries, set.name, func(q *queryTimings) float64 { return q.computeSpeedup(i) })
			label := fmt.Sprintf("%s, %s: speed over the faster peer's, ", set.name, protocol.name)
			b.report.addMinTarget(label+"geometric mean", mean, set.target)
			b.report.addMinTarget(label+"worst query", minRatio, 1)
		}
	}
}

func (b *bench) reportBusy(queries []*queryTimings) {
	for _, q := range queries {
		b.report.addRow("p99, ms | HTTP, idle | HTTP, ingesting | PostgreSQL, idle | PostgreSQL, ingesting",
			"%s | %.2f | %.2f | %.2f | %.2f", q.name, q.idle[0].P99, q.busy[0].P99, q.idle[1].P99, q.busy[1].P99)
	}
	for _, set := range querySets {
		for i, protocol := range protocols {
			mean, _, maxRatio := summarizeRatios(queries, set.name, func(q *queryTimings) float64 { return q.computeSlowdown(i) })
			label := fmt.Sprintf("%s, %s: p99 while ingesting over p99 when idle, ", set.name, protocol.name)
			b.report.addMaxTarget(label+"geometric mean", mean, 3)
			b.report.addMaxTarget(label+"worst query", maxRatio, 3)
		}
	}
}

// summarizeRatios returns the geometric mean and the extremes of a ratio, over one set's queries.
func summarizeRatios(queries []*queryTimings, set string, ratio func(*queryTimings) float64) (mean, minRatio, maxRatio float64) {
	product, n, minRatio := 1.0, 0.0, math.Inf(1)
	for _, q := range queries {
		if r := ratio(q); q.set == set {
			product, n, minRatio, maxRatio = product*r, n+1, min(minRatio, r), max(maxRatio, r)
		}
	}
	return math.Pow(product, 1/n), minRatio, maxRatio
}

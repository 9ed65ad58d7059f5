// Latency times a file of queries against a running daemon, through HTTP and PostgreSQL's
// protocol, and prints each one's median and 99th percentile as JSON.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5/pgconn"
)

type command struct {
	Queries []byte        `arg:"" type:"filecontent" help:"A file with a query on each line. Lines that start with -- are skipped."`
	HTTP    string        `placeholder:"URL" required:"" help:"The daemon's HTTP address, such as http://127.0.0.1:7070."`
	PG      string        `placeholder:"URL" help:"The daemon's PostgreSQL address, such as postgres://127.0.0.1:5433."`
	Runs    int           `default:"1000" help:"The maximum number of runs per query and protocol, after one warm-up run."`
	Time    time.Duration `default:"1s" help:"The time limit for the runs of one query."`
}

// queryFunc sends a query over a persistent connection, and reads the complete response.
type queryFunc func(sql string) error

type timing struct {
	Query     string  `json:"query"`
	Interface string  `json:"interface"`
	Runs      int     `json:"runs"`
	Median    float64 `json:"median_ms"`
	P99       float64 `json:"p99_ms"`
}

func main() {
	parsed := kong.Parse(&command{})
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run() error {
	timings, err := c.timeQueries("http", c.postQuery)
	if err != nil {
		return err
	}
	if c.PG != "" {
		ctx := context.Background()
		conn, err := pgconn.Connect(ctx, c.PG)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		postgresTimings, err := c.timeQueries("postgresql", func(sql string) error { return conn.Exec(ctx, sql).Close() })
		if err != nil {
			return err
		}
		timings = append(timings, postgresTimings...)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(timings)
}

func (c *command) postQuery(sql string) error {
	response, err := http.Post(c.HTTP+"/v1/query", "text/plain", strings.NewReader(sql))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

func (c *command) timeQueries(protocol string, send queryFunc) (timings []timing, _ error) {
	for line := range strings.Lines(string(c.Queries)) {
		sql := strings.TrimSpace(line)
		if sql == "" || strings.HasPrefix(sql, "--") {
			continue
		}
		durations, err := c.repeatQuery(send, sql)
		if err != nil {
			return nil, fmt.Errorf("%s through %s: %w", sql, protocol, err)
		}
		timings = append(timings, timing{sql, protocol, len(durations), computePercentile(durations, 0.5), computePercentile(durations, 0.99)})
	}
	return timings, nil
}

// repeatQuery returns the sorted durations of at least one run.
func (c *command) repeatQuery(send queryFunc, sql string) (durations []time.Duration, err error) {
	err = send(sql)
	for deadline := time.Now().Add(c.Time); err == nil && (len(durations) == 0 || len(durations) < c.Runs && time.Now().Before(deadline)); {
		start := time.Now()
		err = send(sql)
		durations = append(durations, time.Since(start))
	}
	slices.Sort(durations)
	return durations, err
}

// computePercentile returns the nearest-rank percentile, in milliseconds.
func computePercentile(sorted []time.Duration, fraction float64) float64 {
	return float64(sorted[int(math.Ceil(fraction*float64(len(sorted))))-1].Microseconds()) / 1000
}

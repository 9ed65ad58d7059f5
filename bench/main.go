// Bench compares streamcube with DuckDB and ClickHouse, and prints the results as Markdown. Run it as `go run
// ./bench` on an idle Linux machine. methodDescription, which --help prints, describes what is timed and how.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

const methodDescription = `Compares streamcube with DuckDB and ClickHouse (chdb), and prints Markdown. It needs Linux, Python 3.15, about 25 GB of disk and, for Apache Kafka, Java and Maven.

The systems run in turn on the same generated events, and their query results must be equal. Times are medians, until the result is durable and queryable. The time of streamcube covers the whole process. A peer's time excludes starting Python and the engine, but its peak memory includes them. The stored size covers the whole output directory, so after a merge it includes the inputs, which are deleted later.

A peer parses the events once, makes enums of the text dimensions, builds every cuboid from its smallest parent, and syncs them as Parquet, with distinct sets that can still be merged. From Kafka, ClickHouse keeps the cuboids through cascaded materialized views; it neither syncs nor is exactly-once. Queries go to streamcube's merged cubes over a socket, and to a peer's table of the raw events in its own process. No system caches results.

Kafka, the producer and the clients share the machine with what they measure. Events, topics and the peers' tables are generated once, and kept in --cache.

The exit status is 1 if a section fails or query results differ. A missed target is only reported.`

type section struct {
	name, title string
	run         func(*bench)
}

var sections = []section{
	{"load", "Loading JSON Lines", (*bench).benchmarkLoads},
	{"kafka", "Draining Apache Kafka", (*bench).benchmarkDrains},
	{"merge", "Merging 16 parts", (*bench).benchmarkMerges},
	{"cores", "The second core", (*bench).benchmarkCores},
	{"freshness", "From produce to queryable, at an interval of 100 ms", (*bench).benchmarkFreshness},
	{"planner", "The planner", (*bench).benchmarkPlanner},
	{"layered", "A large cube in little memory", (*bench).benchmarkLayered},
	{"formats", "Loading CSV, Parquet and Avro", (*bench).benchmarkFormats},
	{"queries", "Queries", (*bench).benchmarkQueries},
}

type bench struct {
	Sections  []string      `default:"${sections}" enum:"${sections}" placeholder:"NAME" help:"The sections to run, from ${sections}."`
	Scale     float64       `default:"1" help:"Multiplies the numbers of events, and their rates. The targets are meant for 1."`
	Runs      int           `default:"3" help:"The maximum number of runs per system."`
	TimeLimit time.Duration `default:"10s" help:"Start no further run of a system once its runs total this duration."`
	Cache     string        `type:"path" default:"${cache}" help:"The directory for cached inputs and scratch files."`
	Python    string        `placeholder:"FILE" help:"A Python interpreter with bench/requirements.txt installed (default: a venv in the cache)."`
	Prepare   bool          `help:"Only fill the cache."`

	moduleDirectory  string
	scratchDirectory string  // deleted at the end
	broker           *broker // nil until needed
	report           report  // of the current section
}

func main() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	cache, _ := os.UserCacheDir() // without one, the default is in the working directory
	var b bench
	kong.Parse(&b, kong.Description(methodDescription),
		kong.Vars{"sections": strings.Join(names, ","), "cache": filepath.Join(cache, "streamcube", "bench")})
	if !runAndRecover(b.runBenchmark) {
		os.Exit(1)
	}
}

// Validate is called by kong.
func (b *bench) Validate() error {
	if b.Scale < 0.001 || b.Runs < 1 {
		return fmt.Errorf("--scale is %g and --runs is %d, expected at least 0.001 and 1", b.Scale, b.Runs)
	}
	return nil
}

func (b *bench) runBenchmark() {
	b.setUp()
	defer os.RemoveAll(b.scratchDirectory)
	defer b.stopKafka()
	if b.Prepare {
		b.fillCache()
		return
	}
	fmt.Printf("# Benchmark\n\nScale %g, at most %d runs, %d cores, %s, %s.\n",
		b.Scale, b.Runs, runtime.NumCPU(), runtime.Version(), b.getPeerVersions())
	var failed []string
	for _, s := range sections {
		if slices.Contains(b.Sections, s.name) && !b.runSection(s) {
			failed = append(failed, s.name)
		}
	}
	if failed != nil {
		abortOnError(fmt.Errorf("these sections failed: %s", strings.Join(failed, ", ")))
	}
}

func (b *bench) runSection(s section) bool {
	startTime := time.Now()
	b.report = nil
	ok := runAndRecover(func() { s.run(b) })
	fmt.Printf("\n## %s\n%s", s.title, b.report)
	if !ok {
		fmt.Println("\n**This section failed.**")
	}
	log.Printf("%s took %.0f s", s.name, time.Since(startTime).Seconds())
	return ok
}

// setUp builds the programs, and installs the peers.
func (b *bench) setUp() {
	b.moduleDirectory = strings.TrimSpace(runProcess(nil, "go", "list", "-m", "-f", "{{.Dir}}").output)
	b.scratchDirectory = filepath.Join(b.Cache, "bench-scratch")
	abortOnError(os.RemoveAll(b.scratchDirectory)) // left by an interrupted run
	abortOnError(os.MkdirAll(b.scratchDirectory, 0o755))
	runProcess(nil, "go", "build", "-o", b.scratchDirectory, "streamcube/cmd/streamcube", "streamcube/bench/latency")
	if b.Python == "" {
		venv := b.ensureCached("venv", func(path string) { runProcess(nil, "python3", "-m", "venv", path) })
		b.Python = filepath.Join(venv, "bin", "python")
		runProcess(nil, b.Python, "-m", "pip", "install", "--requirement", filepath.Join(b.moduleDirectory, "bench", "requirements.txt"))
	}
}

func (b *bench) fillCache() {
	for _, w := range workloads {
		b.ensureEventFile(b.getEventSet(w))
		b.ensureTopic(b.getEventSet(w))
	}
	for _, format := range []string{"csv", "parquet", "avro"} {
		b.ensureConvertedFile(b.getEventSet(narrow), format)
	}
	for _, e := range b.getLayeredEventSets() {
		b.ensureEventFile(e)
	}
	for _, engine := range engines {
		b.ensureRawTable(engine, b.getQueriedEventSet())
	}
}

// ensureCached returns the path of the cache entry name, and calls create if it is missing. The entry is renamed
// into the cache only when it is complete.
func (b *bench) ensureCached(name string, create func(path string)) string {
	path := filepath.Join(b.Cache, name)
	if _, err := os.Stat(path); err != nil {
		log.Println("creating", name)
		partial := filepath.Join(b.scratchDirectory, name)
		create(partial)
		abortOnError(os.Rename(partial, path))
		runProcess(nil, "sync", "--file-system", path) // otherwise a measured fsync would wait for it
	}
	return path
}

// sectionError is the panic value that aborts a section: measurements after an error are invalid.
type sectionError struct{ error }

func abortOnError(err error) {
	if err != nil {
		panic(sectionError{err})
	}
}

func must[T any](value T, err error) T {
	abortOnError(err)
	return value
}

// runAndRecover runs work, and logs a sectionError instead of propagating it.
func runAndRecover(work func()) (ok bool) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case sectionError:
			log.Println("failed:", cause)
		default:
			panic(cause)
		}
	}()
	work()
	return true
}

// Command streamcube builds OLAP cubes from Kafka topics and files, and runs SQL queries on them.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/internal/netpolicy"
	"streamcube/internal/terminal"
)

// commandLine declares the global flags and the commands. Each command has its own file, and a type with the method
// Run(context.Context, *app) error.
type commandLine struct {
	Data   string   `default:"streamcube-data" placeholder:"DIR" help:"The data directory (default: ${default})."`
	Memory byteSize `placeholder:"SIZE" help:"The memory limit, such as 2GiB (default: half of the machine's or container's)."`

	Catalog string   `placeholder:"URL" help:"Store the catalog in PostgreSQL, to share it between machines: postgres://USER@HOST/DATABASE. Pass a password in an environment variable."`
	Store   string   `placeholder:"URL" help:"Store the files in S3: s3://BUCKET/PREFIX, with ?endpoint=URL for a provider other than Amazon. The URL is saved in the catalog."`
	Cache   byteSize `default:"2GiB" placeholder:"SIZE" help:"The size limit of the S3 read cache in the data directory (default: ${default})."`

	RejectLimit           rejectLimit `default:"1GiB" placeholder:"SIZE" help:"The size limit of a cube's stored rejects, at which ingestion stalls or a load fails (default: ${default})."`
	AllowPlaintextSecrets bool        `help:"Send and accept passwords and tokens on non-loopback connections without verified TLS."`

	Demo  demoCommand  `cmd:"" help:"Build a cube from a generated live stream. Requires no external services."`
	Init  initCommand  `cmd:"" help:"Propose a cube file from a sample of a file or topic, or convert an Apache Kylin cube."`
	Run   runCommand   `cmd:"" help:"Run the daemon: ingest from Kafka, merge segments and serve queries."`
	Load  loadCommand  `cmd:"" help:"Load files into a cube, atomically."`
	Query queryCommand `cmd:"" help:"Run a SQL query on a cube."`
	Plan  planCommand  `cmd:"" help:"Check a cube file and show its cuboids; with a sample, their sizes and advice."`

	Merge    mergeCommand    `cmd:"" help:"Merge a cube's segments. Safe while a daemon is running."`
	Status   statusCommand   `cmd:"" help:"Show each cube's state and record counts."`
	Segments segmentsCommand `cmd:"" help:"List a cube's segments."`
	Inspect  inspectCommand  `cmd:"" help:"Show a segment's statistics and cuboids, and how it was built."`
	Rejects  rejectsCommand  `cmd:"" help:"List the records that a cube rejected."`
	Resume   resumeCommand   `cmd:"" help:"Resume a stopped cube, or reset the offsets of an empty one."`
	Verify   verifyCommand   `cmd:"" help:"Check every checksum, the catalog against the store, and the record counts."`
	GC       gcCommand       `cmd:"" name:"gc" help:"List or delete unreferenced files."`
	Backup   backupCommand   `cmd:"" help:"Copy a consistent snapshot of the data directory. Safe while a daemon is running."`
	Export   exportCommand   `cmd:"" help:"Write a cube's cuboids as Parquet files."`
	Drop     dropCommand     `cmd:"" help:"Remove a cube and all its data."`

	Completion completionCommand `cmd:"" help:"Print a shell completion script."`
	Version    versionCommand    `cmd:"" help:"Show the version of the program, and of its storage format."`
}

// app is the configuration passed to every command. Results go to stdout, progress and logs to stderr.
type app struct {
	standardStreams
	dataDirectory  string
	catalogOptions catalog.Options
	network        netpolicy.Policy
	memory         *memory.Budget
}

type standardStreams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// The exit statuses.
const (
	exitSuccess = iota
	exitFailure
	exitUsage
)

// usageError is an invalid command line. It results in exitUsage.
type usageError string

func (e usageError) Error() string { return string(e) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // restores the default handler, so that a second signal terminates the process
	os.Exit(Run(ctx, os.Args[1:], standardStreams{os.Stdin, os.Stdout, os.Stderr}))
}

// Run runs a command line, and returns its exit status.
func Run(ctx context.Context, args []string, std standardStreams) int {
	err := parseAndRun(ctx, args, std)
	if err == nil {
		return exitSuccess
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(std.stderr, "streamcube:", terminal.EscapeLines(admin.AddAdvice(err).Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintln(std.stderr, `Add --help for usage.`)
		return exitUsage
	}
	return exitFailure
}

func parseAndRun(ctx context.Context, args []string, std standardStreams) error {
	var parsed commandLine
	hasPrintedHelp := false
	parser := kong.Must(&parsed,
		kong.Name("streamcube"),
		kong.Description("Builds OLAP cubes from Kafka topics and files, and runs SQL queries on them. Start with: streamcube demo"),
		kong.DefaultEnvars("STREAMCUBE"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
		kong.Writers(std.stdout, std.stderr),
		kong.Exit(func(int) { hasPrintedHelp = true }),
		kong.BindFor(ctx))
	if printCompletions(parser) {
		return nil
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if hasPrintedHelp {
		return nil
	}
	if err != nil {
		return usageError(err.Error())
	}
	network := netpolicy.Policy{AllowPlaintextSecrets: parsed.AllowPlaintextSecrets}
	catalogOptions := catalog.Options{DatabaseURL: parsed.Catalog, StoreURL: parsed.Store, CacheBytes: int64(parsed.Cache), RejectLimit: int64(parsed.RejectLimit), Network: network}
	if err := catalogOptions.CheckURLs(); err != nil {
		return usageError(err.Error())
	}
	return command.Run(&app{standardStreams: std, dataDirectory: parsed.Data, catalogOptions: catalogOptions, network: network, memory: limitMemory(int64(parsed.Memory))})
}

// Package server runs ingestion, merging, event publishing and the query servers in one long-running process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest/kafka"
	"streamcube/ingest/schema"
	"streamcube/internal/memory"
	"streamcube/merge"
	"streamcube/query"
	"streamcube/server/auth"
	"streamcube/server/events"
	"streamcube/server/httpapi"
	"streamcube/server/pgwire"
)

// Config holds a daemon's settings.
type Config struct {
	Dir            string
	CatalogOptions catalog.Options
	Roles          Roles
	Memory         *memory.Budget
	Log            *slog.Logger

	// The daemon ingests CubeFiles, which it reloads when they change, and Cubes. It merges and serves every cube
	// in Dir.
	CubeFiles []string
	Cubes     []*cube.Cube
	// AllowDataLoss accepts a retention that deletes events, and a lookup that loses over half of its rows.
	AllowDataLoss bool
	Kafka         kafka.Cluster
	// UntilCaughtUp makes Run return at the end offsets that the topics have at the start.
	UntilCaughtUp bool

	Access      auth.Policy
	HTTPAddress string // the address for httpapi.Listen
	// PostgreSQLAddress is the listen address for the PostgreSQL protocol, or empty to disable it.
	PostgreSQLAddress string
	// NATSURL lists the NATS servers. If it is empty, a server is embedded: see events.Bus.
	NATSURL   string
	NATSPort  int
	NATSLogin events.Login
}

// Daemon holds the catalog, the listeners and an ingester for each configured cube.
type Daemon struct {
	Catalog *catalog.Catalog

	config         Config
	httpServer     *httpapi.Server
	postgresServer *pgwire.Server // nil if the PostgreSQL protocol is disabled
	metrics        *metrics
	ingesters      []*cubeIngester

	claimsMutex sync.Mutex
	claims      map[*cubeWatcher]string // the cube name of each watcher
}

// Open performs every step that an invalid config can fail. It writes to config.Dir only after it has validated
// the broker and listen addresses.
func Open(ctx context.Context, config Config) (_ *Daemon, err error) {
	d := &Daemon{config: config, claims: map[*cubeWatcher]string{}}
	cubes, problems := d.addIngesters()
	for i, c := range cubes {
		if c != nil {
			if err := d.claimCube(d.ingesters[i].watcher, c.Name); err != nil {
				return nil, err
			}
		}
	}
	openCatalog := config.CatalogOptions.Open
	if len(problems) > 0 && !slices.Contains(problems, nil) { // only a stored definition can be used
		openCatalog = config.CatalogOptions.OpenExisting
		stored, err := openCatalog(ctx, config.Dir)
		if err != nil {
			return nil, errors.Join(problems...)
		}
		_ = stored.Close() // only read
	}
	if err := d.pingKafka(ctx); err != nil {
		return nil, err
	}
	if d.httpServer, err = httpapi.Listen(config.HTTPAddress, config.Access); err != nil {
		return nil, err
	}
	if config.PostgreSQLAddress != "" {
		if d.postgresServer, err = pgwire.Listen(config.PostgreSQLAddress, config.Access); err != nil {
			return nil, errors.Join(err, d.closeListeners())
		}
	}
	if d.Catalog, err = openCatalog(ctx, config.Dir); err != nil {
		return nil, errors.Join(err, d.closeListeners())
	}
	d.metrics = newMetrics(d.Catalog.Statuses, config.Memory)
	if err := d.applyCubes(ctx, cubes, problems); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// addIngesters creates an ingester for each configured cube, and returns each one's cube and load error.
func (d *Daemon) addIngesters() (cubes []*cube.Cube, problems []error) {
	addIngester := func(path string) *cubeWatcher {
		w := &cubeWatcher{daemon: d, file: fileState{path: path}, reloads: make(chan struct{}, 1)}
		d.ingesters = append(d.ingesters, &cubeIngester{daemon: d, watcher: w})
		return w
	}
	for _, path := range d.config.CubeFiles {
		c, err := addIngester(path).readCubeFile()
		cubes, problems = append(cubes, c), append(problems, err)
	}
	for _, c := range d.config.Cubes {
		addIngester("")
		cubes, problems = append(cubes, c), append(problems, checkReadable(c, d.config.Kafka.Registry))
	}
	return cubes, problems
}

// applyCubes applies each cube to the catalog. It fails if no ingester has a usable definition.
func (d *Daemon) applyCubes(ctx context.Context, cubes []*cube.Cube, problems []error) error {
	hasCube := len(d.ingesters) == 0
	for i, ingester := range d.ingesters {
		if err := ingester.watcher.applyCube(ctx, cubes[i], problems[i]); err != nil {
			return err
		}
		_, problems[i] = ingester.watcher.getState()
		hasCube = hasCube || ingester.getCubeName() != "" && (problems[i] == nil || !d.config.UntilCaughtUp)
	}
	if !hasCube {
		return errors.Join(problems...)
	}
	for _, ingester := range d.ingesters {
		ingester.watcher.logProblem()
	}
	return nil
}

// claimCube fails if another watcher has the cube with that name.
func (d *Daemon) claimCube(w *cubeWatcher, name string) error {
	d.claimsMutex.Lock()
	defer d.claimsMutex.Unlock()
	delete(d.claims, w)
	if name != "" && slices.Contains(slices.Collect(maps.Values(d.claims)), name) {
		return fmt.Errorf("two of the cube files have the name %s", name)
	}
	d.claims[w] = name
	return nil
}

// ReloadCubeFiles requests a reload of all cube files and their lookups, even if they are unchanged.
func (d *Daemon) ReloadCubeFiles() {
	d.config.Log.Info("reloading the cube files")
	for _, ingester := range d.ingesters {
		select {
		case ingester.watcher.reloads <- struct{}{}:
		default: // one is pending
		}
	}
}

func (d *Daemon) pingKafka(ctx context.Context) error {
	config := d.config
	if len(d.ingesters) == 0 {
		return nil
	}
	if err := config.Kafka.Ping(ctx); err != nil || config.Kafka.Registry == nil {
		return err
	}
	err := config.Kafka.Registry.Ping(ctx)
	if err != nil && !errors.Is(err, schema.ErrMisconfigured) {
		config.Log.Warn("the schema registry is unavailable, so ingestion will wait for it", "cause", err)
		return nil
	}
	return err
}

// GetURL returns the base URL of the HTTP server.
func (d *Daemon) GetURL() string { return d.httpServer.GetURL() }

// Close closes the listeners and the catalog. Call it after Run has returned.
func (d *Daemon) Close() error { return errors.Join(d.closeListeners(), d.Catalog.Close()) }

func (d *Daemon) closeListeners() error {
	if d.postgresServer == nil {
		return d.httpServer.Close()
	}
	return errors.Join(d.httpServer.Close(), d.postgresServer.Close())
}

// Run blocks until ctx ends or, with UntilCaughtUp, until ingestion has caught up. It then commits the pending
// batches, and publishes their events. It returns an error only with UntilCaughtUp.
func (d *Daemon) Run(ctx context.Context) error {
	log := d.config.Log
	relay := &events.Bus{Catalog: d.Catalog, Dir: d.config.Dir, URL: d.config.NATSURL, Port: d.config.NATSPort, Login: d.config.NATSLogin, Access: d.config.Access, Log: log}
	merger := &merge.Worker{Catalog: d.Catalog, Memory: d.config.Memory.Merges, Log: log}
	engine := query.NewEngine(d.Catalog, d.config.Memory.Queries)
	defer engine.Close()
	service := httpapi.Service{Catalog: d.Catalog, Engine: engine, Log: log, Metrics: d.metrics.newHandler(), GetHealth: d.getHealth}
	service.History, service.OnlyProbes = new(httpapi.History), !d.config.Roles.HasAny(RoleServe)
	relay.OnSent = service.History.AddEvent
	if d.config.Roles.HasAny(RoleIngest, RoleMerge) {
		defer startBackground(ctx, relay.Run)()
	}
	if d.config.Roles.HasAny(RoleMerge) {
		defer startBackground(ctx, merger.Run)()
	}
	defer startBackground(ctx, func(ctx context.Context) { d.httpServer.Serve(ctx, service) })()
	defer startBackground(ctx, releaseIdleMemory)()
	if d.postgresServer != nil {
		defer startBackground(ctx, func(ctx context.Context) { d.postgresServer.Serve(ctx, d.Catalog, engine, log) })()
		log.Info("serving PostgreSQL's protocol", "address", d.postgresServer.GetAddress())
	}
	for _, ingester := range d.ingesters {
		defer startBackground(ctx, ingester.watcher.run)()
	}
	log.Info("serving", "url", d.GetURL(), "data", d.config.Dir, "memory", humanize.IBytes(uint64(d.config.Memory.Total)))

	err := d.runIngesters(ctx)
	if !d.config.UntilCaughtUp {
		<-ctx.Done()
	}
	return err
}

// runIngesters runs all ingesters to completion. The failure of one does not cancel the others.
func (d *Daemon) runIngesters(ctx context.Context) error {
	errs := make([]error, len(d.ingesters))
	var workers sync.WaitGroup
	for i, ingester := range d.ingesters {
		workers.Go(func() { errs[i] = ingester.run(ctx) })
	}
	workers.Wait()
	return errors.Join(errs...)
}

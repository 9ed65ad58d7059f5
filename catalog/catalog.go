// Package catalog is the commit point: the SQL database that records which files of the store make up each
// cube, and which records they contain.
//
// A file becomes visible when its row is committed as ready, and all related state changes in the same
// transaction. Outside database_sqlite.go and database_postgres.go, statements use only the SQL that both
// databases support. Times are Unix microseconds.
//
// A source file's name starts with the concern that it implements: definition, manifest, checkpoint, reject,
// job, outbox, lease, status or file. The database files are the layer that all concerns share.
package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"streamcube/internal/storage"
)

// Catalog is safe for concurrent use by goroutines, and by processes on one database. Each field is one
// concern. Commit changes several of them in one transaction.
type Catalog struct {
	Definitions *Definitions
	Manifest    *Manifest
	Checkpoints *Checkpoints
	Rejects     *Rejects
	Jobs        *JobQueue
	Outbox      *Outbox
	Leases      *Leases
	Statuses    *Statuses
	Files       *FileManager

	*database
}

// Definitions stores the versions of each cube and of its lookups.
type Definitions struct{ *database }

// Manifest lists the segments and dictionary chunks of each cube.
type Manifest struct{ *database }

// Checkpoints stores each cube's ingestion progress: its Kafka positions and its loaded files.
type Checkpoints struct {
	*database
	files   *FileManager
	rejects *Rejects
}

// Rejects lists the files of each cube's rejected records.
type Rejects struct {
	*database
	files *FileManager
}

// JobQueue stores the merge jobs.
type JobQueue struct{ *database }

// Outbox stores the unsent events.
type Outbox struct{ *database }

// Leases coordinates processes: a task lease elects one process to run a task, and a pin blocks file deletion.
type Leases struct{ *database }

// Statuses stores each cube's counters and computes its health.
type Statuses struct{ *database }

// FileManager writes and deletes the files of the store, each of which has a row for as long as it exists.
type FileManager struct {
	*database
	Store storage.Store
}

// database is the state that the concerns share: the connections, and this process's caches and leases.
type database struct {
	db              *sql.DB
	postgres        *postgresDialect // nil for SQLite
	identity        string
	getTime         func() time.Time
	rejectLimit     int64
	writerMutexes   sync.Map // lockName to *sync.Mutex
	definitionCache sync.Map // ID to Definition, which is immutable
	segmentCache    sync.Map // cube name to the ready []Segment last read
	lookupCache     sync.Map // lookupCacheKey to cachedLookup
	heartbeat       *heartbeat
}

// New returns the catalog in the SQLite database db, whose tables it creates or upgrades, with files as its
// store. It takes ownership of db.
func New(ctx context.Context, db *sql.DB, files storage.Store) (*Catalog, error) {
	c := Options{}.newCatalog(db)
	c.Files.Store = files
	if err := c.initializeDatabase(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return c, nil
}

func (o Options) newCatalog(db *sql.DB) *Catalog {
	d := &database{db: db, getTime: time.Now, rejectLimit: cmp.Or(o.RejectLimit, DefaultRejectLimit)}
	if o.Clock != nil {
		d.getTime = o.Clock
	}
	files := &FileManager{database: d}
	rejects := &Rejects{d, files}
	return &Catalog{
		Definitions: &Definitions{d}, Manifest: &Manifest{d}, Checkpoints: &Checkpoints{d, files, rejects}, Rejects: rejects,
		Jobs: &JobQueue{d}, Outbox: &Outbox{d}, Leases: &Leases{d}, Statuses: &Statuses{d}, Files: files, database: d,
	}
}

func (d *database) initializeDatabase(ctx context.Context) error {
	err := d.applyMigrations(ctx)
	if err == nil {
		d.heartbeat = startHeartbeat(d)
	}
	return err
}

// Close closes the database. Uncommitted files are left for SweepGarbage.
func (c *Catalog) Close() error {
	c.heartbeat.stop()
	return c.db.Close()
}

// ID identifies a definition, file or job. All kinds share one sequence, and a catalog never reuses an ID.
type ID int64

func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText encodes an ID as a string in JSON.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText parses a decimal ID.
func (id *ID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("id %q is not an integer", text)
	}
	*id = ID(n)
	return nil
}

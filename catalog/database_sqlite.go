package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"streamcube/internal/storage"
)

// The entries of a data directory.
const (
	DatabaseName = "catalog.db"
	StoreName    = "store"
)

// busyTimeout is how long to wait for another process's transaction.
const busyTimeout = 30 * time.Second

func (o Options) openDirectory(ctx context.Context, dir string, create bool) (*Catalog, error) {
	path := filepath.Join(dir, DatabaseName)
	if err := o.prepareDirectory(ctx, dir, create); err != nil {
		return nil, err
	}
	db, err := openSQLite(ctx, NewSQLiteConnector(dir))
	if err != nil {
		return nil, fmt.Errorf("opening the data directory %s: %w", dir, err)
	}
	c := o.newCatalog(db)
	if err := c.initializeDatabase(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return c, nil
}

// prepareDirectory creates the database's file if there is none, and keeps other users from reading it.
func (o Options) prepareDirectory(ctx context.Context, dir string, create bool) error {
	path := filepath.Join(dir, DatabaseName)
	info, err := os.Stat(path)
	if err == nil && info.Size() > 0 {
		for _, suffix := range []string{"", "-wal", "-shm"} { // SQLite creates the others with the database's mode
			if info.Mode()&0o007 != 0 {
				_ = os.Chmod(path+suffix, info.Mode()&^0o007) // fails unless this user owns the file
			}
		}
		return nil
	}
	// The store is listed before the second Stat, since a process that creates both writes the database first.
	entries, _ := storage.NewDisk(filepath.Join(dir, StoreName)).List(ctx, "")
	switch info, err = os.Stat(path); {
	case err == nil && info.Size() > 0:
		return nil
	case slices.ContainsFunc(entries, isMarkerOrDataFile):
		return fmt.Errorf("the catalog %s is missing or empty, but %s has its files: restore it from a backup, "+
			"or delete the data directory to start again", path, filepath.Join(dir, StoreName))
	case err == nil:
		return nil
	case !create && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not a data directory, since it %w", dir, ErrNoCatalog)
	}
	if err := createDatabaseFile(path); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("creating the data directory %s: %w", dir, err)
	}
	if o.OnCreate != nil {
		o.OnCreate(dir)
	}
	return nil
}

func createDatabaseFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	return file.Close()
}

// truncateLog removes old page versions from SQLite's write-ahead log. PostgreSQL vacuums automatically.
func (d *database) truncateLog(ctx context.Context) error {
	if d.postgres != nil {
		return nil
	}
	_, err := d.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return wrapDatabaseError(ctx, err)
}

// NewSQLiteConnector returns a connector to the database of a data directory, for New.
func NewSQLiteConnector(dir string) driver.Connector {
	return sqliteConnector(filepath.Join(dir, DatabaseName))
}

type sqliteConnector string

func (sqliteConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (f sqliteConnector) Connect(ctx context.Context) (driver.Conn, error) {
	settings := url.Values{
		"mode":          {"rw"},        // a file that was deleted must not be created again, empty
		"_txlock":       {"immediate"}, // locks at BEGIN, since upgrading a read lock can fail without waiting
		"_busy_timeout": {fmt.Sprint(busyTimeout.Milliseconds())},
		"_pragma":       {"synchronous(FULL)", "foreign_keys(ON)", "secure_delete(ON)", "journal_size_limit(16777216)"},
	}
	path := strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23").Replace(filepath.ToSlash(string(f)))
	connector, err := sqlite.NewConnector("file:" + path + "?" + settings.Encode())
	if err != nil {
		return nil, err
	}
	return connector.Connect(ctx)
}

func openSQLite(ctx context.Context, connector driver.Connector) (*sql.DB, error) {
	db := sql.OpenDB(connector)
	deadline := time.Now().Add(busyTimeout)
	err := setFileFormat(ctx, db)
	// When processes race to change the journal mode, SQLite fails one without waiting.
	for isBusy(err) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
		err = setFileFormat(ctx, db)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// setFileFormat sets the persistent options of a new database: WAL mode, so that readers never wait for the
// writer, and auto-vacuum, so that the file shrinks as rows are deleted.
func setFileFormat(ctx context.Context, db *sql.DB) error {
	var mode string
	if err := db.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode); err != nil || mode == "wal" {
		return err
	}
	_, err := db.ExecContext(ctx, `PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL`)
	return err
}

func isBusy(err error) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && cause.Code()&0xff == sqlite3.SQLITE_BUSY
}

// listIntegrityErrors returns SQLite's structural errors. It checks nothing in PostgreSQL, where the server is
// responsible.
func (t *tx) listIntegrityErrors() []string {
	if t.database.postgres != nil {
		return nil
	}
	return slices.DeleteFunc(queryColumn[string](t, `PRAGMA integrity_check`), func(line string) bool { return line == "ok" })
}

func (t *tx) countColumns(table string) (count int) {
	t.queryRow(`SELECT COUNT(*) FROM pragma_table_info($1)`, table).scanColumns(&count)
	return count
}

package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"streamcube/internal/netpolicy"
	"streamcube/internal/storage"
)

// Options configures a catalog. DatabaseURL and StoreURL replace parts of the data directory with servers that
// several machines can share.
type Options struct {
	// DatabaseURL is a PostgreSQL URL to use instead of SQLite.
	DatabaseURL string
	// StoreURL is an s3:// or file:// URL to use instead of the data directory's store. The catalog records it.
	StoreURL string
	// CacheBytes is the maximum size of the S3 read cache in the data directory.
	CacheBytes int64
	// Network lists the hosts to which database and store credentials may be sent without verified TLS.
	Network netpolicy.Policy
	// RejectLimit is the maximum stored size of a cube's rejects in bytes; 0 selects DefaultRejectLimit.
	RejectLimit int64
	// Clock, if set, replaces the clock of the machine or of the PostgreSQL server, for tests.
	Clock func() time.Time
	// OnCreate, if set, is called when Open has created a catalog in a data directory.
	OnCreate func(dir string)
}

// Open opens a data directory, and creates it if it does not exist.
func Open(ctx context.Context, dir string) (*Catalog, error) { return Options{}.Open(ctx, dir) }

// Open opens a catalog, creates it if it does not exist, and checks that the store is reachable.
func (o Options) Open(ctx context.Context, dir string) (*Catalog, error) {
	return o.openCatalog(ctx, dir, true)
}

// OpenExisting fails with ErrNoCatalog instead of creating a catalog, and does not check that the store is reachable.
func (o Options) OpenExisting(ctx context.Context, dir string) (*Catalog, error) {
	return o.openCatalog(ctx, dir, false)
}

// CheckURLs validates DatabaseURL and StoreURL. Its errors contain no secrets.
func (o Options) CheckURLs() (err error) {
	if o.DatabaseURL != "" {
		_, _, err = o.parsePostgresURL()
	}
	if err == nil && o.StoreURL != "" {
		_, err = storage.ParseAddress(o.StoreURL)
	}
	return err
}

func (o Options) openCatalog(ctx context.Context, dir string, create bool) (c *Catalog, err error) {
	if o.DatabaseURL == "" {
		c, err = o.openDirectory(ctx, dir, create)
	} else {
		c, err = o.openPostgres(ctx, create)
	}
	if err != nil {
		return nil, err
	}
	if err := o.attachStore(ctx, c, dir, create); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// attachStore opens the catalog's recorded store, or records the first one. Processes with different stores
// would commit files that the others cannot find.
func (o Options) attachStore(ctx context.Context, c *Catalog, dir string, isWriter bool) error {
	var recorded, upgrade string
	err := c.runReadTx(ctx, func(t *tx) {
		recorded, c.identity, upgrade = t.getSetting("store"), t.getSetting("identity"), t.getSetting(format1RejectsSetting)
	})
	if err != nil {
		return err
	}
	address := recorded // "" for the data directory's own store
	if o.StoreURL != "" {
		if address, err = storage.ParseAddress(o.StoreURL); err != nil {
			return err
		}
	}
	if address == "" && c.postgres != nil {
		return ErrStoreRequired
	}
	checked := &checkedStore{files: c.Files, address: cmp.Or(address, filepath.Join(dir, StoreName))}
	checked.Store, err = storage.Open(ctx, checked.address, storage.RemoteOptions{LocalDirectory: dir, CacheBytes: o.CacheBytes, Network: o.Network, Ping: isWriter})
	if err != nil {
		return err
	}
	if c.identity == "" || address != recorded && (isWriter || !storage.IsSameLocation(address, recorded)) {
		if err := c.runExclusiveTx(ctx, func(t *tx) { t.recordStore(address) }); err != nil {
			return err
		}
	}
	c.Files.Store = checked
	if isWriter || address == "" { // any other store is checked on first use, since the caller may not need it
		err = checked.checkIdentity(ctx)
	}
	if err == nil && upgrade != "" {
		err = c.Rejects.moveFormat1Rows(ctx)
	}
	return err
}

func (t *tx) recordStore(address string) {
	recorded := t.getSetting("store")
	// A recorded store that failed the identity check may still be replaced.
	if (t.getSetting(storeMarkedSetting) != "" || len(t.listCubeNames()) > 0) && !storage.IsSameLocation(address, recorded) {
		t.setError(fmt.Errorf("%w %s, not in %s", ErrStoreMismatch, cmp.Or(recorded, "its data directory"), address))
	}
	t.putSetting("store", address)
	t.execSQL(`INSERT INTO settings VALUES ('identity', $1) ON CONFLICT DO NOTHING`, strings.ToLower(rand.Text()[:8]))
	t.database.identity = t.getSetting("identity")
}

func (t *tx) putSetting(name, value string) {
	t.execSQL(`INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`, name, value)
}

func (t *tx) getSetting(name string) (value string) {
	t.queryRow(`SELECT value FROM settings WHERE name = $1`, name).scanColumns(&value)
	return value
}

// GetSharedIdentity returns the catalog's unique identity, and reports whether processes on other machines can
// use the catalog.
func (c *Catalog) GetSharedIdentity() (identity string, ok bool) {
	return c.identity, c.postgres != nil
}

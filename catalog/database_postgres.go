package catalog

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/zeebo/xxh3"
)

const (
	defaultSchema  = "streamcube"
	connectTimeout = 10 * time.Second
	// transactionTimeout detects a server that has failed without closing its connections.
	transactionTimeout = time.Minute
	// maxConnections limits the connections of one process, for readers and writers together.
	maxConnections = 4

	// beginReadSQL selects the schema $1 for this transaction only, and returns the server's time.
	beginReadSQL = `SELECT set_config('search_path', $1, true), (EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::BIGINT`
	// beginWriteSQL is beginReadSQL for a writer. The server aborts a transaction that idles with its locks, and
	// syncs every commit.
	beginWriteSQL = beginReadSQL + `, set_config('idle_in_transaction_session_timeout', '5s', true),
		set_config('synchronous_commit', COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on'), true) `
	// $2 is the key of catalogLock, which every other writer shares. CASE takes it before the key $3.
	catalogLockClause = `FROM pg_advisory_xact_lock($2)`
	sharedLockClause  = `FROM pg_advisory_xact_lock_shared($2)`
	namedLockClause   = `WHERE CASE WHEN pg_advisory_xact_lock_shared($2) IS NOT NULL THEN pg_advisory_xact_lock($3) IS NOT NULL END`
)

var (
	// In any other URL, part of a password could be parsed as a host or database name, which appear in errors.
	postgresURLPattern = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)
	schemaNamePattern  = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
)

// postgresDialect is the state of a catalog in PostgreSQL that one in SQLite does not need.
type postgresDialect struct {
	schema string
	clock  func() time.Time // nil for the server's
}

// parsePostgresURL returns the connection's settings, and the catalog's schema. The settings leave no
// state in a session, since a pooler may run each transaction in a different one.
func (o Options) parsePostgresURL() (config *pgx.ConnConfig, schema string, err error) {
	config, err = pgx.ParseConfig(o.DatabaseURL)
	if err != nil || !postgresURLPattern.MatchString(o.DatabaseURL) { // The parser's error may quote the password.
		return nil, "", errors.New("invalid catalog URL: expected one such as postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=verify-full, " +
			"with special characters %-encoded, and any file that it names readable")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // uses only the unnamed statement
	}
	settings := config.RuntimeParams
	settings["application_name"] = cmp.Or(settings["application_name"], "streamcube")
	if schema = cmp.Or(settings["search_path"], defaultSchema); !schemaNamePattern.MatchString(schema) {
		return nil, "", errors.New("the catalog's search_path must be one schema, named with a-z, 0-9 and _")
	}
	delete(settings, "search_path")
	return config, schema, o.checkPassword(&config.Config)
}

// checkPassword rejects a config that may send its password to an unverified server, which can
// request it in plain text unless require_auth permits only SCRAM.
func (o Options) checkPassword(config *pgconn.Config) error {
	if config.Password == "" || config.RequireAuth == "scram-sha-256" {
		return nil
	}
	primary := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, server := range append([]*pgconn.FallbackConfig{primary}, config.Fallbacks...) {
		if network, _ := pgconn.NetworkAddress(server.Host, server.Port); network == "unix" || verifiesServer(server.TLSConfig) {
			continue
		}
		const remedy = "add sslmode=verify-full or require_auth=scram-sha-256 to --catalog"
		if err := o.Network.CheckPlaintext(server.Host, "the PostgreSQL password", remedy); err != nil {
			return err
		}
	}
	return nil
}

// verifiesServer returns true for sslmode=verify-full, and for verify-ca with an sslrootcert: against the
// system's roots, verify-ca accepts the certificate of any host.
func verifiesServer(config *tls.Config) bool {
	return config != nil && (!config.InsecureSkipVerify || config.VerifyPeerCertificate != nil && config.RootCAs != nil)
}

func (o Options) openPostgres(ctx context.Context, create bool) (*Catalog, error) {
	config, schema, err := o.parsePostgresURL()
	if err != nil {
		return nil, err
	}
	c := o.newCatalog(stdlib.OpenDB(*config))
	c.postgres = &postgresDialect{schema, o.Clock}
	c.db.SetMaxOpenConns(maxConnections)
	c.db.SetMaxIdleConns(maxConnections)
	var exists bool
	err = c.runReadTx(ctx, func(t *tx) { t.queryRow(`SELECT to_regclass('migrations') IS NOT NULL`).scanColumns(&exists) })
	switch {
	case err != nil || exists:
	case create && o.StoreURL == "":
		err = ErrStoreRequired
	case create:
		err = c.runExclusiveTx(ctx, (*tx).createSchema)
	default:
		err = fmt.Errorf("schema %s %w", c.postgres.schema, ErrNoCatalog)
	}
	if err == nil {
		err = c.initializeDatabase(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the catalog in PostgreSQL at %s:%d: %w", config.Host, config.Port, err), c.db.Close())
	}
	return c, nil
}

// createSchema checks for the schema first, since even IF NOT EXISTS requires the CREATE privilege.
func (t *tx) createSchema() {
	schema := t.database.postgres.schema
	if !t.queryRow(`SELECT 1 FROM pg_namespace WHERE nspname = $1`, schema).scanColumns(new(int)) {
		t.execSQL(`CREATE SCHEMA ` + pgx.Identifier{schema}.Sanitize())
	}
}

// createIDSequence replaces the table ids, whose one row would make all writers wait for each other.
func (t *tx) createIDSequence() {
	if t.database.postgres != nil {
		t.execSQL(`CREATE SEQUENCE id_sequence; SELECT setval('id_sequence', last + 1, false) FROM ids; DROP TABLE ids`)
	}
}

// getSkipLockedClause returns the clause that makes a SELECT lock its rows and skip those that another writer
// has locked.
func (t *tx) getSkipLockedClause() string {
	if t.database.postgres == nil {
		return ""
	}
	return ` FOR UPDATE SKIP LOCKED`
}

// beginTx selects the schema, acquires lock and reads the server's clock, so that leases, grace periods and
// retention use one clock in all processes.
func (p *postgresDialect) beginTx(t *tx, lock *lockName) {
	getKey := func(name lockName) int64 {
		return int64(xxh3.HashString(strings.TrimSpace("streamcube " + p.schema + " " + string(name))))
	}
	columns := []any{new(string), &t.now, new(string), new(string)}
	switch {
	case lock == nil:
		t.queryRow(beginReadSQL, p.schema).scanColumns(columns[:2]...)
	case *lock == catalogLock:
		t.queryRow(beginWriteSQL+catalogLockClause, p.schema, getKey(catalogLock)).scanColumns(columns...)
	case *lock == noLock:
		t.queryRow(beginWriteSQL+sharedLockClause, p.schema, getKey(catalogLock)).scanColumns(columns...)
	default:
		t.queryRow(beginWriteSQL+namedLockClause, p.schema, getKey(catalogLock), getKey(*lock)).scanColumns(columns...)
	}
	if p.clock != nil {
		t.now = p.clock().UnixMicro()
	}
}

// runTxWithTimeout is runTx, limited to transactionTimeout in PostgreSQL.
func (d *database) runTxWithTimeout(ctx context.Context, lock *lockName, body func(*tx)) error {
	if d.postgres == nil {
		return d.runTx(ctx, lock, body)
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	err := d.runTx(timeoutCtx, lock, body)
	if err != nil && timeoutCtx.Err() != nil && ctx.Err() == nil {
		return DatabaseError{fmt.Errorf("PostgreSQL did not respond within %s", transactionTimeout)}
	}
	return err
}

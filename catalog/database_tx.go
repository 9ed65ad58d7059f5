package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// tx is a transaction with a sticky error. After the first error, statements are skipped, queries return no
// rows, and the transaction rolls back.
type tx struct {
	database *database
	ctx      context.Context
	sql      *sql.Tx
	now      int64
	err      error

	isReadOnly bool
	// clock is set by readClock. isClockStale reports whether it differs enough from the stored state to be stored.
	clock        *clockState
	isClockStale bool
	// newDefinition is not cached until it is committed, since a rollback frees its ID.
	newDefinition   Definition
	commitCallbacks []func()
}

var (
	readTxOptions = &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	// A writer must see what the previous holder of its lock committed while it waited.
	writeTxOptions = &sql.TxOptions{Isolation: sql.LevelReadCommitted}
)

// runReadTx runs body on one consistent view of the catalog.
func (d *database) runReadTx(ctx context.Context, body func(*tx)) error {
	return d.runTxWithTimeout(ctx, nil, body)
}

// runTx runs body in a write transaction with lock, or in a read transaction if lock is nil.
func (d *database) runTx(ctx context.Context, lock *lockName, body func(*tx)) error {
	options := writeTxOptions
	if lock == nil {
		options = readTxOptions
	}
	sqlTx, err := d.db.BeginTx(ctx, options)
	if err != nil {
		return wrapDatabaseError(ctx, err)
	}
	defer sqlTx.Rollback() //nolint:errcheck // The error that caused the rollback is returned.
	t := &tx{database: d, ctx: ctx, sql: sqlTx, now: d.getTime().UnixMicro(), isReadOnly: options.ReadOnly}
	if d.postgres != nil {
		d.postgres.beginTx(t, lock)
	}
	if body(t); t.err != nil {
		return t.err
	}
	if err := sqlTx.Commit(); err != nil {
		return wrapDatabaseError(ctx, err)
	}
	for _, callback := range t.commitCallbacks {
		callback()
	}
	return nil
}

// addCommitCallback defers a change to this process's caches until the transaction has committed.
func (t *tx) addCommitCallback(callback func()) {
	t.commitCallbacks = append(t.commitCallbacks, callback)
}

// wrapDatabaseError returns the context's error if cancellation interrupted the statement, and otherwise a
// DatabaseError.
func wrapDatabaseError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return DatabaseError{err}
}

func (t *tx) setError(err error) {
	if t.err == nil {
		t.err = err
	}
}

// setDatabaseError fails the transaction with a DatabaseError, unless err is nil.
func (t *tx) setDatabaseError(err error) { t.setError(wrapDatabaseError(t.ctx, err)) }

// checkPrecondition fails the transaction with ErrStale unless isSatisfied.
func (t *tx) checkPrecondition(isSatisfied bool, format string, args ...any) {
	if !isSatisfied {
		t.setError(fmt.Errorf("%w: %s", ErrStale, fmt.Sprintf(format, args...)))
	}
}

// execSQL runs a statement, and reports whether it changed a row.
func (t *tx) execSQL(statement string, args ...any) bool {
	return t.execAndCountRows(statement, args...) > 0
}

// execAndCountRows runs a statement, and returns the number of rows that it changed.
func (t *tx) execAndCountRows(statement string, args ...any) int64 {
	if t.err != nil {
		return 0
	}
	return t.countAffectedRows(t.sql.ExecContext(t.ctx, statement, args...))
}

// prepareStatement returns the equivalent of execSQL for a statement that is run many times.
func (t *tx) prepareStatement(statement string) func(args ...any) bool {
	if t.database.postgres != nil { // A named statement would outlive the transaction in a pooler's session.
		return func(args ...any) bool { return t.execSQL(statement, args...) }
	}
	prepared, err := t.sql.PrepareContext(t.ctx, statement) //nolint:sqlclosecheck // The transaction closes it.
	t.setDatabaseError(err)
	return func(args ...any) bool {
		return t.err == nil && t.countAffectedRows(prepared.ExecContext(t.ctx, args...)) > 0
	}
}

func (t *tx) countAffectedRows(result sql.Result, err error) (rowCount int64) {
	if err == nil {
		rowCount, err = result.RowsAffected()
	}
	t.setDatabaseError(err)
	return rowCount
}

// resultRow is a row of a query's result, which may be absent.
type resultRow struct {
	tx   *tx
	scan func(...any) error
}

func (t *tx) queryRow(query string, args ...any) resultRow {
	if t.err != nil {
		return resultRow{t, func(...any) error { return sql.ErrNoRows }}
	}
	return resultRow{t, t.sql.QueryRowContext(t.ctx, query, args...).Scan}
}

// scanColumns reads the row's columns, and reports whether there was a row.
func (r resultRow) scanColumns(columns ...any) bool {
	err := r.scan(columns...)
	if !errors.Is(err, sql.ErrNoRows) {
		r.tx.setDatabaseError(err)
	}
	return err == nil
}

// forEachRow calls visitRow for each row of a query. visitRow must not run statements.
func (t *tx) forEachRow(visitRow func(resultRow), query string, args ...any) {
	if t.err != nil {
		return
	}
	rows, err := t.sql.QueryContext(t.ctx, query, args...)
	if t.setDatabaseError(err); err != nil {
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		visitRow(resultRow{t, rows.Scan})
	}
	t.setDatabaseError(rows.Err())
}

// queryRows returns an item for each row of a query. getScanTargets returns the item's field for each column.
func queryRows[T any](t *tx, getScanTargets func(*T) []any, query string, args ...any) []T {
	var items []T
	t.forEachRow(func(r resultRow) {
		var item T
		r.scanColumns(getScanTargets(&item)...)
		items = append(items, item)
	}, query, args...)
	return items
}

// queryColumn is queryRows for a query of one column.
func queryColumn[T any](t *tx, query string, args ...any) []T {
	return queryRows(t, func(item *T) []any { return []any{item} }, query, args...)
}

func (t *tx) requireCube(cube string) {
	if !t.queryRow(`SELECT 1 FROM cubes WHERE name = $1`, sanitizeText(cube)).scanColumns(new(int)) {
		t.setError(t.newUnknownCubeError(cube))
	}
}

func (t *tx) allocateID() (id ID) {
	statement := `UPDATE ids SET last = last + 1 RETURNING last`
	if t.database.postgres != nil { // a sequence takes no lock
		statement = `SELECT nextval('id_sequence')`
	}
	t.queryRow(statement).scanColumns(&id)
	return id
}

func (t *tx) getLastID() (id ID) {
	query := `SELECT last FROM ids`
	if t.database.postgres != nil {
		query = `SELECT last_value FROM id_sequence`
	}
	t.queryRow(query).scanColumns(&id)
	return id
}

// getTimeBefore returns the transaction's start time minus d, in microseconds.
func (t *tx) getTimeBefore(d time.Duration) int64 { return t.now - d.Microseconds() }

func (t *tx) encodeJSON(v any) string {
	text, err := json.Marshal(v)
	t.setError(err)
	return string(text)
}

// jsonScanner reads a column of JSON into its target.
type jsonScanner struct{ target any }

func (j jsonScanner) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.target)
}

// microsScanner reads a column of microseconds into a time, which stays zero for 0.
type microsScanner struct{ target *time.Time }

func (m microsScanner) Scan(column any) error {
	if n, _ := column.(int64); n != 0 {
		*m.target = time.UnixMicro(n).UTC()
	}
	return nil
}

// sanitizeText replaces invalid UTF-8 and NUL bytes, which user input may contain and a TEXT column cannot store.
func sanitizeText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

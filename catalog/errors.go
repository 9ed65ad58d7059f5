package catalog

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// These errors state the cause. admin.AddAdvice appends the command or flag that resolves it.
var (
	// ErrStale means that a commit's precondition no longer holds. Nothing was committed: read the catalog again and retry.
	ErrStale = errors.New("the catalog was modified concurrently")
	// ErrRedefined means that an operation's definition is no longer its cube's current one.
	ErrRedefined = errors.New("was redefined or dropped by another command")
	// ErrNotFound means that a cube, segment or job does not exist.
	ErrNotFound = errors.New("not found")
	// ErrSegmentNotFound is the ErrNotFound of a segment.
	ErrSegmentNotFound = fmt.Errorf("%w", ErrNotFound)
	// ErrAlreadyLoaded means that the content of one of an edit's files is already in the cube.
	ErrAlreadyLoaded = errors.New("was loaded meanwhile")
	// ErrDataLoss means that a change would delete or discard events, and the caller has not allowed that.
	ErrDataLoss = errors.New("refused to prevent data loss")
	// ErrStopped matches every StoppedError.
	ErrStopped = errors.New("is stopped")

	// ErrNoCatalog is returned by OpenExisting for a directory or schema that has no catalog.
	ErrNoCatalog = errors.New("has no catalog")
	// ErrStoreRequired means that a new catalog in PostgreSQL has no Options.StoreURL.
	ErrStoreRequired = errors.New("a new catalog in PostgreSQL needs a store")
	// ErrStoreMismatch means that Options.StoreURL differs from the store that the catalog has recorded.
	ErrStoreMismatch = errors.New("this catalog keeps its files in")
)

// StoppedError is returned for a cube whose ingestion is stopped until ResumeCube.
type StoppedError struct {
	Cube, Cause string
	// NeedsStartPosition is set if the user must choose where the partitions continue.
	NeedsStartPosition bool
}

func (e *StoppedError) Error() string {
	return fmt.Sprintf("cube %s %v: %s", e.Cube, ErrStopped, e.Cause)
}
func (e *StoppedError) Unwrap() error { return ErrStopped }

// RejectLimitError is returned for an edit that would make a cube's rejects exceed Limit bytes.
type RejectLimitError struct {
	Cube  string
	Limit int64
}

func (e *RejectLimitError) Error() string {
	return fmt.Sprintf("the rejects of cube %s would exceed the limit of %s", e.Cube, humanize.IBytes(uint64(e.Limit)))
}

// ConcurrentLoadError means that other loads have committed Files, which the edit's Preconditions do not list.
// The edit's files are kept, and it may be committed again.
type ConcurrentLoadError struct{ Files []LoadedFile }

func (e *ConcurrentLoadError) Error() string {
	return fmt.Sprintf("%d other files %v", len(e.Files), ErrAlreadyLoaded)
}

// DatabaseError is a failure of the database, as opposed to a validation error: a retry may succeed.
type DatabaseError struct{ Err error }

func (e DatabaseError) Error() string { return "catalog: " + e.Err.Error() }
func (e DatabaseError) Unwrap() error { return e.Err }

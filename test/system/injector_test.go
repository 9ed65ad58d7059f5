package system

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/test/storagetest"
)

type fault string

const (
	noFault   fault = ""
	diskFull  fault = "disk full"  // one step fails
	ioError   fault = "I/O error"  // one step fails; a commit is applied despite the error
	powerLoss fault = "power loss" // the process crashes, and unsynced bytes are lost
	tornWrite fault = "torn write" // like powerLoss, but half of the unsynced bytes and a commit in progress persist
)

var errCrashed = errors.New("the process has crashed")

// faultInjector wraps a store and a database, and injects a fault at step faultStep.
type faultInjector struct {
	dir       string
	disk      *storagetest.Memory
	fault     fault
	faultStep int

	mu          sync.Mutex
	steps       []string
	crashedDisk *storagetest.Memory // the store's state after a crash
}

func (m *faultInjector) recordStep(step, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.crashedDisk != nil {
		return errCrashed
	}
	if m.steps = append(m.steps, step+" "+name); len(m.steps) != m.faultStep {
		return nil
	}
	switch m.fault {
	case diskFull:
		return syscall.ENOSPC
	case powerLoss, tornWrite:
		m.crashedDisk = m.disk.SimulateCrash(m.fault == tornWrite)
	}
	return syscall.EIO
}

func (m *faultInjector) openCatalog(t *testing.T) *catalog.Catalog {
	c, err := catalog.New(t.Context(), sql.OpenDB(connector{catalog.NewSQLiteConnector(m.dir), m}), m.disk)
	require.NoError(t, err)
	return c
}

// recoverFromFault disables fault injection, and continues with the data that survived.
func (m *faultInjector) recoverFromFault() {
	if m.crashedDisk != nil {
		m.disk = m.crashedDisk
	}
	m.crashedDisk, m.faultStep, m.disk.BeforeStep = nil, -1, nil
}

// connector records each commit of a write transaction as a step of the injector.
type connector struct {
	driver.Connector
	injector *faultInjector
}

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return connection{conn.(driverConn), c.injector}, nil
}

type connection struct {
	driverConn
	injector *faultInjector
}

func (c connection) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.driverConn.BeginTx(ctx, options)
	if err != nil || options.ReadOnly {
		return tx, err
	}
	return transaction{tx, c.injector}, nil
}

type transaction struct {
	driver.Tx
	injector *faultInjector
}

func (tx transaction) Commit() error {
	err := tx.injector.recordStep("commit", "catalog")
	if isAmbiguous := tx.injector.fault == ioError || tx.injector.fault == tornWrite; err == nil || isAmbiguous && !errors.Is(err, errCrashed) {
		return errors.Join(err, tx.Tx.Commit())
	}
	return errors.Join(err, tx.Rollback())
}

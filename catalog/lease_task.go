package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"
)

// ErrLeaseHeld is returned when another process holds a task's lease.
var ErrLeaseHeld = errors.New("another process holds the task's lease")

// taskLeaseTimeout is how long a task lease stays valid after its last heartbeat.
const taskLeaseTimeout = 10 * time.Second

// RunWithLease runs task while this process holds the lease taskName, or fails with ErrLeaseHeld. The task's
// context is canceled if the lease is lost. A suspended holder detects the loss late, so task must tolerate
// two concurrent runs.
func (l *Leases) RunWithLease(ctx context.Context, taskName string, task func(context.Context) error) error {
	holder, uncanceledCtx := rand.Text(), context.WithoutCancel(ctx)
	if err := l.acquireLease(uncanceledCtx, taskName, holder); err != nil {
		return err
	}
	leaseCtx, cancel := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() { cancel(l.renewLeasePeriodically(leaseCtx, taskName, holder)) })
	err := task(leaseCtx)
	cancel(nil)
	renewer.Wait()
	if errors.Is(context.Cause(leaseCtx), ErrLeaseHeld) {
		return ErrLeaseHeld
	}
	// If this fails, the lease expires.
	_ = l.runWriteTx(uncanceledCtx, noLock, func(t *tx) { t.execSQL(`DELETE FROM duties WHERE name = $1 AND holder = $2`, taskName, holder) })
	return err
}

func (l *Leases) renewLeasePeriodically(ctx context.Context, taskName, holder string) error {
	for ticks := time.Tick(heartbeatInterval); ; {
		select {
		case <-ticks:
			if err := l.acquireLease(ctx, taskName, holder); errors.Is(err, ErrLeaseHeld) {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// acquireLease acquires or renews a lease. It checks in a read transaction first, so that waiting processes
// block no writer.
func (l *Leases) acquireLease(ctx context.Context, taskName, holder string) error {
	requireAvailable := func(t *tx) {
		if t.queryRow(`SELECT 1 FROM duties WHERE name = $1 AND holder <> $2 AND heartbeat >= $3`, taskName, holder, t.getTimeBefore(taskLeaseTimeout)).scanColumns(new(int)) {
			t.setError(ErrLeaseHeld)
		}
	}
	if err := l.runReadTx(ctx, requireAvailable); err != nil {
		return err
	}
	return l.runWriteTx(ctx, lockName("lease "+taskName), func(t *tx) {
		requireAvailable(t)
		t.execSQL(`INSERT INTO duties VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET holder = $2, heartbeat = $3`, taskName, holder, t.now)
	})
}

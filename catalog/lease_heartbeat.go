package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	heartbeatInterval = 2 * time.Second
	// jobLeaseTimeout is how long a job's lease stays valid after its last heartbeat. Two workers on one job only
	// duplicate work, so it can be short.
	jobLeaseTimeout = 10 * time.Second
	// fileLeaseTimeout is how long the lease of a building file or a pin stays valid after its last heartbeat.
	fileLeaseTimeout = 2 * time.Minute
)

// leaseKind identifies the table, column and rows that a heartbeat updates.
type leaseKind struct{ table, column, condition string }

var (
	fileLeaseKind = leaseKind{"files", "since", `state = 'building'`}
	jobLeaseKind  = leaseKind{"jobs", "since", `state = 'running'`}
	pinLeaseKind  = leaseKind{"pins", "heartbeat", `TRUE`}
)

// heartbeat renews the leases that this process holds. Those of a terminated process expire.
type heartbeat struct {
	stop func()

	mu     sync.Mutex
	leases map[ID]leaseKind
}

func startHeartbeat(d *database) *heartbeat {
	ctx, cancel := context.WithCancel(context.Background())
	var renewer sync.WaitGroup
	h := &heartbeat{leases: map[ID]leaseKind{}, stop: func() { cancel(); renewer.Wait() }}
	renewer.Go(func() {
		for ticks := time.Tick(heartbeatInterval); ctx.Err() == nil; {
			select {
			case <-ticks:
				h.renewLeases(ctx, d)
			case <-ctx.Done():
			}
		}
	})
	return h
}

func (h *heartbeat) renewLeases(ctx context.Context, d *database) {
	h.mu.Lock()
	leases := maps.Clone(h.leases)
	h.mu.Unlock()
	if len(leases) == 0 {
		return
	}
	// The next tick retries. If a lease expires first, the commit that requires it fails.
	_ = d.runWriteTx(ctx, noLock, func(t *tx) {
		for _, id := range slices.Sorted(maps.Keys(leases)) {
			kind := leases[id] // A locked row is being committed or released. Waiting for it could deadlock.
			t.execSQL(fmt.Sprintf(`UPDATE %s SET %s = $1 WHERE id IN (SELECT id FROM %[1]s WHERE id = $2 AND %[3]s%s)`,
				kind.table, kind.column, kind.condition, t.getSkipLockedClause()), t.now, id)
		}
	})
}

func (h *heartbeat) addLease(id ID, kind leaseKind) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leases[id] = kind
}

func (h *heartbeat) removeLeases(ids ...ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		delete(h.leases, id)
	}
}

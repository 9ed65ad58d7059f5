package server

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// The process is idle if it allocates at most maxIdleAllocationBytes in one idleCheckInterval.
	idleCheckInterval      = 5 * time.Second
	maxIdleAllocationBytes = 8 << 20
	// maxIdleHeapBytes is the heap size that an idle process may retain without a forced collection.
	maxIdleHeapBytes = 32 << 20
)

// releaseIdleMemory returns unused heap memory to the operating system when the process is idle. The runtime would
// take many minutes, since it starts collections in response to allocation.
func releaseIdleMemory(ctx context.Context) {
	var previous, current runtime.MemStats
	var retainedBytes uint64 // the heap size after the last release
	runPeriodically(ctx, idleCheckInterval, func() {
		previous = current
		runtime.ReadMemStats(&current)
		if current.TotalAlloc-previous.TotalAlloc > maxIdleAllocationBytes || current.HeapSys-current.HeapReleased < max(maxIdleHeapBytes, retainedBytes+maxIdleAllocationBytes) {
			return
		}
		runtime.GC() // a sync.Pool is emptied only by the second collection
		debug.FreeOSMemory()
		runtime.ReadMemStats(&current)
		retainedBytes = current.HeapSys - current.HeapReleased
	})
}

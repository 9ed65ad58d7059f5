package build

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// runParallel calls work for each i in [0, taskCount), on up to GOMAXPROCS goroutines.
func runParallel(taskCount int, work func(i int)) {
	_ = tryRunParallel(taskCount, func(i int) error { work(i); return nil })
}

// tryRunParallel is runParallel, but starts no more tasks after the first error, which it returns.
func tryRunParallel(taskCount int, work func(i int) error) error {
	var next atomic.Int64
	var firstError atomic.Pointer[error]
	var workers sync.WaitGroup
	for range min(taskCount, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < taskCount && firstError.Load() == nil; i = int(next.Add(1)) - 1 {
				if err := work(i); err != nil {
					firstError.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	workers.Wait()
	if err := firstError.Load(); err != nil {
		return *err
	}
	return nil
}

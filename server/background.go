package server

import (
	"context"
	"sync"
	"time"
)

// startBackground runs task in a goroutine that ctx does not cancel. stop cancels it, and waits for it to return.
func startBackground(ctx context.Context, task func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var worker sync.WaitGroup
	worker.Go(func() { task(ctx) })
	return func() {
		cancel()
		worker.Wait()
	}
}

// runPeriodically calls task immediately, and then at each interval until ctx ends.
func runPeriodically(ctx context.Context, interval time.Duration, task func()) {
	for ticks := time.Tick(interval); ; {
		task()
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

package testbed

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WaitUntil polls condition on the test's goroutine, and fails the test after 2 minutes, which allows for slow
// machines.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out after 2 minutes waiting for %s", description)
	}
}

// RunInBackground runs work in a goroutine. stop, or the end of the test, cancels its context and waits for it to
// return.
func RunInBackground(t testing.TB, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

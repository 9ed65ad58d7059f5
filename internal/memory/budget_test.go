package memory_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/memory"
)

// canReserve reports whether bytes can be reserved without waiting for a release.
func canReserve(t *testing.T, pool *memory.Pool, bytes int64) bool {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	release, err := pool.ReserveBytes(ctx, bytes)
	if err == nil {
		release()
	}
	return err == nil
}

func TestOversizedRequestRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := memory.NewPool(100)
		release, err := pool.ReserveBytes(t.Context(), 1000)
		require.NoError(t, err)
		require.False(t, canReserve(t, pool, 1))

		release()
		release()
		require.True(t, canReserve(t, pool, 100))
	})
}

func TestIngestionPoolIsIndependent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := memory.New(1 << 30)
		for _, pool := range []*memory.Pool{budget.Merges, budget.Queries} {
			_, err := pool.ReserveBytes(t.Context(), budget.Total)
			require.NoError(t, err)
		}
		require.True(t, canReserve(t, budget.Ingestion, budget.Ingestion.GetCapacity()))
	})
}

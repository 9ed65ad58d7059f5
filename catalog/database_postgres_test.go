package catalog

import (
	"context"
	"errors"
	"io"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/cube/cubefile"
	"streamcube/segment"
	"streamcube/test/servers"
	"streamcube/test/storagetest"
)

func TestProcessesRaceToCreateASchemaAndToCommit(t *testing.T) {
	const processCount, roundCount = 6, 10
	options, dir := Options{DatabaseURL: servers.RequireDatabase(t)}, t.TempDir()
	_, err := options.OpenExisting(t.Context(), dir)
	require.ErrorIs(t, err, ErrNoCatalog)
	_, err = options.Open(t.Context(), dir)
	require.ErrorIs(t, err, ErrStoreRequired)
	options.StoreURL = servers.GetStoreURL(t, options.DatabaseURL)
	definition, err := cubefile.Parse("t.yaml", []byte(basicCubeFile))
	require.NoError(t, err)

	var writers errgroup.Group
	var commitCount atomic.Int64
	for range processCount {
		writers.Go(func() error {
			c, err := options.Open(t.Context(), dir)
			if err != nil {
				return err
			}
			defer c.Close()
			d, err := defineCube(t.Context(), c, definition)
			for i := 0; i < roundCount && err == nil; i++ {
				var from Positions
				if from, err = c.Checkpoints.GetPositions(t.Context(), "t"); err != nil {
					break
				}
				err = c.Commit(t.Context(), Edit{Definition: d, Counters: Counters{Read: 1, Filtered: 1},
					From: from, To: Positions{firstPartition: newPosition(from[firstPartition].Offset + 1)}})
				if err == nil {
					commitCount.Add(1)
				} else if errors.Is(err, ErrStale) {
					err = nil
				}
			}
			return err
		})
	}
	require.NoError(t, writers.Wait())
	f := newFixtureWithOptions(t, options)
	require.Equal(t, 1, f.definition.Version)
	require.GreaterOrEqual(t, commitCount.Load(), int64(roundCount))
	require.Equal(t, []int64{commitCount.Load(), commitCount.Load()}, []int64{f.getStatus().Read, f.getPositions()[firstPartition].Offset})
}

func TestPostgresUsesServerClock(t *testing.T) {
	options, startTime := Options{DatabaseURL: servers.RequireDatabase(t)}, time.Now()
	synctest.Test(t, func(t *testing.T) { // the local clock starts in the year 2000
		f := newFixtureWithOptions(t, options)
		require.WithinDuration(t, startTime, f.definition.DefinedAt, time.Hour)
		require.NoError(t, f.commitMerge(f.commitSegments(1, 2), f.writeSegment(3, 0, 0)))
		require.Equal(t, 3, f.sweepAfter(10*GracePeriod))
	})
}

func TestIdleWriteTransactionTimesOut(t *testing.T) {
	f := newFixtureWithOptions(t, Options{DatabaseURL: servers.RequireDatabase(t)})
	err := f.openCatalog().runCubeTx(t.Context(), "t", func(frozen *tx) {
		frozen.addCounters("t", Counters{Read: 100, Filtered: 100}, 0)
		f.commitSegments(1)
	})
	require.Error(t, err)
	require.EqualValues(t, 1, f.getStatus().Read)
}

func TestErrorsHaveNoPassword(t *testing.T) {
	for _, database := range []string{
		"postgres://u:hunter2@127.0.0.1:1/db", "postgres://127.0.0.1:1/db?password=hunter2", "postgres://u:hunter2@127.0.0.1:x/db",
		"postgres://u:1/hunter2@127.0.0.1:1/db", "postgres://u:a@hunter2@127.0.0.1:1/db", "postgres://u:%hunter2@127.0.0.1:1/db",
		"host=127.0.0.1 port=1 password=hunter2", "postgres://u:hunter2@127.0.0.1:1/db?search_path=a,b",
	} {
		_, err := Options{DatabaseURL: database}.Open(t.Context(), t.TempDir())
		require.Error(t, err, database)
		require.NotContains(t, err.Error(), "hunter2")
	}
	wrong, err := url.Parse(servers.RequireDatabase(t))
	require.NoError(t, err)
	wrong.User = url.UserPassword("nobody", "hunter2")
	_, err = Options{DatabaseURL: wrong.String()}.Open(t.Context(), t.TempDir())
	require.ErrorContains(t, err, "nobody")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestTaskLeaseIsExclusive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		tryAcquireLease := func() error {
			return f.Leases.RunWithLease(t.Context(), "task", func(context.Context) error { return nil })
		}
		require.NoError(t, f.Leases.RunWithLease(t.Context(), "task", func(context.Context) error {
			time.Sleep(3 * taskLeaseTimeout)
			require.ErrorIs(t, tryAcquireLease(), ErrLeaseHeld)
			return nil
		}))
		require.ErrorIs(t, f.Leases.RunWithLease(t.Context(), "task", func(ctx context.Context) error {
			require.NoError(t, f.runExclusiveTx(ctx, func(t *tx) { t.execSQL(`UPDATE duties SET holder = 'terminated process'`) }))
			<-ctx.Done()
			return nil
		}), ErrLeaseHeld)
		require.ErrorIs(t, tryAcquireLease(), ErrLeaseHeld)
		time.Sleep(taskLeaseTimeout)
		require.NoError(t, tryAcquireLease())
	})
}

// BenchmarkCommit commits batches of one segment and four partitions, from -cpu catalogs in parallel.
func BenchmarkCommit(b *testing.B) {
	options, dir := Options{DatabaseURL: servers.NewDatabaseURL(b)}, b.TempDir()
	options.StoreURL = servers.GetStoreURL(b, options.DatabaseURL)
	definition, err := cubefile.Parse("t.yaml", []byte(basicCubeFile))
	require.NoError(b, err)
	var workers atomic.Int32
	b.RunParallel(func(pb *testing.PB) {
		ctx, worker := b.Context(), workers.Add(1)
		c, err := options.Open(ctx, dir)
		require.NoError(b, err)
		defer c.Close()
		c.Files.Store = new(storagetest.Memory)
		batch := Edit{Counters: Counters{Read: 1, Kept: 1}}
		batch.Definition, err = defineCube(ctx, c, definition)
		require.NoError(b, err)
		for offset := int64(1); pb.Next(); offset++ {
			s, err := c.Files.WriteSegment(ctx, batch.Definition, func(io.Writer) (segment.Summary, error) { return segment.Summary{EventCount: 1}, nil })
			require.NoError(b, err)
			batch.Add, batch.From, batch.To = []Segment{s}, batch.To, Positions{}
			for index := range int32(4) {
				batch.To[Partition{"events", 4*worker + index}] = newPosition(offset)
			}
			require.NoError(b, c.Commit(ctx, batch))
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "batches/s")
}

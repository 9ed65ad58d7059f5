package merge_test

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/merge"
)

// The first day of a synctest bubble.
const today = "2000-01-01"

// runWorkers runs workerCount workers for the duration d.
func (f *fixture) runWorkers(workerCount int, d time.Duration) {
	ctx, cancel := context.WithTimeout(f.Context(), d)
	defer cancel()
	var running sync.WaitGroup
	for range workerCount {
		running.Go(func() {
			(&merge.Worker{Catalog: f.Catalog, Memory: f.Memory, Log: slog.New(slog.DiscardHandler)}).Run(ctx)
		})
	}
	running.Wait()
}

func (f *fixture) commitTier(first int) (segments []catalog.Segment) {
	for user := first; user < first+16; user++ {
		segments = append(segments, f.commitSegment(generateVisits(today, user, user+2)))
	}
	return segments
}

func (f *fixture) listUnreferencedFiles() []admin.UnreferencedFile {
	files, err := admin.ListUnreferencedFiles(f.Context(), f.Catalog, false)
	require.NoError(f, err)
	return files
}

func TestWorkersMergeExpireAndCleanUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, visitsCubeFile+"retention: 2d")
		f.commitTier(0)
		f.runWorkers(2, 2*time.Second)
		require.Equal(t, []int64{32}, f.listEventCounts())
		require.Equal(t, 1, f.countOutboxEvents(catalog.EventMerged))
		require.Len(t, f.listUnreferencedFiles(), 16)

		time.Sleep(3 * 24 * time.Hour)
		f.runWorkers(2, 2*time.Second)
		require.Equal(t, []int64{32}, f.listEventCounts(), "deletion waits after a jump of the clock")
		time.Sleep(catalog.ClockJumpDelay)
		f.runWorkers(2, 2*time.Second)
		require.Empty(t, f.listEventCounts())
		require.Equal(t, 1, f.countOutboxEvents(catalog.EventDropped))
		time.Sleep(catalog.GracePeriod)
		f.runWorkers(2, time.Second)
		require.Empty(t, f.listUnreferencedFiles())
		f.requireVerified()
	})
}

func TestWithoutAutoAWorkerMergesOnlyOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, visitsCubeFile+"merge: {auto: false}")
		f.commitTier(0)
		f.runWorkers(1, 2*time.Second)
		require.Len(t, f.listEventCounts(), 16)
		_, err := f.Catalog.Jobs.RequestMerge(t.Context(), "t", catalog.MergeRequest{All: true})
		require.NoError(t, err)
		f.runWorkers(1, time.Second)
		require.Len(t, f.listEventCounts(), 1)
	})
}

func TestFailingMergeBacksOffWithoutBlockingOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, visitsCubeFile)
		broken := f.commitTier(0)[3]
		path := filepath.Join(cmp.Or(strings.TrimPrefix(f.options.StoreURL, "file://"), filepath.Join(f.dir, catalog.StoreName)), broken.File)
		require.NoError(t, os.Rename(path, path+".away"))
		require.ErrorContains(t, f.MergeAndWait(t.Context(), "t", catalog.MergeRequest{All: true}), broken.File)
		f.runWorkers(1, 25*time.Second)
		require.Equal(t, 1+3, f.countOutboxEvents(catalog.EventFailed), "the request, then the policy's job after 0, 4 and 20 seconds")

		f.commitTier(100)
		f.runWorkers(1, 2*time.Second)
		require.Len(t, f.listEventCounts(), 16+1)

		require.NoError(t, os.Rename(path+".away", path))
		time.Sleep(time.Minute)
		f.runWorkers(1, time.Second)
		require.Equal(t, []int64{32, 32}, f.listEventCounts())
		f.requireScalarResult("select count(distinct user) from t", 34)
	})
}

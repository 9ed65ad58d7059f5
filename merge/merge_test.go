package merge_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"streamcube/build"
	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/internal/storage"
	"streamcube/segment"
)

func TestMergeAllWritesOneSegmentPerMonthWithEnoughRows(t *testing.T) {
	const half = build.MinWindowRows / 2
	f := newFixture(t, visitsCubeFile)
	f.mergeAll() // no segments
	f.commitSegment(generateVisits("2026-01-05", 0, half), generateVisits("2026-02-01", 0, half), generateVisits("1999-01-01", 0, 3))
	f.commitSegment(generateVisits("2026-01-31", half, 2*half), generateVisits("2026-02-28", 1, half+2), generateVisits("2026-03-01", 0, 4))
	f.mergeAll()
	require.Equal(t, []int64{7, 2 * half, 2*half + 1}, f.listEventCounts())
	f.requireScalarResult("select count(distinct user) from t where ts >= '2026-02-01'", half+2)

	before := catalog.ListSegmentIDs(f.getSnapshot().Segments)
	f.mergeAll()
	require.Equal(t, before, catalog.ListSegmentIDs(f.getSnapshot().Segments))

	f.commitSegment(generateVisits("2026-02-09", 0, 1))
	f.mergeAll()
	require.Equal(t, []int64{7, 2 * half, 2*half + 2}, f.listEventCounts())
	require.Equal(t, 3+1, f.countOutboxEvents(catalog.EventMerged), "only February is written again")
}

func TestSingleSegmentMergeAssignsGlobalIDs(t *testing.T) {
	f := newFixture(t, visitsCubeFile)
	require.True(t, f.commitSegment(generateVisits("2026-01-05", 0, 30)).HasLocalIDs)
	f.mergeAll()
	require.False(t, f.getSnapshot().Segments[0].HasLocalIDs)
	require.EqualValues(t, 30, f.getSnapshot().Dictionaries["user"][0].ValueCount)
}

func TestSketchUnionEqualsSingleBuild(t *testing.T) {
	mergeSketches := func(parts ...[]byte) segment.Sketches {
		f := newFixture(t, strings.Replace(visitsCubeFile, "page]", "page, user]", 1))
		for _, part := range parts {
			f.commitSegment(part)
		}
		f.mergeAll()
		merged := f.getSnapshot().Segments[0]
		r, err := segment.Open(t.Context(), f.Catalog.Files.Store, merged.File)
		require.NoError(t, err)
		defer r.Close()
		require.Zero(t, r.Report.SplitCount, "no row is sketched again")
		sketches, err := r.ReadSketches()
		require.NoError(t, err)
		return sketches
	}
	a, b := generateVisits("2026-01-05", 0, 3000), generateVisits("2026-01-06", 2000, 4000)
	require.Equal(t, mergeSketches(append(a, b...)), mergeSketches(a, b))
}

// createHookStore calls beforeCreate before it creates a file whose name ends in suffix.
type createHookStore struct {
	storage.Store
	suffix       string
	beforeCreate func()
}

func (s createHookStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if strings.HasSuffix(name, s.suffix) {
		s.beforeCreate()
	}
	return s.Store.Create(ctx, name)
}

func TestMergeRetriesAfterDictionaryConflict(t *testing.T) {
	f := newFixture(t, visitsCubeFile)
	firstSegment, secondSegment := f.commitSegment(generateVisits("2026-01-05", 0, 50)), f.commitSegment(generateVisits("2026-01-05", 40, 70))
	other := f.openMerger()
	f.Catalog.Files.Store = createHookStore{f.Catalog.Files.Store, ".dictionary", sync.OnceFunc(func() {
		require.NoError(t, other.MergeAndWait(t.Context(), "t", catalog.MergeRequest{Segments: []catalog.ID{secondSegment.ID}}))
	})}
	require.NoError(t, f.MergeAndWait(t.Context(), "t", catalog.MergeRequest{Segments: []catalog.ID{firstSegment.ID}}))
	f.requireScalarResult("select count(distinct user) from t", 70)
	f.requireVerified()
}

func TestConcurrentMergeAll(t *testing.T) {
	f := newFixture(t, visitsCubeFile)
	var mergers errgroup.Group
	for i := range 6 {
		f.commitSegment(generateVisits("2026-01-05", 10*i, 10*i+20))
		merger := f.openMerger()
		mergers.Go(func() error { return merger.MergeAndWait(t.Context(), "t", catalog.MergeRequest{All: true}) })
	}
	require.NoError(t, mergers.Wait())
	require.Equal(t, []int64{120}, f.listEventCounts())
	f.requireScalarResult("select count(distinct user) from t", 70)
}

func TestMergeOverMemoryLimitIsLayered(t *testing.T) {
	f := newFixture(t, strings.Replace(visitsCubeFile, "page]", "page, user]", 1))
	var part catalog.Segment
	for i := range 8 {
		part = f.commitSegment(generateVisits("2026-01-05", i*900, i*900+1000))
	}
	f.Memory = memory.NewPool(build.EstimateMemory(f.definition.Cube, part.BaseMemory*5/2))
	f.mergeAll()
	require.Equal(t, []int64{8000}, f.listEventCounts())
	f.requireScalarResult("select count(distinct user) from t", 7300)
	r, err := segment.Open(t.Context(), f.Catalog.Files.Store, f.getSnapshot().Segments[0].File)
	require.NoError(t, err)
	defer r.Close()
	require.Equal(t, "layered", r.Report.Algorithm)
}

func TestMergeGroupsSegmentsBySchema(t *testing.T) {
	f := newFixture(t, visitsCubeFile)
	f.commitSegment(generateVisits("2026-01-05", 0, 10))
	regrouped := strings.Replace(visitsCubeFile, "[day_start, page]", "[page, day_start]\ngroups: [{mandatory: [page]}]", 1)
	f.defineCube(regrouped)
	f.commitSegment(generateVisits("2026-01-06", 5, 20))
	f.defineCube(strings.Replace(regrouped, "measures: [", "measures: [max(user), ", 1))
	f.commitSegment(generateVisits("2026-01-07", 0, 3))
	f.commitSegment(generateVisits("2026-01-07", 28, 31))
	f.mergeAll()

	var actual [][3]int
	for _, s := range f.getSnapshot().Segments {
		actual = append(actual, [3]int{s.Definition.Version, s.CuboidCount, int(s.EventCount)})
	}
	require.ElementsMatch(t, [][3]int{{2, 2, 25}, {3, 2, 6}}, actual)
	f.requireScalarResult("select count(distinct user) from t", 23)
	f.requireScalarResult("select max(user) from t where ts >= '2026-01-07'", 30)
}

func TestMergeOmitsExpiredEvents(t *testing.T) {
	formatDay := func(daysAgo int) string { return time.Now().UTC().AddDate(0, 0, -daysAgo).Format(time.DateOnly) }
	for _, windows := range []string{"[]", "[day, month]"} {
		f := newFixture(t, visitsCubeFile+"retention: 10d\nmerge: {windows: "+windows+"}")
		f.commitSegment(generateVisits(formatDay(12), 0, 5), generateVisits(formatDay(8), 5, 8))
		f.commitSegment(generateVisits(formatDay(90), 10, 20), generateVisits(formatDay(0), 7, 9))
		f.commitSegment(generateVisits(formatDay(50), 0, 1)) // as if built while the cutoff advanced
		f.mergeAll()
		require.Equal(t, []int64{5}, f.listEventCounts())
		f.requireScalarResult("select count(distinct user) from t", 4)
		f.requireVerified()
	}
}

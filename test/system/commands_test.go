package system

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/ingest/file"
	"streamcube/internal/memory"
	"streamcube/internal/storage"
	"streamcube/merge"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

// commandRun applies random commands to a random cube, and to a model of its expected state.
type commandRun struct {
	*testing.T
	random  *rand.Rand
	model   *model.Cube
	catalog *catalog.Catalog
	store   *failingStore

	realTime  time.Time
	clock     atomic.Int64 // microseconds
	retention time.Duration
	files     []*inputFile
	counters  catalog.Counters
}

type inputFile struct {
	path       string
	records    []model.Event
	stored     []model.Event // its events that retention has not deleted
	hasRejects bool
}

// failingStore fails the creation of one file.
type failingStore struct {
	storage.Store
	createsUntilFailure atomic.Int64
}

func (s *failingStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if s.createsUntilFailure.Add(-1) == 0 {
		return nil, syscall.ENOSPC
	}
	return s.Store.Create(ctx, name)
}

func TestCommandsEqualTheModel(t *testing.T) {
	for seed := range *cubeCount {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			r := newCommandRun(t, seed)
			r.loadNewFile()
			steps := []func(){r.loadNewFile, r.loadNewFile, r.reloadFile, r.failCommand, r.failCommand, r.advanceTime, r.moveClock, r.mergeAll}
			for range 24 {
				steps[r.random.IntN(len(steps))]()
				r.requireMatchesModel()
			}
			requireVerified(t, r.catalog)
		})
	}
}

func newCommandRun(t *testing.T, seed uint64) *commandRun {
	random := rand.New(rand.NewPCG(seed, 2))
	r := &commandRun{T: t, random: random, model: model.NewCube(random)}
	if r.model.EnableExtremes(); seed%3 == 0 {
		r.model.DrawFlatTable(t.TempDir())
	}
	require.NoError(t, r.model.WriteLookups())
	start, length := r.model.GetTimeRange()
	r.realTime = start.Add(length / 2)
	r.clock.Store(r.realTime.UnixMicro())
	options := testbed.NewCatalogOptions(t)
	options.Clock = r.getClockTime
	r.catalog = testbed.OpenCatalogWithOptions(t, options, t.TempDir())
	r.store = &failingStore{Store: r.catalog.Files.Store}
	r.catalog.Files.Store = r.store
	return r
}

func (r *commandRun) getClockTime() time.Time { return time.UnixMicro(r.clock.Load()) }

// getTimeBounds returns the earlier and the later of the real time and the clock's.
func (r *commandRun) getTimeBounds() (earlier, later time.Time) {
	times := []time.Time{r.realTime, r.getClockTime()}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

func (r *commandRun) listStoredEvents() (events []model.Event) {
	for _, f := range r.files {
		events = append(events, f.stored...)
	}
	return events
}

// deleteExpired models a commit: a wrong clock never deletes events that are unexpired in real time.
func (r *commandRun) deleteExpired() {
	earlier, _ := r.getTimeBounds()
	for _, f := range r.files {
		f.stored = r.model.RemoveExpired(f.stored, r.retention, earlier)
	}
}

func (r *commandRun) drawRetention() time.Duration {
	if _, length := r.model.GetTimeRange(); r.model.HasGrain() && r.random.IntN(2) == 0 {
		return length * time.Duration(r.random.IntN(5)) / 4
	}
	return r.retention
}

func (r *commandRun) writeFile(content []byte) string {
	path := filepath.Join(r.TempDir(), "events.jsonl")
	require.NoError(r, os.WriteFile(path, content, 0o600))
	return path
}

// newPipeline proposes the cube with a retention, new settings, and its lookups' files.
func (r *commandRun) newPipeline(retention time.Duration, allowDataLoss bool) (*ingest.Pipeline, error) {
	r.model.RandomizeSettings()
	lines := []string{fmt.Sprintf("batch: {max_events: %d}", 20+r.random.IntN(200))}
	if retention > 0 {
		lines = append(lines, fmt.Sprintf("retention: %.0fmin", retention.Minutes()))
	}
	next := testbed.ParseCube(r, string(r.model.FormatYAML(lines...)))
	tables, err := file.ReadLookups(r.Context(), next)
	require.NoError(r, err)
	proposal, err := ingest.ProposeDefinition(r.Context(), r.catalog, next, tables, allowDataLoss)
	if err != nil {
		return nil, err
	}
	return &ingest.Pipeline{Catalog: r.catalog, Definition: proposal.Definition, Proposal: proposal, Memory: memory.NewPool(64 << 20)}, nil
}

func (r *commandRun) runLoad(ctx context.Context, p *ingest.Pipeline, path string, skipBad bool) error {
	loaded, err := r.catalog.Checkpoints.ListLoadedFiles(r.Context(), "t")
	require.NoError(r, err)
	source := file.NewSource(ctx, file.Options{Cube: p.Definition.Cube, Paths: []string{path}, LoadedFiles: loaded})
	defer source.Close()
	_, err = p.LoadSource(ctx, source, skipBad)
	return err
}

func (r *commandRun) loadNewFile() {
	f := &inputFile{records: r.model.DrawEvents(3 + r.random.IntN(150))}
	f.path = r.writeFile(model.EncodeJSONLines(f.records))
	r.files = append(r.files, f)
	retention := r.drawRetention()
	_, later := r.getTimeBounds()
	stored := r.listStoredEvents()
	if lostCount := len(stored) - len(r.model.RemoveExpired(stored, retention, later)); lostCount > 0 && (r.retention == 0 || retention < r.retention) {
		_, err := r.newPipeline(retention, false)
		require.ErrorIs(r, err, catalog.ErrDataLoss)
		require.ErrorContains(r, err, fmt.Sprintf("would delete %d stored event", lostCount))
	}
	r.loadFile(f, retention)
}

// reloadFile must change nothing while the cube has events of the file, and load it once it has none.
func (r *commandRun) reloadFile() {
	if f := r.files[r.random.IntN(len(r.files))]; !f.hasRejects {
		r.loadFile(f, r.retention)
	}
}

func (r *commandRun) loadFile(f *inputFile, retention time.Duration) {
	p, err := r.newPipeline(retention, true)
	require.NoError(r, err)
	require.NoError(r, r.runLoad(r.Context(), p, f.path, true))
	earlier, _ := r.getTimeBounds()
	if r.retention = retention; len(f.stored) == 0 {
		kept, filtered, rejected := r.model.FlattenEvents(f.records)
		f.stored, f.hasRejects = r.model.RemoveExpired(kept, retention, earlier), rejected > 0
		expired := int64(len(kept) - len(f.stored))
		r.counters.Add(catalog.Counters{
			Read: int64(len(f.records)), Kept: int64(len(f.stored)), Filtered: filtered + expired, Expired: expired, Rejected: rejected,
		})
	}
	r.deleteExpired()
}

// failCommand runs a load or a replay, with another definition, that fails at some step.
func (r *commandRun) failCommand() {
	before := r.describeCube()
	p, err := r.newPipeline(r.drawRetention(), true)
	require.NoError(r, err)
	content := append(model.EncodeJSONLines(r.model.DrawEvents(1+r.random.IntN(300))), "not JSON\n"...)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	switch r.random.IntN(4) {
	case 0:
		_, isBad := errors.AsType[*ingest.BadRecordError](r.runLoad(ctx, p, r.writeFile(content), false))
		require.True(r, isBad)
	case 1:
		r.store.createsUntilFailure.Store(1)
		require.ErrorIs(r, r.runLoad(ctx, p, r.writeFile(content), true), syscall.ENOSPC)
	case 2:
		p.Proposal.RejectUsage.Limit = 1
		require.ErrorAs(r, r.runLoad(ctx, p, r.writeFile(content), true), new(*catalog.RejectLimitError))
	case 3:
		p.Catalog.Files.Store = cancellingStore{r.store, cancel}
		if before.status.StoredRejectCount > 0 {
			_, err = p.ReplayRejects(ctx, nil)
		} else {
			err = r.runLoad(ctx, p, r.writeFile(content), true)
		}
		p.Catalog.Files.Store = r.store
		require.ErrorIs(r, err, context.Canceled)
	}
	require.Equal(r, before, r.describeCube())
}

// cancellingStore interrupts a command once it writes a file.
type cancellingStore struct {
	storage.Store
	cancel func()
}

func (s cancellingStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	s.cancel()
	return s.Store.Create(ctx, name)
}

type cubeDescription struct {
	status    catalog.Status
	snapshot  catalog.Snapshot
	loaded    []catalog.LoadedFile
	fileNames []string
}

func (r *commandRun) describeCube() (d cubeDescription) {
	var err error
	d.status = testbed.GetStatus(r, r.catalog, "t")
	d.snapshot, err = r.catalog.Manifest.GetSnapshot(r.Context(), "t")
	require.NoError(r, err)
	d.loaded, err = r.catalog.Checkpoints.ListLoadedFiles(r.Context(), "t")
	require.NoError(r, err)
	entries, err := r.store.List(r.Context(), "")
	require.NoError(r, err)
	for _, e := range entries {
		d.fileNames = append(d.fileNames, e.Name)
	}
	return d
}

func (r *commandRun) applyRetention() {
	require.NoError(r, r.catalog.Manifest.ApplyRetention(r.Context(), "t"))
	r.deleteExpired()
}

// advanceTime advances the real time, and synchronizes the clock with it.
func (r *commandRun) advanceTime() {
	_, length := r.model.GetTimeRange()
	r.realTime = r.realTime.Add(time.Duration(r.random.Int64N(int64(length / 4)))).Truncate(time.Second)
	r.clock.Store(r.realTime.UnixMicro())
	require.NoError(r, r.catalog.Manifest.ConfirmClock(r.Context()))
	r.applyRetention()
}

// moveClock skews a correct clock by hours or years, in either direction, and corrects a skewed one.
func (r *commandRun) moveClock() {
	var offset time.Duration
	if r.getClockTime().Equal(r.realTime) {
		offset = time.Hour << r.random.IntN(17) * time.Duration(1-2*r.random.IntN(2))
	}
	r.clock.Store(r.realTime.Add(offset).UnixMicro())
	r.applyRetention()
}

func (r *commandRun) mergeAll() {
	merger := merge.Merger{Catalog: r.catalog, Memory: memory.NewPool(64 << 20)}
	require.NoError(r, merger.MergeAndWait(r.Context(), "t", catalog.MergeRequest{All: true}))
}

func (r *commandRun) requireMatchesModel() {
	counters := testbed.GetStatus(r, r.catalog, "t").Counters
	counters.Unmatched = 0 // the model counts it only as part of Filtered
	require.Equal(r, r.counters, counters)
	visible := r.model.RemoveExpired(r.listStoredEvents(), r.retention, r.getClockTime())
	testbed.RequireMatchesModel(r, r.catalog, r.model, visible, 1)
}

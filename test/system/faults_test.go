package system

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/ingest"
	"streamcube/internal/memory"
	"streamcube/merge"
	"streamcube/test/model"
	"streamcube/test/storagetest"
	"streamcube/test/testbed"
)

const batchEventCount = 30

var testPartition = catalog.Partition{Topic: "t"}

// eventSource is an ingest source that reads events from nextIndex.
type eventSource struct {
	events     []model.Event
	checkpoint catalog.Positions
	nextIndex  int
}

func (l *eventSource) Next(_ context.Context, limit int) (ingest.Chunk, error) {
	events := l.events[l.nextIndex:min(l.nextIndex+limit, len(l.events))]
	if l.nextIndex += len(events); len(events) == 0 {
		return ingest.Chunk{}, io.EOF
	}
	return ingest.Chunk{RecordCount: len(events), Records: func(yield func(*ingest.Record) bool) {
		for i := 0; i < len(events) && yield(&ingest.Record{Value: events[i].EncodeJSON()}); i++ {
		}
	}}, nil
}

func (l *eventSource) WriteCheckpoint(batch *catalog.Edit) {
	if l.nextIndex > int(l.checkpoint[testPartition].Offset) {
		batch.From, batch.To = l.checkpoint, catalog.Positions{testPartition: {TopicID: [16]byte{1}, Offset: int64(l.nextIndex)}}
		l.checkpoint = batch.To
	}
}

// runWorkload builds and merges twice, so that the second merge compacts the global dictionary, and then collects
// garbage.
func runWorkload(ctx context.Context, c *catalog.Catalog, d catalog.Definition, events []model.Event) error {
	for _, end := range []int{len(events) - batchEventCount, len(events)} {
		positions, err := c.Checkpoints.GetPositions(ctx, "t")
		if next := int(positions[testPartition].Offset); err == nil && next < end {
			pipeline := ingest.Pipeline{Catalog: c, Definition: d, Memory: memory.NewPool(64 << 20)}
			err = pipeline.StreamSource(ctx, &eventSource{events[:end], positions, next})
		}
		if err == nil {
			err = merge.Merger{Catalog: c, Memory: memory.NewPool(64 << 20)}.MergeAndWait(ctx, "t", catalog.MergeRequest{All: true})
		}
		if err != nil {
			return err
		}
	}
	time.Sleep(time.Hour)
	_, err := c.Files.SweepGarbage(ctx)
	return err
}

// runWithFault runs the workload with fault f at stepIndex, and then to completion without a fault. It returns the
// steps of the first run.
func runWithFault(t *testing.T, algorithm string, f fault, stepIndex int) (steps []string) {
	synctest.Test(t, func(t *testing.T) {
		m := model.NewSmallCube(rand.New(rand.NewPCG(1, 0)), algorithm)
		events := m.DrawEvents(3 * batchEventCount)
		injector := &faultInjector{dir: t.TempDir(), disk: new(storagetest.Memory)}
		d := testbed.DefineCubeFile(t, testbed.OpenCatalog(t, injector.dir), string(m.FormatYAML(fmt.Sprintf("batch: {max_events: %d}", batchEventCount))))

		c := injector.openCatalog(t)
		injector.fault, injector.faultStep, injector.steps, injector.disk.BeforeStep = f, stepIndex, nil, injector.recordStep
		if err := runWorkload(t.Context(), c, d, events); f == noFault {
			require.NoError(t, err)
		}
		require.NoError(t, c.Close())
		steps = slices.Clone(injector.steps)

		injector.recoverFromFault()
		c = injector.openCatalog(t)
		defer c.Close()
		positions, err := c.Checkpoints.GetPositions(t.Context(), "t")
		require.NoError(t, err)
		if committed := events[:positions[testPartition].Offset]; len(committed) > 0 {
			testbed.RequireMatchesModel(t, c, m, committed, 2)
		}
		requireVerified(t, c)

		require.NoError(t, runWorkload(t.Context(), c, d, events))
		testbed.RequireMatchesModel(t, c, m, events, 2)
		requireVerified(t, c)
		unreferencedFiles, err := admin.ListUnreferencedFiles(t.Context(), c, false)
		require.NoError(t, err)
		require.Empty(t, unreferencedFiles)
	})
	return steps
}

func TestEveryStepMayFail(t *testing.T) {
	for _, algorithm := range []string{"in_memory", "layered"} {
		steps := runWithFault(t, algorithm, noFault, 0)
		for _, kind := range []string{"create", "write", "sync", "delete"} {
			for _, extension := range []string{".segment", ".dictionary"} {
				require.True(t, slices.ContainsFunc(steps, func(s string) bool { return strings.HasPrefix(s, kind) && strings.HasSuffix(s, extension) }), kind+extension)
			}
		}
		faults := []fault{diskFull, ioError, powerLoss, tornWrite}
		if algorithm == "layered" { // it adds only scratch files, which do not survive a crash
			faults = faults[:1]
		}
		t.Logf("%s: %d steps, %d faults each", algorithm, len(steps), len(faults))
		for _, f := range faults {
			for stepIndex, step := range steps {
				t.Run(fmt.Sprintf("%s/%s/%d %s", algorithm, f, stepIndex+1, strings.Fields(step)[0]), func(t *testing.T) {
					t.Parallel()
					runWithFault(t, algorithm, f, stepIndex+1)
				})
			}
		}
	}
}

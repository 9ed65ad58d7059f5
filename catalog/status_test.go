package catalog

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStatusIsNeverHealthyWhileStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		reportProgress := func(p ConsumerProgress, duration time.Duration) {
			for range duration / ReportInterval {
				time.Sleep(ReportInterval)
				require.NoError(t, f.Statuses.UpdateConsumerProgress(t.Context(), "t", p))
			}
		}
		requireState := func(state string, healthy bool) {
			t.Helper()
			require.Equal(t, []any{state, healthy}, []any{f.getStatus().State, f.getStatus().Healthy})
		}
		requireState(StateIdle, true)
		reportProgress(ConsumerProgress{}, 2*stallTimeout)
		requireState(StateRunning, true) // an idle topic
		reportProgress(ConsumerProgress{Lag: 5}, stallTimeout/2)
		requireState(StateRunning, true)
		reportProgress(ConsumerProgress{Lag: 5}, stallTimeout)
		requireState(StateStalled, false)
		f.commitEdit(f.newOffsetEdit(nil, Positions{firstPartition: newPosition(1)}))
		requireState(StateRunning, true)
		reportProgress(ConsumerProgress{Problem: "no broker is reachable"}, ReportInterval)
		requireState(StateStalled, false)

		reportProgress(ConsumerProgress{Lag: 5}, ReportInterval)
		time.Sleep(time.Hour) // killed
		requireState(StateIdle, false)
		reportProgress(ConsumerProgress{Lag: 500}, ReportInterval)
		requireState(StateRunning, true)
		require.NoError(t, f.Statuses.RecordConsumerExit(t.Context(), "t"))
		requireState(StateIdle, false)
	})
}

package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

func TestBackpressureCountsOnlyAutomaticMerges(t *testing.T) {
	newJob := func(automatic bool, segmentCount int) catalog.Job {
		return catalog.Job{Automatic: automatic, Segments: make([]catalog.ID, segmentCount)}
	}
	require.Zero(t, computeBackpressureDelay(time.Second, []catalog.Job{newJob(true, 17), newJob(true, 17), newJob(false, 5000)}))
	require.Equal(t, 3*time.Second, computeBackpressureDelay(time.Second, []catalog.Job{newJob(true, 100), newJob(true, 100)}))
	require.Equal(t, 30*time.Second, computeBackpressureDelay(time.Minute, []catalog.Job{newJob(true, 5000)}))
}

package httpapi

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

func TestHistoryRetainsLatestEventsWithoutDuplicates(t *testing.T) {
	var history History
	for i := range 2 * (maxHistoryEvents + 10) {
		history.AddEvent(catalog.Event{Cube: "t", ID: fmt.Sprint(i / 2), Segment: &catalog.SegmentInfo{EventCount: int64(i / 2)}})
	}
	events := history.listEvents("t", time.Time{})
	require.Len(t, events, maxHistoryEvents)
	for i, e := range events {
		require.EqualValues(t, 10+i, e.EventCount)
	}
	require.Empty(t, history.listEvents("other", time.Time{}))
}

package kafka

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

func TestPartitionWithoutProgressIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p progressTracker
		busy, stuck, empty := catalog.Partition{Topic: "busy"}, catalog.Partition{Topic: "stuck"}, catalog.Partition{Topic: "quiet"}
		logs := partitionMetadata{busy: {end: 1000}, stuck: {end: 10}, empty: {start: 5, end: 5}}
		for second := range int64(40) {
			p.updateBacklogs(logs, catalog.Positions{busy: {Offset: second}, stuck: {Offset: 7}})
			require.Equal(t, second > 31, p.checkStall(time.Second) != nil, second)
			time.Sleep(time.Second)
		}
		require.ErrorContains(t, p.checkStall(time.Second), "partition 0 of stuck has been stalled at offset 7")
		lag, _ := p.getState()
		require.EqualValues(t, 961+3, lag)

		p.updateBacklogs(logs, catalog.Positions{busy: {Offset: 1000}, stuck: {Offset: 10}})
		require.NoError(t, p.checkStall(time.Second))
	})
}

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMedian(t *testing.T) {
	require.Equal(t, measurement{seconds: 2, peakMemory: 9}, computeMedian([]measurement{{seconds: 7, peakMemory: 9}, {seconds: 1}, {seconds: 2}}))
	require.Equal(t, measurement{seconds: 4}, computeMedian([]measurement{{seconds: 7}, {seconds: 1}}))
}

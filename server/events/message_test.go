package events

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
)

func TestEventMessages(t *testing.T) {
	header := catalog.Event{ID: "E", Cube: "t", Sequence: 3, CommittedAt: 1_000_001}
	built, failed := header, header
	maxTimestamp := time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	built.Kind, built.Offsets = catalog.EventBuilt, []catalog.OffsetRange{{Topic: "a", Index: 1, From: 2, To: 5}}
	built.Segment = &catalog.SegmentInfo{ID: 7, Version: 2, Zone: "Europe/Paris", TimeRange: []int64{0, maxTimestamp},
		EventCount: 3, CuboidCount: 4, CellCount: 5, Bytes: 6, Steps: []catalog.StepInfo{{Name: "plan", Nanoseconds: 2_000_000}}}
	failed.Kind, failed.Stage, failed.Job, failed.Inputs, failed.Cause = catalog.EventFailed, "merge", 9, []catalog.ID{7}, "disk full"
	for expected, event := range map[string]catalog.Event{
		`"kind": "built", "segment": "7", "id": "7", "definition": 2, "start": "1970-01-01T01:00:00+01:00", "end": "9999-12-31T23:59:59.999999999Z",
		"events": 3, "cuboids": 4, "cells": 5, "bytes": 6, "steps": [{"name": "plan", "seconds": 0.002}],
		"offsets": [{"topic": "a", "partition": 1, "from": 2, "to": 5}]`: built,
		`"kind": "failed", "stage": "merge", "job": "9", "inputs": ["7"], "cause": "disk full"`: failed,
	} {
		body, err := EncodeEvent(event)
		require.NoError(t, err)
		require.JSONEq(t, `{"event_id": "E", "cube": "t", "sequence": 3, "at": "1970-01-01T00:00:01.000001Z", `+expected+`}`, string(body))
	}
}

package decode

import (
	"math"
	"slices"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// Statistics describes the events that a decoder has accepted, whether it kept or filtered them.
type Statistics struct {
	EventCount int64
	// MissingCounts and RoundedCounts count, for each column that is read from the record, the events
	// that had no value and those whose value was rounded.
	MissingCounts, RoundedCounts []int64
	// LatestTime is the greatest event time of the kept events, if there are any. Without a grain it is the maximum.
	LatestTime int64
}

func newStatistics(c *cube.Cube) Statistics {
	return Statistics{MissingCounts: make([]int64, len(c.Columns)), RoundedCounts: make([]int64, len(c.Columns)), LatestTime: math.MinInt64}
}

// TakeStatistics returns the statistics since its last call.
func (d *Decoder) TakeStatistics() Statistics {
	statistics := d.statistics
	d.statistics = newStatistics(d.cube)
	return statistics
}

func (s *Statistics) addEvent(e *event) {
	s.EventCount++
	if !e.hasNullOrRounded {
		return
	}
	for i := range e.cells {
		if cell := &e.cells[i]; cell.Form == scalar.Null {
			s.MissingCounts[i]++
		} else if cell.Rounded {
			s.RoundedCounts[i]++
		}
	}
}

// addColumns is addEvent for rows that DecodeColumns has kept.
func (s *Statistics) addColumns(columns []Column, rowCount int, e *event) {
	s.EventCount += int64(rowCount)
	for i, column := range columns {
		for _, isNull := range column.Nulls {
			if isNull {
				s.MissingCounts[i]++
			}
		}
	}
	if !e.hasGrains {
		s.LatestTime = math.MaxInt64
	} else {
		s.LatestTime = max(s.LatestTime, slices.Max(columns[e.timeColumn].Words))
	}
}

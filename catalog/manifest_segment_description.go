package catalog

import (
	"cmp"
	"time"
)

// SegmentDescription is the public representation of a segment, in events and listings.
type SegmentDescription struct {
	ID                ID         `json:"id"`
	DefinitionVersion int        `json:"definition"`     // its version
	Start             *time.Time `json:"start,omitzero"` // the events' times are in [Start, End)
	End               *time.Time `json:"end,omitzero"`
	EventCount        int64      `json:"events"`
	CuboidCount       int        `json:"cuboids"`
	CellCount         int64      `json:"cells"`
	Bytes             int64      `json:"bytes"`
	Steps             []Step     `json:"steps"`
}

// Step is the duration of one build step.
type Step struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// SegmentInfo is the stored form of a SegmentDescription. An event contains it, since an event outlives its segment.
type SegmentInfo struct {
	ID          ID         `json:"id"`
	Version     int        `json:"version"` // of its definition
	Zone        string     `json:"zone"`
	TimeRange   []int64    `json:"time_range,omitempty"` // the start and the end, if it stores a grain
	EventCount  int64      `json:"events"`
	CuboidCount int        `json:"cuboids"`
	CellCount   int64      `json:"cells"`
	Bytes       int64      `json:"bytes"`
	Steps       []StepInfo `json:"steps,omitempty"`
}

// StepInfo is the stored form of a Step.
type StepInfo struct {
	Name        string `json:"name"`
	Nanoseconds int64  `json:"nanoseconds"`
}

func (s Segment) getSegmentInfo() SegmentInfo {
	info := SegmentInfo{ID: s.ID, Version: s.Definition.Version, Zone: s.Definition.Zone.String(), EventCount: s.EventCount, CuboidCount: s.CuboidCount, CellCount: s.CellCount, Bytes: s.ByteCount}
	if start, end, ok := s.GetTimeRange(); ok {
		info.TimeRange = []int64{start, end}
	}
	for _, step := range s.Steps {
		info.Steps = append(info.Steps, StepInfo{step.Name, step.Duration.Nanoseconds()})
	}
	return info
}

// GetDescription returns the segment's public representation.
func (s Segment) GetDescription() SegmentDescription {
	return s.getSegmentInfo().describeInZone(s.Definition.Zone)
}

// GetDescription returns the segment's public representation. Its times are in UTC if this process cannot load Zone.
func (s SegmentInfo) GetDescription() SegmentDescription {
	zone, _ := time.LoadLocation(s.Zone)
	return s.describeInZone(cmp.Or(zone, time.UTC))
}

func (s SegmentInfo) describeInZone(zone *time.Location) SegmentDescription {
	d := SegmentDescription{ID: s.ID, DefinitionVersion: s.Version, EventCount: s.EventCount, CuboidCount: s.CuboidCount, CellCount: s.CellCount, Bytes: s.Bytes}
	if len(s.TimeRange) == 2 {
		d.Start, d.End = new(ClampTime(time.UnixMicro(s.TimeRange[0]), zone)), new(ClampTime(time.UnixMicro(s.TimeRange[1]), zone))
	}
	for _, step := range s.Steps {
		d.Steps = append(d.Steps, Step{step.Name, time.Duration(step.Nanoseconds).Seconds()})
	}
	return d
}

// The times that RFC 3339 can express.
var minTime, maxTime = time.Time{}, time.Date(9999, time.December, 31, 23, 59, 59, 999_999_999, time.UTC)

// ClampTime returns the nearest time that JSON can encode: in zone if that is exact, or else in UTC.
func ClampTime(t time.Time, zone *time.Location) time.Time {
	switch _, offset := t.In(zone).Zone(); {
	case t.Before(minTime):
		return minTime
	case t.After(maxTime):
		return maxTime
	case t.In(zone).Year() > maxTime.Year() || offset%60 != 0:
		return t.UTC()
	}
	return t.In(zone)
}

// DescribeSegments returns the description of each segment.
func DescribeSegments(segments []Segment) []SegmentDescription {
	descriptions := make([]SegmentDescription, len(segments))
	for i, s := range segments {
		descriptions[i] = s.GetDescription()
	}
	return descriptions
}

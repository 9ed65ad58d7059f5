package merge

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/cube/cubefile"
	"streamcube/internal/vector"
)

var isLongRun = flag.Bool("long", false, "simulate a whole year, and a full-sized backfill")

const (
	second = int64(1_000_000)
	// bytesPerEvent is the memory size of a simulated event. No two share a cell, which is the worst case.
	bytesPerEvent = 32
)

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// simulation runs the real policy and window rules on segments that are only counts of
// events by day. Merges take no time.
type simulation struct {
	policy
	liveSegments                  []candidate
	dailyEventCounts              map[catalog.ID]map[int64]int64
	lastID                        catalog.ID
	ingestedCount, rewrittenCount int64
	peakExcessCount               int
}

func newSimulation(t *testing.T, now, maxMergeBytes int64) *simulation {
	c, err := cubefile.Parse("t.yaml", []byte("{name: t, columns: {v: int}, dimensions: [day_start]}"))
	require.NoError(t, err)
	return &simulation{policy: policy{calendar{c, now}, maxMergeBytes, catalog.NoCutoff}, dailyEventCounts: map[catalog.ID]map[int64]int64{}}
}

func (s *simulation) addSegment(days map[int64]int64) {
	s.lastID++
	c := candidate{id: s.lastID, timeRange: window{math.MaxInt64, math.MinInt64}, committedAt: s.now}
	for day, events := range days {
		c.timeRange = window{min(c.timeRange.start, day), max(c.timeRange.end, day+vector.Day)}
		c.eventCount += events
	}
	c.memoryBytes = c.eventCount * bytesPerEvent
	s.liveSegments, s.dailyEventCounts[c.id] = append(s.liveSegments, c), days
}

// ingestBatch partitions a batch by day, as a build does.
func (s *simulation) ingestBatch(days map[int64]int64) {
	var inputSlices []inputSlice
	for day, events := range days {
		inputSlices = append(inputSlices, inputSlice{window: window{day, day + vector.Day}, eventCount: events})
		s.ingestedCount += events
	}
	for _, output := range s.planWindowOutputs(inputSlices) {
		outputDays := map[int64]int64{}
		for _, slice := range output.inputSlices {
			outputDays[slice.window.start] = slice.eventCount
		}
		s.addSegment(outputDays)
	}
}

// advanceAndMerge advances the clock by elapsed, and merges until the policy plans nothing. The excess segment
// count peaks before merges.
func (s *simulation) advanceAndMerge(elapsed int64) {
	before := s.policy
	s.now += elapsed
	for merges := s.planMerges(s.liveSegments); len(merges) > 0; merges = s.planMerges(s.liveSegments) {
		s.recordExcessCount(before)
		for _, inputs := range merges {
			s.mergeSegments(inputs)
		}
		before = s.policy
	}
}

// recordExcessCount updates peakExcessCount with the number of segments beyond one per window, excluding full segments.
func (s *simulation) recordExcessCount(p policy) {
	excessCount := 0
	for _, group := range p.groupByWindow(s.liveSegments) {
		if excessCount += len(group.segments); group.window != unboundedWindow {
			excessCount--
		}
	}
	s.peakExcessCount = max(s.peakExcessCount, excessCount)
}

func (s *simulation) mergeSegments(inputs []catalog.ID) {
	var inputSlices []inputSlice
	var sliceDays []int64
	for _, id := range inputs {
		for day, events := range s.dailyEventCounts[id] {
			// inputIndex only has to be unique here.
			inputSlices, sliceDays = append(inputSlices, inputSlice{len(inputSlices), s.getWindowAt(day), events, events * bytesPerEvent}), append(sliceDays, day)
			s.rewrittenCount += events
		}
		delete(s.dailyEventCounts, id)
	}
	s.liveSegments = slices.DeleteFunc(s.liveSegments, func(c candidate) bool { return slices.Contains(inputs, c.id) })
	for _, output := range s.planAutomaticOutputs(inputSlices, s.liveSegments) {
		days := map[int64]int64{}
		for _, slice := range output.inputSlices {
			days[sliceDays[slice.inputIndex]] += slice.eventCount
		}
		s.addSegment(days)
	}
}

func (s *simulation) requireWithinBounds(t *testing.T) {
	s.recordExcessCount(s.policy)
	var events, shared int64
	for _, c := range s.liveSegments {
		if events += c.eventCount; s.findEnclosingWindow(c.timeRange) == unboundedWindow {
			shared += c.eventCount
		}
		require.LessOrEqual(t, c.memoryBytes, s.maxMergeBytes)
	}
	rewrites := float64(s.rewrittenCount) / float64(s.ingestedCount)
	t.Logf("%d events: peak excess segments %d, %.2f rewrites per event; at the end %d segments, %.1f%% of events in shared ones",
		events, s.peakExcessCount, rewrites, len(s.liveSegments), 100*float64(shared)/float64(events))
	require.Equal(t, s.ingestedCount, events)
	require.LessOrEqual(t, s.peakExcessCount, 100)
	require.LessOrEqual(t, rewrites, 6.0)
}

// simulateStream ingests one-second batches whose size varies with the time of day. 1% of events are late, by
// a log-uniform delay between a minute and a year.
func (s *simulation) simulateStream(rng *rand.Rand, rate float64, seconds int64) {
	const planIntervalSeconds, lateGroupCount = 8, 4
	for tick := range seconds {
		events := int64(rate * (1 + 0.5*math.Sin(2*math.Pi*float64(tick)/86400)) * (0.8 + 0.4*rng.Float64()))
		days := map[int64]int64{getDayStart(s.now): events}
		for range lateGroupCount {
			late := int64(float64(events)/100/lateGroupCount + rng.Float64())
			if day := getDayStart(s.now - int64(60*math.Pow(525600, rng.Float64()))*second); late > 0 {
				days[day] += late
				days[getDayStart(s.now)] -= late
			}
		}
		if s.ingestBatch(days); tick%planIntervalSeconds == planIntervalSeconds-1 {
			s.advanceAndMerge(planIntervalSeconds * second)
		}
	}
}

func getDayStart(timestamp int64) int64 { return timestamp / vector.Day * vector.Day }

func TestSimulatedStream(t *testing.T) {
	for _, c := range []struct{ rate, sizeCap int64 }{{50, math.MaxInt64}, {20_000, math.MaxInt64}, {1000, 4 << 30}} {
		t.Run(fmt.Sprintf("%d events a second", c.rate), func(t *testing.T) {
			t.Parallel()
			start, hours := newYear-26*vector.Hour, int64(28) // across the end of a day and of a month
			if *isLongRun {
				start, hours = newYear, 365*24
			}
			s := newSimulation(t, start, c.sizeCap)
			s.simulateStream(rand.New(rand.NewPCG(1, 2)), float64(c.rate), hours*3600)
			s.requireWithinBounds(t)
		})
	}
}

// Every batch of the backfill has events of every day of two years.
func TestSimulatedBackfill(t *testing.T) {
	sizes := []int{40, 300}
	if *isLongRun {
		sizes = append(sizes, 3000, 30_000)
	}
	for _, batches := range sizes {
		for name, maxMergeBytes := range map[string]int64{"no cap": math.MaxInt64, "1 GiB": 1 << 30} {
			t.Run(fmt.Sprintf("%d batches, %s", batches, name), func(t *testing.T) {
				s, rng := newSimulation(t, newYear+vector.Day, maxMergeBytes), rand.New(rand.NewPCG(3, 4))
				for range batches {
					days := map[int64]int64{}
					for day := range int64(730) {
						days[newYear-(day+1)*vector.Day] = 2500 + rng.Int64N(480)
					}
					s.ingestBatch(days)
					s.advanceAndMerge(second)
				}
				for range 6 {
					s.advanceAndMerge(vector.Hour)
				}
				s.requireWithinBounds(t)
			})
		}
	}
}

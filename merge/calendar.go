package merge

import (
	"math"
	"slices"

	"streamcube/cube"
)

// window is a range of event time, [start, end) in microseconds.
type window struct{ start, end int64 }

// unboundedWindow is the window of a cube without merge windows, and of a shared segment: one that spans
// several windows.
var unboundedWindow = window{math.MinInt64, math.MaxInt64}

// calendar partitions event time into the windows that segments are merged within: the coarsest that has ended
// by now, or else the finest. By default that is one window for each past month, and one for each day of the
// current month.
type calendar struct {
	cube *cube.Cube
	now  int64
}

// maxTimestamp, as calendar.now, closes all windows, so that only the coarsest are used.
const maxTimestamp = math.MaxInt64

func (c calendar) getWindowAt(timestamp int64) window {
	w := unboundedWindow
	for _, grain := range slices.Backward(c.cube.Merge.Windows) {
		w.start = grain.GetBucketStart(timestamp, c.cube.Zone)
		if w.end = grain.GetNextBucketStart(w.start, c.cube.Zone); c.isClosed(w) {
			break
		}
	}
	return w
}

func (c calendar) isClosed(w window) bool { return w.end <= c.now }

// findEnclosingWindow returns the window that contains all of timeRange, or unboundedWindow.
func (c calendar) findEnclosingWindow(timeRange window) window {
	if timeRange != unboundedWindow {
		if w := c.getWindowAt(timeRange.start); timeRange.end <= w.end {
			return w
		}
	}
	return unboundedWindow
}

package catalog

import "fmt"

// Counters account for records: Read = Kept + Filtered + Rejected + Tombstones.
type Counters struct {
	Read       int64 `json:"read"`
	Kept       int64 `json:"kept"`
	Filtered   int64 `json:"filtered"`
	Expired    int64 `json:"expired"`   // the subset of Filtered that was already past retention
	Unmatched  int64 `json:"unmatched"` // the subset of Filtered with no match in an inner join
	Rejected   int64 `json:"rejected"`
	Tombstones int64 `json:"tombstones"`
}

// Add adds other counters to these.
func (c *Counters) Add(other Counters) {
	c.Read += other.Read
	c.Kept += other.Kept
	c.Filtered += other.Filtered
	c.Expired += other.Expired
	c.Unmatched += other.Unmatched
	c.Rejected += other.Rejected
	c.Tombstones += other.Tombstones
}

// CheckTotals returns an error unless the counters sum to Read, and Kept equals eventCount.
func (c Counters) CheckTotals(eventCount int64) error {
	if c.Read != c.Kept+c.Filtered+c.Rejected+c.Tombstones || c.Kept != eventCount {
		return fmt.Errorf("inconsistent record counters %+v: expected Read = Kept + Filtered + Rejected + Tombstones, and Kept = %d", c, eventCount)
	}
	return nil
}

// addCounters adds c to a cube's counters, and subtracts replayedCount rejects, which c counts again.
func (t *tx) addCounters(cube string, c Counters, replayedCount int64) {
	t.execSQL(`UPDATE cubes SET read = read + $1, kept = kept + $2, filtered = filtered + $3, expired = expired + $4, unmatched = unmatched + $5,
		rejected = rejected + $6, tombstones = tombstones + $7, committed_at = $8 WHERE name = $9`,
		c.Read-replayedCount, c.Kept, c.Filtered, c.Expired, c.Unmatched, c.Rejected-replayedCount, c.Tombstones, t.now, cube)
}

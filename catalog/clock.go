package catalog

import (
	"context"
	"time"
)

const (
	// maxClockStep is the largest change between two readings of the clock that is trusted at once.
	maxClockStep = 10 * time.Minute
	// ClockJumpDelay is how long a larger change must persist before deletion uses the new time. A wrong clock is
	// indistinguishable from a period in which no process ran, so both are delayed.
	ClockJumpDelay = 24 * time.Hour
	// clockWriteInterval limits how often a clock that runs normally is stored.
	clockWriteInterval = time.Minute
)

// clockState protects stored data from a wrong clock. Times are microseconds.
type clockState struct {
	confirmed   int64 // the latest trusted reading; 0 before the first
	pending     int64 // the first reading after a jump; 0 if there is none
	observed    int64 // the latest reading
	interrupted bool  // there was another jump after pending
}

func isWithinDuration(a, b int64, limit time.Duration) bool {
	return max(a-b, b-a) <= limit.Microseconds()
}

// recordReading returns the state after a reading of the clock.
func (c clockState) recordReading(now int64) clockState {
	interrupted := c.interrupted || !isWithinDuration(now, c.observed, maxClockStep)
	switch {
	case c.confirmed == 0 || isWithinDuration(now, c.confirmed, maxClockStep):
	case c.pending == 0 || now < c.pending:
		return clockState{confirmed: c.confirmed, pending: now, observed: now}
	case isWithinDuration(now, c.pending, ClockJumpDelay):
		return clockState{confirmed: c.confirmed, pending: c.pending, observed: now, interrupted: interrupted}
	case interrupted: // pending has persisted, but this reading may be a new jump
		return clockState{confirmed: c.pending, pending: now, observed: now}
	}
	return clockState{confirmed: now, observed: now}
}

// getEarliestTime returns a lower bound on the true time, for deciding what to delete.
func (c clockState) getEarliestTime() int64 { return min(c.confirmed, c.observed) }

// getLatestTime returns an upper bound on the true time, for the timestamp of a row that expires.
func (c clockState) getLatestTime() int64 { return max(c.confirmed, c.observed) }

// readClock returns the clock state updated with the transaction's time. A write transaction also stores it.
func (t *tx) readClock() clockState {
	if t.clock != nil {
		return *t.clock
	}
	var stored clockState
	t.queryRow(`SELECT confirmed, pending, observed, interrupted FROM clock`).scanColumns(&stored.confirmed, &stored.pending, &stored.observed, &stored.interrupted)
	t.clock = new(stored.recordReading(t.now))
	t.isClockStale = t.clock.pending != stored.pending || !isWithinDuration(t.now, stored.observed, clockWriteInterval)
	if t.isClockStale && !t.isReadOnly {
		t.writeClock(*t.clock)
	}
	return *t.clock
}

func (t *tx) writeClock(c clockState) {
	t.execSQL(`UPDATE clock SET confirmed = $1, pending = $2, observed = $3, interrupted = $4`, c.confirmed, c.pending, c.observed, c.interrupted)
}

// ConfirmClock trusts the current time, so that deletion does not wait for ClockJumpDelay.
func (m *Manifest) ConfirmClock(ctx context.Context) error {
	return m.runExclusiveTx(ctx, func(t *tx) { t.writeClock(clockState{confirmed: t.now, observed: t.now}) })
}

// resetFutureTimes corrects timestamps that were written while the clock was ahead, which would otherwise not expire.
func (t *tx) resetFutureTimes() {
	latest := t.readClock().getLatestTime()
	for _, c := range []struct {
		table, column string
		maxLead       time.Duration
	}{
		{"files", "since", maxClockStep}, {"pins", "heartbeat", maxClockStep}, {"duties", "heartbeat", maxClockStep},
		{"jobs", "since", maxClockStep}, {"jobs", "due", maxClockStep + maxBackoff},
		{"lookup_versions", "retired_at", maxClockStep},
		{"outbox", "created_at", maxClockStep}, {"reject_files", "created_at", maxClockStep},
		{"cubes", "reported_at", maxClockStep}, {"cubes", "committed_at", maxClockStep}, {"cubes", "behind_since", maxClockStep},
	} {
		t.execSQL(`UPDATE `+c.table+` SET `+c.column+` = $1 WHERE `+c.column+` > $2`, latest, latest+c.maxLead.Microseconds())
	}
}

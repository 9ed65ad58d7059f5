package catalog

import (
	"context"
	"time"
)

const (
	// ReportInterval is how often a daemon should call UpdateConsumerProgress for each cube that it consumes.
	ReportInterval = 2 * time.Second
	// heartbeatTimeout is how long a daemon is considered alive after its last report.
	heartbeatTimeout = 15 * time.Second
	// stallTimeout is how long, in addition to three batch intervals, a cube may have lag without a commit.
	stallTimeout = time.Minute
)

// The states of a cube's ingestion.
const (
	StateRunning = "running"
	StateStalled = "stalled" // a daemon is running, but no records are being committed
	StateStopped = "stopped" // until ResumeCube
	StateIdle    = "idle"    // no daemon reads it
)

// Status is a cube's counters, storage totals and health.
type Status struct {
	Cube              string `json:"cube"`
	DefinitionVersion int    `json:"definition"` // its version
	State             string `json:"state"`
	// Healthy means that there are no Problems.
	Healthy  bool     `json:"healthy"`
	Problems []string `json:"problems,omitempty"`
	// Warnings need no immediate action.
	Warnings []string `json:"warnings,omitempty"`
	// UnseenColumns names the columns that no event has had a value for.
	UnseenColumns []string `json:"unseen_columns,omitempty"`
	// By column: the events that had no value, and those whose value a decimal's scale rounded.
	MissingValues map[string]int64 `json:"missing_values,omitempty"`
	RoundedValues map[string]int64 `json:"rounded_values,omitempty"`
	Lookups       []LookupStatus   `json:"lookups,omitempty"`

	Counters
	Dropped    int64     `json:"dropped"` // kept events that retention has since removed
	Lag        int64     `json:"lag"`     // offsets not yet committed, as of a daemon's last report
	LastCommit time.Time `json:"last_commit,omitzero"`
	Cutoff     time.Time `json:"cutoff,omitzero"`

	SegmentCount         int   `json:"segments"`
	EventCount           int64 `json:"events"` // in the segments
	Bytes                int64 `json:"bytes"`  // of the segments and dictionaries
	DictionaryValueCount int64 `json:"dictionary_values"`
	MergeBacklog         int   `json:"merge_backlog"` // unfinished jobs
	UnsentEventCount     int64 `json:"unsent_events"`
	ExpiredEventCount    int64 `json:"expired_events"` // deleted unsent, after EventRetention
	StoredRejectCount    int64 `json:"stored_rejects"` // not replayed, purged or expired
	RejectBytes          int64 `json:"reject_bytes"`
}

// ConsumerProgress is a daemon's report on its ingestion of a cube.
type ConsumerProgress struct {
	Lag     int64  // offsets in Kafka that are not yet committed
	Problem string // the error that blocks reading or committing, or ""
	// CubeFileProblem is why the current cube file cannot be applied.
	CubeFileProblem string
}

// UpdateConsumerProgress records a daemon's heartbeat and progress for a cube.
func (ss *Statuses) UpdateConsumerProgress(ctx context.Context, cube string, p ConsumerProgress) error {
	return ss.runCubeTx(ctx, cube, func(t *tx) {
		// The stall timer restarts if there was no lag, or if the last report is older than heartbeatTimeout.
		t.execSQL(`UPDATE cubes SET behind_since = $1 WHERE name = $2 AND (lag = 0 OR reported_at < $3)`, t.now, cube, t.getTimeBefore(heartbeatTimeout))
		t.execSQL(`UPDATE cubes SET reported_at = $1, lag = $2, problem = $3, cube_file_problem = $4 WHERE name = $5`,
			t.now, p.Lag, sanitizeText(p.Problem), sanitizeText(p.CubeFileProblem), cube)
	})
}

// RecordConsumerExit records that a daemon has stopped reading a cube.
func (ss *Statuses) RecordConsumerExit(ctx context.Context, cube string) error {
	return ss.runWriteTx(context.WithoutCancel(ctx), getCubeLock(cube), func(t *tx) { t.execSQL(`UPDATE cubes SET reported_at = 0 WHERE name = $1`, cube) })
}

// ListAll returns the status of every cube, ordered by name.
func (ss *Statuses) ListAll(ctx context.Context) ([]Status, error) {
	statuses := []Status{}
	err := ss.runReadTx(ctx, func(t *tx) {
		for _, name := range t.listCubeNames() {
			statuses = append(statuses, t.getStatus(t.getSnapshot(name)))
		}
	})
	return statuses, err
}

func (t *tx) getStatus(cube Snapshot) Status {
	s := Status{Cube: cube.Name, DefinitionVersion: cube.Version, Lookups: t.listLookupStatuses(cube.Cube)}
	inputs := healthInputs{cube: cube, quality: t.getQuality(s.Cube), clock: t.readClock(), jobs: t.listUnfinishedJobs(s.Cube)}
	t.queryRow(`SELECT read, kept, filtered, expired, unmatched, rejected, tombstones, dropped, lag, committed_at, expired_events,
		reported_at, behind_since, problem, cube_file_problem FROM cubes WHERE name = $1`, s.Cube).
		scanColumns(&s.Read, &s.Kept, &s.Filtered, &s.Expired, &s.Unmatched, &s.Rejected, &s.Tombstones, &s.Dropped, &s.Lag, microsScanner{&s.LastCommit},
			&s.ExpiredEventCount, &inputs.reportedAt, &inputs.behindSince, &inputs.progress.Problem, &inputs.progress.CubeFileProblem)
	t.queryRow(`SELECT COUNT(*) FROM outbox WHERE cube = $1`, s.Cube).scanColumns(&s.UnsentEventCount)
	if cause := t.getStopCause(s.Cube); cause != "" {
		inputs.stopped = t.newStoppedError(s.Cube, cause)
	}
	inputs.hasPositions = len(t.getPositions(s.Cube, false)) > 0
	inputs.fileProblems = queryColumn[string](t, `SELECT problem FROM files WHERE problem <> '' AND state = 'ready' AND SUBSTR(name, 1, $1) = $2 ORDER BY id`,
		len(s.Cube)+1, s.Cube+"/")
	rejects := t.getRejectUsage(s.Cube)
	s.StoredRejectCount, s.RejectBytes, s.MergeBacklog = rejects.Count, rejects.Bytes, len(inputs.jobs)
	s.setStorageTotals(cube)
	s.setColumnCounts(inputs.quality.Totals)
	return evaluateHealth(s, inputs)
}

func (s *Status) setColumnCounts(totals ColumnCounts) {
	s.UnseenColumns, s.MissingValues, s.RoundedValues = totals.ListUnseenColumns(), map[string]int64{}, map[string]int64{}
	for name, counts := range totals {
		if counts.Missing > 0 {
			s.MissingValues[name] = counts.Missing
		}
		if counts.Rounded > 0 {
			s.RoundedValues[name] = counts.Rounded
		}
	}
}

func (s *Status) setStorageTotals(cube Snapshot) {
	if cube.QueryCutoff != NoCutoff {
		s.Cutoff = time.UnixMicro(cube.QueryCutoff).In(cube.Zone)
	}
	s.SegmentCount, s.EventCount = len(cube.Segments), CountEvents(cube.Segments)
	for _, segment := range cube.Segments {
		s.Bytes += segment.ByteCount
	}
	for _, chunks := range cube.Dictionaries {
		for _, chunk := range chunks {
			s.Bytes += chunk.ByteCount
			s.DictionaryValueCount += chunk.ValueCount
		}
	}
}

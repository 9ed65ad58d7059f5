package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
)

// healthInputs is the state that a cube's health depends on, in addition to its Status.
type healthInputs struct {
	cube    Snapshot
	quality qualityStats
	clock   clockState
	jobs    []Job // unfinished

	stopped      *StoppedError // nil unless the cube is stopped
	hasPositions bool
	fileProblems []string
	// A daemon's last report, the time of that report, and the time since which the lag has been above 0.
	progress                ConsumerProgress
	reportedAt, behindSince int64
}

// evaluateHealth returns s with its state, problems and warnings. It is a pure function.
func evaluateHealth(s Status, inputs healthInputs) Status {
	cube, q := inputs.cube, inputs.quality
	addProblem := func(problem string) {
		if problem != "" {
			s.Problems = append(s.Problems, problem)
		}
	}
	state, problem := evaluateIngestion(s, inputs)
	s.State = state
	if addProblem(problem); state != StateIdle {
		addProblem(inputs.progress.CubeFileProblem)
	}
	if s.StoredRejectCount > 0 && s.Kept == 0 {
		addProblem(fmt.Sprintf("records are rejected and none is kept: see `streamcube rejects %s`", s.Cube))
	} else {
		addProblem(q.findRejectProblem(s.Cube))
	}
	addProblem(q.findJoinProblem())
	required := cube.ListRequiredColumns()
	for _, name := range required {
		addProblem(q.findColumnProblem(name))
	}
	for _, name := range s.UnseenColumns {
		if column, _ := cube.FindColumn(name); !column.Optional && !slices.Contains(required, name) {
			s.Warnings = append(s.Warnings, q.findColumnProblem(name))
		}
	}
	for _, l := range s.Lookups {
		if l.Problem != "" {
			addProblem(fmt.Sprintf("%s. Its snapshot of %s stays in use", l.Problem, l.UpdatedAt.Format(time.RFC3339)))
		}
	}
	for _, job := range inputs.jobs {
		if job.Cause != "" {
			addProblem(fmt.Sprintf("merge job %s is failing: %s", job.ID, job.Cause))
		}
	}
	if count := len(inputs.fileProblems); count > 0 {
		addProblem(fmt.Sprintf("%s could not be read (%s): restore from a backup, and run `streamcube verify`",
			english.Plural(count, "file", ""), inputs.fileProblems[0]))
	}
	s.checkRetention(cube, inputs.clock)
	s.Healthy = len(s.Problems) == 0
	return s
}

// evaluateIngestion returns the state of a cube's Kafka ingestion, and its problem or "".
func evaluateIngestion(s Status, inputs healthInputs) (state, problem string) {
	now := inputs.clock.observed
	stallDuration := time.Duration(now-max(inputs.behindSince, s.LastCommit.UnixMicro())) * time.Microsecond
	switch {
	case inputs.stopped != nil:
		return StateStopped, inputs.stopped.Error() + ": " + DescribeResume(inputs.stopped)
	case inputs.reportedAt < now-heartbeatTimeout.Microseconds():
		if inputs.reportedAt > 0 || len(inputs.cube.Topics) > 0 && inputs.hasPositions {
			return StateIdle, "no daemon is reading its topics: start `streamcube run`"
		}
		return StateIdle, ""
	case inputs.progress.Problem != "":
		return StateStalled, inputs.progress.Problem
	case s.Lag > 0 && stallDuration > stallTimeout+3*inputs.cube.Batch.Interval:
		return StateStalled, fmt.Sprintf("the lag is %d offsets, and nothing has been committed for %s", s.Lag, stallDuration.Round(time.Second))
	}
	return StateRunning, ""
}

// DescribeResume returns the command that resumes a stopped cube, as its status shows it.
func DescribeResume(stopped *StoppedError) string {
	if stopped.NeedsStartPosition {
		return fmt.Sprintf("run `streamcube resume %s --from WHERE`, with earliest if all the records there are new, "+
			"same-offsets for a mirror that preserves offsets, or else a time or latest", stopped.Cube)
	}
	return fmt.Sprintf("to accept that and continue, run `streamcube resume %s`", stopped.Cube)
}

// checkRetention reports the segments that retention does not delete, or not yet.
func (s *Status) checkRetention(cube Snapshot, clock clockState) {
	if cube.Retention == 0 {
		return
	}
	var untimedEventCount, delayedEventCount int64
	for _, segment := range cube.Segments {
		if _, end, ok := segment.GetTimeRange(); !ok {
			untimedEventCount += segment.EventCount
		} else if end <= cube.QueryCutoff && clock.pending != 0 {
			delayedEventCount += segment.EventCount
		}
	}
	if untimedEventCount > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("retention can never delete %s, stored before the cube had a time grain",
			english.Plural(int(untimedEventCount), "event", "")))
	}
	if delayedEventCount == 0 {
		return
	}
	message := fmt.Sprintf("the clock is at %s, and was last trusted at %s. Queries omit %s as expired, but deletion waits "+
		"until the new time has persisted for %.0f hours: correct the clock, or confirm it with `streamcube gc --delete --allow-data-loss`",
		formatMicros(clock.observed), formatMicros(clock.confirmed), english.Plural(int(delayedEventCount), "event", ""), ClockJumpDelay.Hours())
	if delayedEventCount > s.EventCount/2 { // a smaller fraction is normal for a cube that is loaded once a day
		s.Problems = append(s.Problems, message)
	} else {
		s.Warnings = append(s.Warnings, message)
	}
}

func formatMicros(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }

package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// NoEpoch is the Epoch of a position that does not follow a record that was read.
const NoEpoch = -1

// ResumeFrom selects where partitions continue: one of the constants, or the result of FromTime.
type ResumeFrom string

// The values of ResumeFrom, other than times. They are stored.
const (
	FromFirstUnread ResumeFrom = "first-unread"
	FromEarliest    ResumeFrom = "earliest"
	FromLatest      ResumeFrom = "latest"
	FromSameOffsets ResumeFrom = "same-offsets"
)

// FromTime selects the first record with a Kafka timestamp at or after start.
func FromTime(start time.Time) ResumeFrom { return ResumeFrom(start.UTC().Format(time.RFC3339Nano)) }

// GetTime returns the argument of FromTime, or the zero time for a constant.
func (f ResumeFrom) GetTime() time.Time {
	start, _ := time.Parse(time.RFC3339Nano, string(f))
	return start
}

// Seek is the request of a cube's last ResumeCube. Only a consumer can resolve it to offsets, and no position
// of the cube can change until one has called CompleteSeek or CancelSeek.
type Seek struct {
	// Sequence increases with each ResumeCube, so that a consumer can detect one that another has completed.
	Sequence int64
	// From is "" unless the seek is pending.
	From ResumeFrom
	// Gaps is the argument of StopCube. If it is empty, all partitions move.
	Gaps Positions
}

// StopCube stops a cube's Kafka ingestion until ResumeCube. For each partition that cannot continue, gaps has
// the topic's current ID, the first offset that is known to be unread, and NoEpoch. Offset 0 means that the
// log is unrelated to the stored position. Like Commit, StopCube fails with ErrStale unless those partitions
// are at from. Otherwise it returns the StoppedError to report.
func (c *Checkpoints) StopCube(ctx context.Context, cube, cause string, from, gaps Positions) error {
	return c.recordStop(ctx, cube, cause, func(t *tx) {
		t.requirePositions(cube, from, gaps)
		t.setPositions(cube, true, gaps)
	})
}

// CancelSeek stops the cube again, with its positions and gaps unchanged. It returns as StopCube does.
func (c *Checkpoints) CancelSeek(ctx context.Context, cube string, seek Seek, cause string) error {
	return c.recordStop(ctx, cube, cause, func(t *tx) { t.clearPendingSeek(cube, seek) })
}

func (c *Checkpoints) recordStop(ctx context.Context, cube, cause string, prepare func(*tx)) error {
	var stopped error
	cause = sanitizeText(cause)
	err := c.runCubeTx(ctx, cube, func(t *tx) {
		prepare(t)
		t.execSQL(`UPDATE cubes SET stopped = $1 WHERE name = $2`, cause, cube)
		t.enqueueEvent(cube, EventFailed, EventDetails{Stage: "ingest", Cause: cause})
		stopped = t.newStoppedError(cube, cause)
	})
	return cmp.Or(err, stopped)
}

// ResumeResult describes the effect of ResumeCube. The zero value means that nothing changed.
type ResumeResult struct {
	Cause   string // why the cube was stopped, if it was
	HasSeek bool   // whether partitions will move
	IsReset bool   // whether all of them will
}

// ResumeCube clears a cube's stop cause, and requests a seek to from for the partitions with gaps. If the cube
// has no segments, earliest, latest or a time applies to all partitions, even if the cube is not stopped.
func (c *Checkpoints) ResumeCube(ctx context.Context, cube string, from ResumeFrom) (result ResumeResult, err error) {
	err = c.runCubeTx(ctx, cube, func(t *tx) {
		result = ResumeResult{Cause: t.getStopCause(cube)}
		gaps := t.getPositions(cube, true)
		switch isStart := from != FromFirstUnread && from != FromSameOffsets; {
		case isStart && len(t.getCurrentDefinition(cube).Topics) == 0:
			t.setError(fmt.Errorf("cube %s has no topics, so --from does not apply", cube))
		case isStart && !t.hasSegments(cube):
			result.IsReset = true
			t.deleteGaps(cube)
		case isStart && len(gaps) == 0:
			t.setError(fmt.Errorf("cube %s has stored events and no gap in its offsets, so --from %s could count records twice or skip them: "+
				"to read its topics again, drop the cube; after a move to another cluster, first let `run` detect it", cube, from))
		case from == FromFirstUnread && result.Cause != "":
			t.prepareGapsForSeek(cube, result.Cause, gaps)
		case from == FromFirstUnread, result.Cause == "" && len(gaps) == 0:
			return
		}
		if result.HasSeek = result.IsReset || len(gaps) > 0; !result.HasSeek {
			from = ""
		}
		t.execSQL(`UPDATE cubes SET stopped = '', resume_from = $1, resume_sequence = resume_sequence + 1 WHERE name = $2`, string(from), cube)
	})
	return result, err
}

// prepareGapsForSeek fails unless the first unread offset of every gap is known.
func (t *tx) prepareGapsForSeek(cube, cause string, gaps Positions) {
	if needsStartPosition(cause, gaps) {
		t.setError(t.newStoppedError(cube, cause))
	}
	// Format 1 stored no topic id with a gap, and its cause may omit that the topic was replaced.
	stored := t.getPositions(cube, false)
	for p, gap := range gaps {
		if gap == (Position{}) {
			gaps[p] = Position{TopicID: stored[p].TopicID}
		}
	}
	t.setPositions(cube, true, gaps)
}

// needsStartPosition reports whether a log is unrelated to its stored position, so that the catalog cannot
// determine which of its records were counted. In format 1, only cause records that.
func needsStartPosition(cause string, gaps Positions) bool {
	for p, gap := range gaps {
		if gap.Offset == 0 && (gap.Epoch == NoEpoch || strings.Contains(cause, "topic "+p.Topic+" was deleted and created again")) {
			return true
		}
	}
	return false
}

// GetSeek returns a cube's last seek.
func (c *Checkpoints) GetSeek(ctx context.Context, cube string) (seek Seek, err error) {
	err = c.runReadTx(ctx, func(t *tx) {
		if seek = t.getSeek(cube); seek.From != "" {
			seek.Gaps = t.getPositions(cube, true)
		}
	})
	return seek, err
}

// getSeek does not set Gaps.
func (t *tx) getSeek(cube string) (seek Seek) {
	t.queryRow(`SELECT resume_sequence, resume_from FROM cubes WHERE name = $1`, cube).scanColumns(&seek.Sequence, &seek.From)
	return seek
}

// CompleteSeek moves partitions to the offsets that a pending seek selects, or fails with ErrStale if it is no
// longer pending. No record is counted twice: if a seek of all partitions rewinds one, the rejects that will
// be read again are removed, and if a segment was added since ResumeCube, for example by a replay, the seek is
// canceled.
func (c *Checkpoints) CompleteSeek(ctx context.Context, cube string, seek Seek, to Positions) error {
	stored, err := c.GetPositions(ctx, cube)
	if err != nil {
		return err
	}
	rewound := Positions{}
	for p, position := range to {
		if len(seek.Gaps) == 0 && position.TopicID == stored[p].TopicID && position.Offset < stored[p].Offset {
			rewound[p] = position
		}
	}
	removal, err := c.rejects.prepareRemoval(ctx, cube, rewound)
	if err != nil {
		return err
	}
	err = c.files.publishFiles(ctx, getCubeLock(cube), removal.listNewFiles(), func(t *tx) {
		t.requireCube(cube)
		t.clearPendingSeek(cube, seek)
		if len(rewound) > 0 && t.hasSegments(cube) {
			t.setError(errSegmentsAdded)
		}
		t.removeRereadRejects(cube, removal)
		t.setPositions(cube, false, to)
		t.deleteGaps(cube)
	})
	if errors.Is(err, errSegmentsAdded) {
		return c.CancelSeek(ctx, cube, seek, err.Error())
	}
	return err
}

var errSegmentsAdded = errors.New("events were stored after `resume --from`, so its offsets were not moved back, which could count them twice")

func (t *tx) clearPendingSeek(cube string, seek Seek) {
	t.checkPrecondition(t.execSQL(`UPDATE cubes SET resume_from = '' WHERE name = $1 AND resume_sequence = $2 AND resume_from <> ''`, cube, seek.Sequence),
		"another consumer completed the seek, or `resume` replaced it")
}

func (t *tx) deleteGaps(cube string) {
	t.execSQL(`DELETE FROM positions WHERE cube = $1 AND resuming`, cube)
}

func (t *tx) hasSegments(cube string) bool {
	return t.queryRow(`SELECT id FROM segments WHERE cube = $1 LIMIT 1`, cube).scanColumns(new(ID))
}

func (t *tx) getStopCause(cube string) (cause string) {
	if !t.queryRow(`SELECT stopped FROM cubes WHERE name = $1`, cube).scanColumns(&cause) {
		t.setError(t.newUnknownCubeError(cube))
	}
	return cause
}

func (t *tx) requireNotStopped(cube string) {
	if cause := t.getStopCause(cube); cause != "" {
		t.setError(t.newStoppedError(cube, cause))
	}
}

func (t *tx) newStoppedError(cube, cause string) *StoppedError {
	return &StoppedError{Cube: cube, Cause: cause, NeedsStartPosition: needsStartPosition(cause, t.getPositions(cube, true))}
}

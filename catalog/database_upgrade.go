package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"streamcube/cube"
	"streamcube/segment/reject"
)

// upgradeToFormat2 changes the tables. moveFormat1Rows completes it, once there is a store.
func (t *tx) upgradeToFormat2() {
	t.execSQL(format2Schema)
	t.createIDSequence()
	t.upgradeOutbox()
	for _, name := range t.listCubeNames() {
		d := t.getCurrentDefinition(name)
		t.upgradeLookups(d.Cube)
		t.upgradeLoads(name)
		var unseen []string // nil until the definition's first event
		if t.queryRow(`SELECT unseen FROM definitions WHERE id = $1`, d.ID).scanColumns(jsonScanner{&unseen}); unseen == nil {
			continue
		}
		totals := ColumnCounts{}
		for _, column := range d.ListAllColumns() {
			if slices.Contains(unseen, column.Name) {
				totals[column.Name] = ValueCounts{Missing: 1}
			} else {
				totals[column.Name] = ValueCounts{Present: 1}
			}
		}
		t.updateQuality(name, func(q *qualityStats) { q.Totals = totals })
	}
	t.execSQL(`ALTER TABLE definitions DROP COLUMN unseen`)
	t.execSQL(`DROP TABLE lookups`)
}

// upgradeLoads bounds the time of each loaded file's events by that of all the cube's events.
func (t *tx) upgradeLoads(cube string) {
	latestEvent := noEvents
	for _, s := range t.listSegments(cube) {
		_, end, _ := s.GetTimeRange()
		latestEvent = max(latestEvent, end-1)
	}
	t.execSQL(`UPDATE loads SET latest_event = $1 WHERE cube = $2`, latestEvent, cube)
}

func (t *tx) upgradeLookups(c *cube.Cube) {
	for _, l := range c.Lookups {
		version, key := t.allocateID(), getFormat1LookupKey(l)
		t.execSQL(`INSERT INTO lookup_versions SELECT $1, cube, hash, row_count, since, 0, body FROM lookups WHERE cube = $2 AND shape = $3`, version, c.Name, key)
		t.execSQL(`INSERT INTO cube_lookups SELECT cube, $1, $2, problem FROM lookups WHERE cube = $3 AND shape = $4`, l.Name, version, c.Name, key)
	}
}

// getFormat1LookupKey returns the column lookups.shape.
func getFormat1LookupKey(l cube.Lookup) string {
	key := fmt.Sprintf("%q %v", l.Name, l.Keys)
	for _, column := range l.Columns {
		key += fmt.Sprintf(", %q %s", column.Name, column.Type)
	}
	return key
}

// format1Event is the column outbox.body, which was the message itself.
type format1Event struct {
	At time.Time `json:"at"`
	SegmentDescription
	Offsets []OffsetRange `json:"offsets"`
	Files   []string      `json:"files"`
	Inputs  []ID          `json:"inputs"`
	Stage   string        `json:"stage"`
	Job     ID            `json:"job"`
	Cause   string        `json:"cause"`
}

func (t *tx) upgradeOutbox() {
	type outboxRow struct {
		sequence int64
		cube     string
		format1Event
	}
	update, zones := t.prepareStatement(`UPDATE outbox SET body = $1, created_at = $2 WHERE sequence = $3 AND cube = $4`), map[string]string{}
	for _, name := range t.listCubeNames() {
		zones[name] = t.getCurrentDefinition(name).Zone.String()
	}
	for _, r := range queryRows(t, func(r *outboxRow) []any { return []any{&r.sequence, &r.cube, jsonScanner{&r.format1Event}} }, `SELECT sequence, cube, body FROM outbox`) {
		details := EventDetails{CommittedAt: r.At.UnixMicro(), Offsets: r.Offsets, Files: r.Files, Inputs: r.Inputs, Stage: r.Stage, Job: r.Job, Cause: r.Cause}
		if r.ID != 0 {
			details.Segment = &SegmentInfo{ID: r.ID, Version: r.DefinitionVersion, Zone: zones[r.cube], EventCount: r.EventCount, CuboidCount: r.CuboidCount, CellCount: r.CellCount, Bytes: r.Bytes}
			if r.End != nil {
				details.Segment.TimeRange = []int64{cmp.Or(r.Start, &minTime).UnixMicro(), r.End.UnixMicro()} // the zero time was omitted
			}
			for _, step := range r.Steps {
				details.Segment.Steps = append(details.Segment.Steps, StepInfo{step.Name, int64(math.Round(step.Seconds * float64(time.Second)))})
			}
		}
		update(t.encodeJSON(details), t.readClock().getLatestTime(), r.sequence, r.cube)
	}
}

const format1RejectsSetting = "format_1_rejects"

// format1Envelope is the column format_1_rejects.envelope.
type format1Envelope struct {
	Key     []byte `json:"Key"`
	Headers []struct {
		Key   string `json:"Key"`
		Value []byte `json:"Value"`
	} `json:"Headers"`
}

// moveFormat1Rows moves rejects from the catalog to files, a file in each commit.
// Any number of processes may run it, and the next continues after one that was interrupted.
func (rs *Rejects) moveFormat1Rows(ctx context.Context) error {
	for {
		var cube string
		var rejects []reject.Reject
		err := rs.runExclusiveTx(ctx, func(t *tx) { // not read: its snapshot may precede another process's DROP TABLE
			switch {
			case t.getSetting(format1RejectsSetting) == "":
			case t.queryRow(`SELECT cube FROM format_1_rejects LIMIT 1`).scanColumns(&cube):
				rejects = t.readFormat1Rejects(cube)
			default:
				t.execSQL(`DROP TABLE format_1_rejects`)
				t.execSQL(`DELETE FROM settings WHERE name = $1`, format1RejectsSetting)
			}
		})
		if err != nil || len(rejects) == 0 {
			return err
		}
		if err := rs.replaceFormat1Rows(ctx, cube, rejects); err != nil && !errors.Is(err, ErrStale) {
			return err
		}
	}
}

// readFormat1Rejects returns a cube's oldest. In format 1 an ID is the total size of the rejects up to it.
func (t *tx) readFormat1Rejects(cube string) (rejects []reject.Reject) {
	t.forEachRow(func(row resultRow) {
		var r reject.Reject
		var envelope format1Envelope
		row.scanColumns(&r.ID, &r.Origin, &r.Partition, &r.Offset, microsScanner{&r.Time}, &r.Cause, &r.Value, jsonScanner{&envelope})
		if r.Partition >= 0 && r.Time.IsZero() {
			r.Time = time.Unix(0, 0) // which format 1 stored as none
		}
		if strings.HasPrefix(r.Cause, "the record is longer than the limit") {
			r.Format = reject.FormatOverlong
		}
		r.Key = envelope.Key
		for _, header := range envelope.Headers {
			r.Headers = append(r.Headers, reject.Header{Key: header.Key, Value: header.Value})
		}
		rejects = append(rejects, r)
	}, `SELECT id, origin, part, record_offset, record_time, cause, record, envelope FROM format_1_rejects
		WHERE cube = $1 AND id <= (SELECT MIN(id) FROM format_1_rejects WHERE cube = $1) + $2 ORDER BY id`, cube, reject.TargetFileSize)
	return rejects[:reject.CountSameSource(rejects)]
}

func (rs *Rejects) replaceFormat1Rows(ctx context.Context, cube string, rejects []reject.Reject) error {
	f, err := rs.files.WriteRejects(ctx, cube, rejects, nil)
	if err != nil {
		return err
	}
	if f.fileName != "" {
		f.source = "name:" + f.fileName
	}
	return rs.files.publishFiles(ctx, catalogLock, []fileRecord{f.fileRecord}, func(t *tx) {
		t.checkPrecondition(t.getSetting(format1RejectsSetting) != "", "another process completed the upgrade")
		deleted := t.execAndCountRows(`DELETE FROM format_1_rejects WHERE cube = $1 AND id <= $2`, cube, rejects[len(rejects)-1].ID)
		t.checkPrecondition(deleted == f.Count, "another process moved these rejects")
		t.addRejectFiles(cube, []RejectFile{f})
	})
}

package main

import (
	"context"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/catalog"
	"streamcube/internal/terminal"
	"streamcube/segment/reject"
)

// rejectLimit is the value of --reject-limit.
type rejectLimit int64

func (l *rejectLimit) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size == 0 || size > math.MaxInt64 {
		return fmt.Errorf("expected a size such as 100MiB or 2GiB, not %q", text)
	}
	*l = rejectLimit(size)
	return nil
}

type rejectsCommand struct {
	cubeArgument
	Limit  uint `default:"100" placeholder:"N" help:"The maximum number of rejects to list, oldest first; 0 lists all (default: ${default})."`
	Replay bool `xor:"action" help:"Ingest the rejects again, atomically. A corrected cube file can replace the cube's name."`
	Purge  bool `xor:"action" help:"Delete the stored rejects. The counters do not change."`
	dataLossFlag
	jsonFlag
	registryFlags
}

// rejectReport is the JSON form of a reject. The record is text if it is valid UTF-8, and base64 otherwise.
type rejectReport struct {
	Origin    string    `json:"origin"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time,omitzero"`
	Cause     string    `json:"cause"`
	Record    *string   `json:"record,omitempty"`
	Base64    []byte    `json:"record_base64,omitempty"`
}

func (c *rejectsCommand) Run(ctx context.Context, a *app) error {
	if c.Replay {
		return c.replayRejects(ctx, a)
	}
	return a.withCube(ctx, c.Cube, func(cat *catalog.Catalog, cube catalog.Snapshot) error {
		if c.Purge {
			return c.purgeRejects(ctx, a, cat, cube.Name)
		}
		rejects, err := c.readRejects(ctx, cat, cube.Name)
		if err != nil {
			return err
		}
		if c.exceedsLimit(rejects) {
			rejects = rejects[:c.Limit]
			defer fmt.Fprintln(a.stderr, "The list is truncated: --limit 0 lists all rejects.")
		}
		if c.JSON {
			return a.printJSON(newRejectReports(rejects))
		}
		var rows [][]string
		for _, r := range rejects {
			rows = append(rows, []string{formatRejectPosition(r), r.Cause, string(r.Value)})
		}
		return a.printTable([]terminal.Column{terminal.NewLeftColumn("position"), terminal.NewLeftColumn("cause"), terminal.NewLeftColumn("record")}, rows)
	})
}

func (c *rejectsCommand) purgeRejects(ctx context.Context, a *app, cat *catalog.Catalog, cube string) error {
	count, err := cat.Rejects.PurgeAll(ctx, cube)
	if err != nil {
		return err
	}
	a.deleteRetiredFiles(ctx, cat, cube, catalog.RejectsSuffix)
	if c.JSON {
		return a.printJSON(map[string]int64{"purged": count})
	}
	fmt.Fprintf(a.stdout, "Deleted %s of cube %s.\n", english.Plural(int(count), "reject", ""), cube)
	return nil
}

// readRejects reads reject files until the count exceeds --limit, so that the caller can detect truncation. Without
// --json, it truncates each record.
func (c *rejectsCommand) readRejects(ctx context.Context, cat *catalog.Catalog, cube string) (rejects []reject.Reject, err error) {
	files, err := cat.Rejects.ListUnexpiredFiles(ctx, cube)
	for i := 0; i < len(files) && !c.exceedsLimit(rejects); i++ {
		fileRejects, err := cat.Files.ReadRejects(ctx, files[i])
		if err != nil {
			return nil, err
		}
		for _, r := range fileRejects {
			if !c.JSON { // complete records could use gigabytes of memory
				r.Value, r.Key, r.Headers = []byte(truncateRecord(r.Value)), nil, nil
			}
			rejects = append(rejects, r)
		}
	}
	return rejects, err
}

func (c *rejectsCommand) exceedsLimit(rejects []reject.Reject) bool {
	return c.Limit > 0 && uint(len(rejects)) > c.Limit
}

func newRejectReports(rejects []reject.Reject) []rejectReport {
	reports := make([]rejectReport, len(rejects))
	for i, r := range rejects {
		reports[i] = rejectReport{Origin: r.Origin, Partition: r.Partition, Offset: r.Offset, Time: catalog.ClampTime(r.Time, time.UTC), Cause: r.Cause}
		if utf8.Valid(r.Value) {
			reports[i].Record = new(string(r.Value))
		} else {
			reports[i].Base64 = r.Value
		}
	}
	return reports
}

func formatRejectPosition(r reject.Reject) string {
	if r.Partition < 0 {
		return fmt.Sprintf("%s:%d", r.Origin, r.Offset)
	}
	return fmt.Sprintf("%s/%d@%d", r.Origin, r.Partition, r.Offset)
}

func truncateRecord(record []byte) string {
	const maxCharacters = 80
	if utf8.RuneCount(record) <= maxCharacters {
		return string(record)
	}
	return fmt.Sprintf("%.*s…", maxCharacters, record)
}

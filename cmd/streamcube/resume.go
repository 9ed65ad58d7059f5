package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/terminal"
)

type resumeCommand struct {
	cubeArgument
	From string `placeholder:"WHERE" env:"-" help:"The position at which to resume a recreated or mirrored topic: earliest, latest, a time, or same-offsets. It also resets a cube with no segments."`
}

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	return a.withCube(ctx, c.Cube, func(cat *catalog.Catalog, snapshot catalog.Snapshot) error {
		from, err := parseResumeFrom(c.From, snapshot.Zone)
		if err != nil {
			return err
		}
		result, err := cat.Checkpoints.ResumeCube(ctx, snapshot.Name, from)
		if err != nil {
			return err
		}
		if result.Cause != "" {
			fmt.Fprintf(a.stdout, "Resumed cube %s, accepting that %s.\n", snapshot.Name, terminal.EscapeText(result.Cause))
		} else if !result.HasSeek {
			fmt.Fprintf(a.stdout, "Cube %s was not stopped.\n", snapshot.Name)
		}
		if result.HasSeek && from != catalog.FromFirstUnread {
			scope := "the affected"
			if result.IsReset {
				scope = "all"
			}
			fmt.Fprintf(a.stdout, "The next daemon to read cube %s applies --from %s to %s partitions.\n", snapshot.Name, from, scope)
		}
		return nil
	})
}

// parseResumeFrom reads the value of --from. A time without an offset is in zone.
func parseResumeFrom(text string, zone *time.Location) (catalog.ResumeFrom, error) {
	switch from := catalog.ResumeFrom(strings.ToLower(text)); from {
	case "":
		return catalog.FromFirstUnread, nil
	case catalog.FromEarliest, catalog.FromLatest, catalog.FromSameOffsets:
		return from, nil
	}
	start, ok := cube.ParseStartTime(text, zone)
	if !ok {
		return "", usageError(fmt.Sprintf("--from cannot be %q: use earliest, latest, same-offsets, or a time such as 2026-03-01T09:00:00Z", text))
	}
	return catalog.FromTime(start), nil
}

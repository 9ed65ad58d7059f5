package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"

	"streamcube/catalog"
)

type dropCommand struct {
	cubeArgument
	Yes bool `help:"Do not prompt for confirmation on a terminal."`
}

func (c *dropCommand) Run(ctx context.Context, a *app) error {
	return a.withCube(ctx, c.Cube, func(cat *catalog.Catalog, cube catalog.Snapshot) error {
		target := fmt.Sprintf("cube %s and its %s", cube.Name, english.Plural(int(catalog.CountEvents(cube.Segments)), "event", ""))
		if !c.Yes {
			if err := a.promptForConfirmation(ctx, "Drop "+target+"?"); err != nil {
				return err
			}
		}
		if err := cat.Definitions.DropCube(ctx, cube.Name); err != nil {
			return err
		}
		a.deleteRetiredFiles(ctx, cat, cube.Name, "")
		fmt.Fprintf(a.stdout, "Dropped %s.\n", target)
		return nil
	})
}

// promptForConfirmation prompts if standard input is a terminal, and fails unless the reply is yes.
func (a *app) promptForConfirmation(ctx context.Context, prompt string) error {
	if file, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s [y/N] ", prompt)
	replies := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // EOF counts as "no"
		replies <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case reply := <-replies:
		if reply != "y" && reply != "yes" {
			return errors.New("not confirmed: nothing was changed")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// deleteRetiredFiles runs after a commit, so it reports a failure without returning it: garbage collection deletes
// the files later.
func (a *app) deleteRetiredFiles(ctx context.Context, cat *catalog.Catalog, cube, suffix string) {
	const advice = "A daemon, or `streamcube gc --delete`, deletes the remaining files."
	if pinnedCount, err := cat.Files.DeleteRetired(context.WithoutCancel(ctx), cube, suffix); err != nil {
		a.printNote("Some files could not be deleted: %v. %s", err, advice)
	} else if pinnedCount > 0 {
		a.printNote("A running backup, verify, export or replay has pinned %s. %s", english.Plural(pinnedCount, "file", ""), advice)
	}
}

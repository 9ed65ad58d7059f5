package main

import (
	"github.com/dustin/go-humanize/english"

	"streamcube/ingest/file"
)

// expandPaths expands the directories and globs in arguments, and reports the hidden files that it skips.
func (a *app) expandPaths(arguments []string) ([]string, error) {
	const maxListed = 20
	listing, err := file.ExpandPaths(arguments)
	if err != nil {
		return nil, err
	}
	for _, path := range listing.HiddenPaths[:min(len(listing.HiddenPaths), maxListed)] {
		a.printNote("Skipped %s: a name that starts with . or _ is hidden. To read it, pass its path as an argument.", path)
	}
	if remaining := len(listing.HiddenPaths) - maxListed; remaining > 0 {
		a.printNote("Skipped %s.", english.Plural(remaining, "more hidden path", ""))
	}
	return listing.Paths, nil
}

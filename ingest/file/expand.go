package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Listing is the result of ExpandPaths.
type Listing struct {
	Paths []string
	// HiddenPaths has the files and directories that were excluded by name, and may contain data.
	HiddenPaths []string
}

// ExpandPaths replaces globs by their matches, and directories by the files below them, in name order. It excludes names
// that start with a dot or an underscore, unless an argument has that literal character. It fails for a file in a table
// format that retains superseded files.
func ExpandPaths(arguments []string) (Listing, error) {
	var listing Listing
	for _, argument := range arguments {
		if err := listing.addArgument(argument); err != nil {
			return Listing{}, err
		}
	}
	return listing, checkTableFormats(listing.Paths)
}

func (l *Listing) addArgument(argument string) error {
	if argument == StandardInput {
		l.Paths = append(l.Paths, argument)
		return nil
	}
	matches := []string{argument}
	if _, err := os.Stat(argument); errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(argument, "*?[") {
		if matches, err = filepath.Glob(argument); err != nil {
			return fmt.Errorf("%s: %w", argument, err)
		}
	}
	pathCount, hiddenCount := len(l.Paths), len(l.HiddenPaths)
	for _, match := range matches {
		if isHiddenMatch(argument, match) {
			l.addHidden(match)
		} else if err := l.addFiles(match, 0); err != nil {
			return err
		}
	}
	switch {
	case len(l.Paths) > pathCount:
		return nil
	case len(l.HiddenPaths) > hiddenCount:
		return fmt.Errorf("%s has only hidden files, such as %s: name them to load them", argument, l.HiddenPaths[hiddenCount])
	}
	return fmt.Errorf("there is no file in %s", argument)
}

// addFiles follows links, as a shell's glob does.
func (l *Listing) addFiles(path string, depth int) error {
	const maxDepth = 32
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case !info.IsDir():
		l.Paths = append(l.Paths, path)
		return nil
	case depth == maxDepth:
		return fmt.Errorf("%s is more than %d directories deep: check for a symbolic link cycle", path, maxDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); isHidden(child) {
			l.addHidden(child)
		} else if err := l.addFiles(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// markerName matches the commit markers, checksums and metadata that Hadoop, Spark, Databricks and macOS write beside data.
var markerName = regexp.MustCompile(`^(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|\..*\.crc|\.DS_Store|\._.*)$`)

func (l *Listing) addHidden(path string) {
	info, err := os.Stat(path)
	if isEmpty := err == nil && info.Mode().IsRegular() && info.Size() == 0; !isEmpty && !markerName.MatchString(filepath.Base(path)) {
		l.HiddenPaths = append(l.HiddenPaths, path)
	}
}

// isHidden is false for a partition whose key starts with an underscore, as in Spark.
func isHidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// isHiddenMatch reports whether a wildcard of pattern matched a hidden name in any element of match.
func isHiddenMatch(pattern, match string) bool {
	for pattern, match = filepath.Clean(pattern), filepath.Clean(match); pattern != match && match != filepath.Dir(match); {
		if isHidden(match) && !isHidden(pattern) {
			return true
		}
		pattern, match = filepath.Dir(pattern), filepath.Dir(match)
	}
	return false
}

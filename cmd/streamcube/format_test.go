package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// lastReleasedFormat is raised to segment.FormatVersion by the release that adds its fixture.
const lastReleasedFormat = 1

// Each released format has a fixture: a data directory, and a README with commands and their expected output.
func TestReleasedFormatsAreSupported(t *testing.T) {
	for version := range lastReleasedFormat {
		name := fmt.Sprint("format-", version+1)
		t.Run(name, func(t *testing.T) {
			enterDirectoryCopy(t, filepath.Join("testdata", name), ".")
			require.FileExists(t, "streamcube-data/catalog.db")
			runTranscript(t, readText(t, "README.md"))
		})
	}
}

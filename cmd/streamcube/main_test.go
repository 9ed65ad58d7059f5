package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// commandResult is the exit status and output of a command line.
type commandResult struct {
	status         int
	stdout, stderr string
}

// runStreamcube runs a command line in this process, with empty standard input.
func runStreamcube(t *testing.T, args ...string) commandResult {
	t.Helper()
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, standardStreams{strings.NewReader(""), &stdout, &stderr})
	return commandResult{status, stdout.String(), stderr.String()}
}

func TestHelp(t *testing.T) {
	for _, args := range [][]string{nil, {"--help"}} {
		result := runStreamcube(t, args...)
		require.Equal(t, exitSuccess, result.status)
		require.Contains(t, result.stdout, "STREAMCUBE_DATA")
	}
}

func TestUsageErrors(t *testing.T) {
	for flag, expected := range map[string]string{"--dta=x": `"--data"`, "--memory=1MiB": "128MiB or more"} {
		result := runStreamcube(t, flag)
		require.Equal(t, exitUsage, result.status)
		require.Contains(t, result.stderr, expected)
	}
}

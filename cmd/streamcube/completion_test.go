package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCompletion(t *testing.T) {
	for line, expected := range map[string][]string{
		"streamcube ver":                  {"verify", "version"},
		"streamcube run --unt":            {"--until-caught-up"},
		"streamcube status --da":          {"--data"},
		"streamcube completion ":          {"bash", "fish", "zsh"},
		"streamcube --data run sta":       {"status"},
		"streamcube query --format ":      {"arrow", "csv", "json", "parquet", "table"},
		"streamcube query --format=c":     {"csv"},
		"streamcube load --skip-bad --sk": {"--skip-bad"},
		"streamcube completion bash ":     nil,
		"streamcube --data ":              nil,
		"streamcube load orders.ya":       nil, // so that the shell offers files
	} {
		t.Setenv("COMP_LINE", line)
		result := runStreamcube(t)
		require.Equal(t, exitSuccess, result.status)
		require.ElementsMatch(t, expected, strings.Fields(result.stdout), line)
	}
}

func TestCompletionEndsAtTheCursor(t *testing.T) {
	t.Setenv("COMP_LINE", "streamcube que --format csv")
	t.Setenv("COMP_POINT", "14")
	require.Equal(t, "query\n", runStreamcube(t).stdout)
}

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestResultSetsIgnoreFormattingAndOrder(t *testing.T) {
	expected := parseResultSet("2026-06-01T00:00:00Z,,10.50\n2026-06-02T00:00:00Z,web,3.00\n")
	equivalent := parseResultSet("\"2026-06-02 00:00:00\",\"web\",3\r\n\"2026-06-01 00:00:00\",\"\",10.5\r\n")
	require.NoError(t, equivalent.checkEqual(expected, "peer"))
	for _, other := range []string{
		"2026-06-01T00:00:00Z,,10.51\n2026-06-02T00:00:00Z,web,3.00\n",
		"2026-06-01T00:00:00+02:00,,10.50\n2026-06-02T00:00:00Z,web,3.00\n",
		"2026-06-01T00:00:00Z,,10.50\n",
	} {
		require.Error(t, parseResultSet(other).checkEqual(expected, "peer"), other)
	}
	require.Error(t, parseResultSet("").checkEqual(nil, "peer"), "empty results must not compare as equal")
}

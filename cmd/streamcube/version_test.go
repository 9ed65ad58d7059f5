package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersion(t *testing.T) {
	require.Regexp(t, `^streamcube \S+\nstorage format 2\ngo1`, runStreamcube(t, "version").stdout)

	version = "v1.2.3"
	t.Cleanup(func() { version = "" })
	require.Contains(t, runStreamcube(t, "version").stdout, "streamcube v1.2.3\n")
}

package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFileIsNotReadWhileAWriterHasItOpen(t *testing.T) {
	state := fileState{path: filepath.Join(t.TempDir(), "lookup.csv")}
	writer, err := os.Create(state.path)
	require.NoError(t, err)
	require.Equal(t, []bool{false, false}, []bool{state.pollForChange(), state.pollForChange()})
	require.NoError(t, writer.Close())
	require.True(t, state.pollForChange())
	state.markRead()
	require.False(t, state.pollForChange())
}

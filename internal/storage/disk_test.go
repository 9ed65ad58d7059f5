package storage

import (
	"io"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDiskImplementsStoreContract(t *testing.T) {
	ctx, s := t.Context(), NewDisk(filepath.Join(t.TempDir(), "store"))
	entries, err := s.List(ctx, "")
	require.NoError(t, err)
	require.Empty(t, entries)

	large := make([]byte, writeBackBytes+1)
	large[writeBackBytes] = 7
	writeContent := func(w io.Writer) error { _, err := w.Write(large); return err }
	require.NoError(t, WriteFile(ctx, s, "a/1", writeContent))
	require.NoError(t, WriteFile(ctx, s, "b/1", writeContent))
	require.ErrorIs(t, WriteFile(ctx, s, "a/1", writeContent), fs.ErrExist)
	require.ErrorContains(t, WriteFile(ctx, s, "../1", writeContent), "not a valid file name in the store")

	entries, err = s.List(ctx, "a/")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	file, err := s.Open(ctx, entries[0].Name)
	require.NoError(t, err)
	actual, err := io.ReadAll(io.NewSectionReader(file, writeBackBytes, file.Size()))
	require.NoError(t, err)
	require.Equal(t, []byte{7}, actual)
	require.NoError(t, file.Close())

	require.NoError(t, s.Delete(ctx, "a/1"))
	require.NoError(t, s.Delete(ctx, "a/1"))
	_, err = s.Open(ctx, "a/1")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

package admin_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/admin"
	"streamcube/internal/storage"
	"streamcube/test/testbed"
)

func TestGarbageCollectionKeepsOrphansAndForeignFilesByDefault(t *testing.T) {
	c := testbed.NewCatalog(t)
	testbed.DefineCubeFile(t, c, testbed.FormatCubeFile("t", "topic"))
	testbed.CommitEvents(t, c, "t", testbed.GenerateEvents(0, 5), nil)
	orphan := admin.UnreferencedFile{File: "t/999-aaaaaaaa.segment", Reason: admin.ReasonOrphan}
	foreign := admin.UnreferencedFile{File: "t/notes.txt", Reason: admin.ReasonForeign}
	for _, f := range []admin.UnreferencedFile{orphan, foreign} {
		require.NoError(t, storage.WriteFile(t.Context(), c.Files.Store, f.File, func(io.Writer) error { return nil }))
	}
	for _, allowDataLoss := range []bool{false, true} {
		files, err := admin.CollectGarbage(t.Context(), c, allowDataLoss)
		require.NoError(t, err)
		orphan.Deletable = allowDataLoss
		require.Equal(t, []admin.UnreferencedFile{orphan, foreign}, files)
	}
	files, err := admin.ListUnreferencedFiles(t.Context(), c, true)
	require.NoError(t, err)
	require.Equal(t, []admin.UnreferencedFile{foreign}, files)
	testbed.RequireEvents(t, c, "t", 5)
}

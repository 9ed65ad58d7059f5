package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"

	"streamcube/internal/storage"
)

// markerNamePattern matches a store's marker file, whose name contains its catalog's identity. With another
// catalog, that catalog's files would be missing, and all of the store's files would appear unreferenced.
var markerNamePattern = regexp.MustCompile(`^catalog-[a-z2-7]{8}\.id$`)

const storeMarkedSetting = "store_marked"

func isMarkerOrDataFile(e storage.Entry) bool {
	return markerNamePattern.MatchString(e.Name) || IsDataFileName(e.Name)
}

// checkIdentity fails unless the store belongs to this catalog. It writes the marker to a new store or one of format 1.
func (s *checkedStore) checkIdentity(ctx context.Context) error {
	if s.isIdentityVerified.Load() {
		return nil
	}
	marker := "catalog-" + s.files.identity + ".id"
	file, err := s.Store.Open(ctx, marker)
	if err == nil {
		err = file.Close()
	} else if errors.Is(err, fs.ErrNotExist) {
		err = s.writeMarker(ctx, marker)
	}
	s.isIdentityVerified.Store(err == nil && !storage.IsDirectory(s.address)) // a directory can be unmounted at any time
	return err
}

func (s *checkedStore) writeMarker(ctx context.Context, marker string) error {
	// The catalog is read before and after the listing, since another process may be starting concurrently.
	var isMarked bool
	var cubes, names []string
	if err := s.files.runReadTx(ctx, func(t *tx) { isMarked = t.getSetting(storeMarkedSetting) != "" }); err != nil {
		return err
	}
	entries, err := s.Store.List(ctx, "")
	if err != nil {
		return err
	}
	err = s.files.runReadTx(ctx, func(t *tx) {
		cubes, names = t.listCubeNames(), queryColumn[string](t, `SELECT name FROM files WHERE state = 'ready'`)
	})
	if err != nil {
		return err
	}
	names = slices.Sorted(slices.Values(append(names, marker)))
	hasCatalogFile := slices.ContainsFunc(entries, func(e storage.Entry) bool { _, found := slices.BinarySearch(names, e.Name); return found })
	hasOtherMarker := slices.ContainsFunc(entries, func(e storage.Entry) bool { return markerNamePattern.MatchString(e.Name) && e.Name != marker })
	switch {
	case hasCatalogFile:
	case hasOtherMarker || len(cubes) == 0 && slices.ContainsFunc(entries, isMarkerOrDataFile):
		return fmt.Errorf("the store %s belongs to another catalog: use that catalog, or an empty store", s.address)
	case isMarked || len(names) > 1:
		return fmt.Errorf("the store %s has neither %s nor any other file of this catalog: "+
			"make sure that it is mounted, and the same in every process", s.address, marker)
	}
	err = storage.WriteFile(ctx, s.Store, marker, func(w io.Writer) error {
		_, err := io.WriteString(w, s.files.identity+"\n")
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return s.files.runExclusiveTx(ctx, func(t *tx) { t.putSetting(storeMarkedSetting, "true") })
}

package admin

import (
	"context"
	"errors"

	"streamcube/catalog"
)

// UnreferencedFile is a file in the store that is part of no cube, and that no process is writing.
type UnreferencedFile struct {
	File   string `json:"file"`
	Bytes  int64  `json:"bytes"`
	Reason string `json:"reason"`
	// Deletable is false for a foreign file, and for one that a query or backup may be reading.
	Deletable bool `json:"deletable"`
}

// The reasons that a file is unreferenced.
const (
	ReasonRetired   = "retired"
	ReasonAbandoned = "abandoned"
	ReasonOrphan    = "orphan"  // the catalog has no row for it
	ReasonForeign   = "foreign" // it has no row, and its name does not match catalog.IsDataFileName
)

// ListUnreferencedFiles compares the store with the catalog. Orphans are deletable only with allowDataLoss:
// after an older copy of the catalog was restored, they are the files written since that copy.
func ListUnreferencedFiles(ctx context.Context, c *catalog.Catalog, allowDataLoss bool) ([]UnreferencedFile, error) {
	// The store is listed first: a row precedes its file, so a new file cannot be misclassified as an orphan.
	entries, err := c.Files.Store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	states, err := c.Files.ListStates(ctx)
	if err != nil {
		return nil, err
	}
	files := []UnreferencedFile{}
	for _, e := range entries {
		switch state, hasRow := states[e.Name]; {
		case state.IsRetired:
			files = append(files, UnreferencedFile{e.Name, e.Size, ReasonRetired, state.IsDeletable})
		case state.IsDeletable:
			files = append(files, UnreferencedFile{e.Name, e.Size, ReasonAbandoned, true})
		case !hasRow && catalog.IsDataFileName(e.Name):
			files = append(files, UnreferencedFile{e.Name, e.Size, ReasonOrphan, allowDataLoss})
		case !hasRow:
			files = append(files, UnreferencedFile{e.Name, e.Size, ReasonForeign, false})
		}
	}
	return files, nil
}

// CollectGarbage applies each cube's retention, and deletes the unreferenced files that are deletable.
// It returns all unreferenced files. allowDataLoss also confirms the clock.
func CollectGarbage(ctx context.Context, c *catalog.Catalog, allowDataLoss bool) ([]UnreferencedFile, error) {
	if err := applyRetention(ctx, c, allowDataLoss); err != nil {
		return nil, err
	}
	files, err := ListUnreferencedFiles(ctx, c, allowDataLoss)
	if err != nil {
		return nil, err
	}
	_, err = c.Files.SweepGarbage(ctx)
	for _, f := range files {
		if f.Reason == ReasonOrphan && f.Deletable {
			err = errors.Join(err, c.Files.Store.Delete(ctx, f.File))
		}
	}
	return files, err
}

func applyRetention(ctx context.Context, c *catalog.Catalog, confirmClock bool) error {
	cubes, err := c.Definitions.ListCurrent(ctx)
	if err == nil && confirmClock {
		err = c.Manifest.ConfirmClock(ctx)
	}
	for i := 0; err == nil && i < len(cubes); i++ {
		if err = c.Manifest.ApplyRetention(ctx, cubes[i].Name); errors.Is(err, catalog.ErrNotFound) { // dropped since it was listed
			err = nil
		}
	}
	return err
}

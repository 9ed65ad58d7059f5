package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"streamcube/catalog"
	"streamcube/internal/storage"
)

// WriteBackup copies a consistent view of all cubes to a new or empty directory, which then opens as a data
// directory. It writes the catalog last, so an incomplete backup does not open.
func WriteBackup(ctx context.Context, c *catalog.Catalog, directory string) error {
	if entries, _ := os.ReadDir(directory); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: a backup needs a new or empty directory", directory)
	}
	stagingDirectory, files := filepath.Join(directory, "unfinished"), storage.NewDisk(filepath.Join(directory, catalog.StoreName))
	err := c.Leases.RunPinned(ctx, func() error {
		names, err := c.CopyRows(ctx, stagingDirectory)
		for i := 0; err == nil && i < len(names); i++ {
			err = errors.Join(ctx.Err(), copyFile(ctx, c.Files.Store, files, names[i]))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := copyFile(ctx, storage.NewDisk(stagingDirectory), storage.NewDisk(directory), catalog.DatabaseName); err != nil {
		return err
	}
	// This deliberately fails if SQLite left a write-ahead log with rows that are not in the database file.
	return errors.Join(os.Remove(filepath.Join(stagingDirectory, catalog.DatabaseName)), os.Remove(stagingDirectory))
}

func copyFile(ctx context.Context, sourceStore, destinationStore storage.Store, name string) error {
	source, err := sourceStore.Open(ctx, name)
	if err != nil {
		return err
	}
	defer source.Close()
	return storage.WriteFile(ctx, destinationStore, name, func(w io.Writer) error {
		_, err := io.CopyN(w, io.NewSectionReader(source, 0, source.Size()), source.Size())
		return err
	})
}

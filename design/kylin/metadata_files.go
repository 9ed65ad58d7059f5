package kylin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IsMetadata reports whether files are Kylin's descriptions rather than events.
func IsMetadata(paths []string) bool {
	const maxCheckedFiles = 20
	candidates := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isJSON(path) })
	return slices.ContainsFunc(candidates[:min(len(candidates), maxCheckedFiles)], func(path string) bool {
		_, ok := readDocument(path)
		return ok
	})
}

// metadataFiles holds the files from which a cube is converted. Those that the user passed come first.
type metadataFiles struct {
	paths         []string
	documents     []document
	cubeDirectory string
}

func (l *metadataFiles) addFiles(paths []string) error {
	for _, path := range paths {
		if slices.Contains(l.paths, filepath.Clean(path)) {
			continue
		}
		l.paths = append(l.paths, filepath.Clean(path))
		if d, ok := readDocument(path); ok && d.err != nil {
			return fmt.Errorf("%s is not as Kylin 2 or 3 writes it: %w", path, d.err)
		} else if ok {
			l.documents = append(l.documents, d)
		}
	}
	return nil
}

// chooseCube prefers a cube that is named in arguments to those found in directories.
func (l *metadataFiles) chooseCube(arguments []string) (*cubeDesc, error) {
	var found, named []document
	for _, d := range l.documents {
		if _, ok := d.desc.(*cubeDesc); ok && slices.Contains(arguments, d.path) {
			named = append(named, d)
		} else if ok {
			found = append(found, d)
		}
	}
	if len(named) > 0 {
		found = named
	}
	switch len(found) {
	case 0:
		return nil, errors.New("none of the Kylin metadata files describes a cube: pass the cube's JSON file, from Kylin's cube_desc directory")
	case 1:
		l.cubeDirectory = filepath.Dir(found[0].path)
		return found[0].desc.(*cubeDesc), l.addFiles(l.listRelatedFiles())
	}
	return nil, fmt.Errorf("there are %d Kylin cubes, among them %s and %s: pass one of them; its model and tables are found from its path",
		len(found), found[0].path, found[1].path)
}

// listRelatedFiles lists the cube's directory, and those in which Kylin's backups and its sample store the other files.
func (l *metadataFiles) listRelatedFiles() (paths []string) {
	for _, directory := range []string{".", "../model_desc", "../table", "../kafka", "..", "../data", "../../data"} {
		entries, _ := os.ReadDir(filepath.Join(l.cubeDirectory, directory)) // most do not exist
		for _, entry := range entries {
			if isJSON(entry.Name()) == (directory != ".." && filepath.Base(directory) != "data") || directory == "." {
				paths = append(paths, filepath.Join(l.cubeDirectory, directory, entry.Name()))
			}
		}
	}
	return paths
}

// findDescription returns the first description of a kind that matches, or nil.
func (l *metadataFiles) findDescription[T any](matches func(*T) bool) *T {
	for _, d := range l.documents {
		if desc, ok := d.desc.(*T); ok && matches(desc) {
			return desc
		}
	}
	return nil
}

// findDataFile returns the path of a table's CSV file, or the expected file name if it is not found.
func (l *metadataFiles) findDataFile(t *tableDesc) (path string, found bool) {
	qualifiedName := t.Database + "." + t.Name + ".csv"
	for _, name := range []string{qualifiedName, t.Name + ".csv"} {
		if i := slices.IndexFunc(l.paths, func(path string) bool { return strings.EqualFold(filepath.Base(path), name) }); i >= 0 {
			return l.paths[i], true
		}
	}
	return filepath.Base(qualifiedName), false
}

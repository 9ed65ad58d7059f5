package file

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// checkTableFormats fails for a file at any depth below the root of a Delta Lake, Iceberg or Hudi table.
// Only a table's log records which of its files and rows are current.
func checkTableFormats(paths []string) error {
	isChecked := map[string]bool{}
	for _, path := range paths {
		if path == StandardInput {
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if resolved, err := filepath.EvalSymlinks(absolute); err == nil { // it fails for a pipe in /dev/fd
			absolute = resolved
		}
		for directory := filepath.Dir(absolute); !isChecked[directory]; directory = filepath.Dir(directory) {
			isChecked[directory] = true
			if format := detectTableFormat(directory); format != "" {
				return fmt.Errorf("%s is in the %s table %s, whose files include deleted and superseded rows: "+
					"export the table's current rows, for example to Parquet, and load that", path, format, directory)
			}
		}
	}
	return nil
}

// icebergMetadataName matches v<V>.metadata.json and <V>-<uuid>.metadata.json, compressed or not.
var icebergMetadataName = regexp.MustCompile(`^(v\d+|\d+-[[:xdigit:]-]+)(\.\w+)?\.metadata\.json(\.gz)?$`)

// detectTableFormat returns the format of the table whose root is directory, or "".
func detectTableFormat(directory string) string {
	for _, marker := range [][2]string{{"_delta_log", "Delta Lake"}, {".hoodie", "Apache Hudi"}} {
		if info, err := os.Stat(filepath.Join(directory, marker[0])); err == nil && info.IsDir() {
			return marker[1]
		}
	}
	entries, _ := os.ReadDir(filepath.Join(directory, "metadata")) // most directories have none
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return icebergMetadataName.MatchString(entry.Name()) }) {
		return "Apache Iceberg"
	}
	return ""
}

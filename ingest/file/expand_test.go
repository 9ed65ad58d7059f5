package file

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpandListsFilesAndReportsHiddenData(t *testing.T) {
	l := newLoader(t, plainCube)
	for _, name := range []string{
		"in/b.csv", "in/a/1.csv", "in/_day=1/2.csv", "in/_b.csv", "in/.c.csv", "in/_temporary/3.csv", "[x].csv", "hidden/_only.csv",
		"in/_SUCCESS", "in/.b.csv.crc", "in/_common_metadata", "in/_committed_123", "in/.DS_Store",
	} {
		l.writeFile(name, []byte("x"))
	}
	l.writeFile("empty/.keep", nil)
	for argument, expected := range map[string]Listing{
		"in":           {[]string{"in/_day=1/2.csv", "in/a/1.csv", "in/b.csv"}, []string{"in/.c.csv", "in/_b.csv", "in/_temporary"}},
		"in/*.csv":     {[]string{"in/b.csv"}, []string{"in/.c.csv", "in/_b.csv"}},
		"./in/*/*.csv": {[]string{"in/_day=1/2.csv", "in/a/1.csv"}, []string{"in/_temporary/3.csv"}},
		"in/_t*/*.csv": {Paths: []string{"in/_temporary/3.csv"}},
		"in/_b.csv":    {Paths: []string{"in/_b.csv"}},
		"[x].csv":      {Paths: []string{"[x].csv"}},
		"-":            {Paths: []string{"-"}},
	} {
		listing, err := ExpandPaths([]string{argument})
		require.NoError(t, err, argument)
		require.Equal(t, expected, listing, argument)
	}
	for argument, expectedError := range map[string]string{
		"empty": "no file in empty", "*.json": "no file in *.json", "absent": "absent", "hidden": "only hidden files, such as hidden/_only.csv",
	} {
		_, err := ExpandPaths([]string{argument})
		require.ErrorContains(t, err, expectedError)
	}
}

func TestExpandFailsForPathsInVersionedTable(t *testing.T) {
	for marker, format := range map[string]string{
		"_delta_log/00000000000000000000.json":                              "Delta Lake",
		".hoodie/hoodie.properties":                                         "Hudi",
		"metadata/v2.metadata.json":                                         "Iceberg",
		"metadata/v2.gz.metadata.json":                                      "Iceberg",
		"metadata/00001-5fc33466-9cd7-4d02-87c9-71e4cc2c1627.metadata.json": "Iceberg",
	} {
		l := newLoader(t, plainCube)
		l.writeFile("lake/table/"+marker, []byte("{}"))
		dataFile := l.writeFile("lake/table/data/day=1/part-0.parquet", nil)
		require.NoError(t, os.Symlink("lake/table/data", "link"))
		for _, argument := range []string{"lake", "lake/table", "lake/table/data/day=1", "lake/*/data/*/*.parquet", dataFile, "link"} {
			_, err := ExpandPaths([]string{argument})
			require.ErrorContains(t, err, format, argument)
		}
		_, err := ExpandPaths([]string{l.writeFile("lake/export/a.csv", nil), l.writeFile("lake/metadata/orders.metadata.json", nil)})
		require.NoError(t, err)

		t.Chdir("lake/table/data")
		_, err = ExpandPaths([]string{"."})
		require.ErrorContains(t, err, format)
	}
}

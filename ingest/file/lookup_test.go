package file

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/cube/lookup"
)

const (
	columnsByName   = "columns: {id: int, city: {type: string, path: name}}"
	columnsByNumber = "columns: {city: {type: string, field: 3}, id: {type: int, field: 1}}"
)

func newCubeWithLookup(t *testing.T, settings, name, content string) *cube.Cube {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	c, err := cubefile.Parse(filepath.Join(dir, "t.yaml"),
		[]byte("name: t\ncolumns: {k: int}\ndimensions: [k]\nlookups: [{name: cities, keys: {k: id}, file: "+name+", "+settings+"}]"))
	require.NoError(t, err)
	return c
}

func TestLookupFileFormats(t *testing.T) {
	for _, test := range []struct{ settings, name, content string }{
		{columnsByName, "a.csv", "name,other,id\nMalmö,x,1\nLyon,y,2\n"},
		{columnsByName, "a.csv", "1,Malmö\n2,Lyon"},
		{"columns: {city: string}", "a.csv", "ID;City\r\n1;Malmö\r\n2;Lyon\r\n"},
		{columnsByName + ", encoding: windows-1252", "a.csv", "id,name\n1,Malm\xf6\n2,Lyon\n"},
		{columnsByName, "a.jsonl", `{"id": "1", "name": "Malmö"}` + "\n" + `{"name": "Lyon", "id": 2.0}`},
		{columnsByNumber, "a.csv", "1,city,Malmö,id\n2,\"a,b\",Lyon,\n"},
		{columnsByNumber, "a.txt", "\n1;0,5;Malmö;1,5;2,5;3,5\n2;0,5;Lyon;1,5;2,5;3,5\n"},
	} {
		c := newCubeWithLookup(t, test.settings, test.name, test.content)
		tables, err := ReadLookups(t.Context(), c)
		require.NoError(t, err, test.content)
		l, city := c.FindLookup("city")
		require.Equal(t, []int64{1, 2}, tables[0].Columns[l.Keys[0]].Words)
		require.Equal(t, "MalmöLyon", string(tables[0].Columns[city].Text))
	}
}

func TestBinaryLookupFiles(t *testing.T) {
	files := generateTypedFiles(t, 9)
	for _, name := range []string{"a.parquet", "a.avro", "a.arrows"} {
		read := func(columns string) ([]*lookup.Table, error) {
			return ReadLookups(t.Context(), newCubeWithLookup(t, "columns: {"+columns+"}", name, string(files[name])))
		}
		tables, err := read("id: {type: int, path: user.id}, city: string")
		require.NoError(t, err, name)
		require.Equal(t, "Malmö 1Malmö 2Malmö 4Malmö 5Malmö 7Malmö 8", string(tables[0].Columns[1].Text))
		require.EqualValues(t, 5, tables[0].Columns[0].Words[5])

		_, err = read("id: {type: int, path: city}")
		require.ErrorContains(t, err, name+", row 2: column id")
	}
}

func TestBadLookupFiles(t *testing.T) {
	for _, test := range []struct{ settings, content, expected string }{
		{columnsByName, "id,name\n1,a\n2,b\n\n1.0,c\n", `line 5: the key id = "1" is already on line 2`},
		{columnsByName, "id,name\nx,a\n", "line 2: column id"},
		{columnsByName, "id,name\n1,Malm\xf6\n", "`encoding`"},
		{columnsByName, "id,title\n1,a\n", `has no "name"`},
		{columnsByName, "1,a,b\n", "`field` number"},
		{columnsByName, "id,name\n,a\n,b\n", "no row has a value for the key id"},
		{columnsByName, "", "is empty"},
		{columnsByNumber, "1,a\n", "ends at field 2"},
		{columnsByNumber, "1,a,b\n2,a,b,c\n", "line 2: the row has more than 3 fields"},
	} {
		_, err := ReadLookups(t.Context(), newCubeWithLookup(t, test.settings, "a.csv", test.content))
		require.ErrorContains(t, err, "lookup cities: ")
		require.ErrorContains(t, err, test.expected)
	}
}

func TestLookupOverMemoryLimitFails(t *testing.T) {
	c := newCubeWithLookup(t, columnsByName, "a.csv", "id,name\n"+strings.Repeat("1,"+strings.Repeat("x", 1<<15)+"\n", 64))
	_, err := newLookupReader(c, &c.Lookups[0], lookup.MaxBytes>>8).readTable(t.Context())
	require.ErrorContains(t, err, "line 33: the lookup exceeds the memory limit of 1 MiB")
}

package cube_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/test/structtest"
)

// readGoldenCube returns the parsed testdata/stored/NAME.yaml, and its stored bytes from NAME.json.
// Existing golden files never change: a new key gets a new pair.
func readGoldenCube(t *testing.T, name string) (*cube.Cube, string) {
	t.Helper()
	parsed, err := cubefile.Load(filepath.Join("testdata", "stored", name+".yaml"))
	require.NoError(t, err)
	golden, err := os.ReadFile(filepath.Join("testdata", "stored", name+".json"))
	require.NoError(t, err)
	return parsed, strings.TrimSpace(string(golden))
}

func TestEveryDefinitionFieldHasGoldenBytes(t *testing.T) {
	paths, err := filepath.Glob("testdata/stored/*.yaml")
	require.NoError(t, err)
	var cubes []*cube.Cube
	for _, path := range paths {
		parsed, golden := readGoldenCube(t, strings.TrimSuffix(filepath.Base(path), ".yaml"))
		require.Equal(t, golden, string(parsed.Encode()), path)
		decoded, err := cube.Decode([]byte(golden))
		require.NoError(t, err, path)
		require.EqualExportedValues(t, parsed, decoded, path)
		require.Equal(t, golden, string(decoded.Encode()), path)
		cubes = append(cubes, parsed)
	}
	queryOnlyFields := []string{"aggregate.Measure.Request"}
	require.Equal(t, queryOnlyFields, structtest.ListUnsetFields(cubes), "store each new field in encoding.go, and set it in a new pair of files in testdata/stored")
}

func TestDecodeRejectsUnknownCodes(t *testing.T) {
	_, golden := readGoldenCube(t, "full")
	for _, c := range []struct{ valid, invalid, expectedError string }{
		{`"Kind":6`, `"Kind":8`, "unknown type code 8"},
		{`"Grain":7`, `"Grain":8`, "unknown grain code 8"},
		{`"AgMF"`, `"AgMJ"`, "unknown grain code 9"},
	} {
		_, err := cube.Decode([]byte(strings.Replace(golden, c.valid, c.invalid, 1)))
		require.ErrorContains(t, err, c.expectedError)
	}
}

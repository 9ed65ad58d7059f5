package cubefile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

func TestOptionalColumnIsParsedStoredAndChangeable(t *testing.T) {
	parseColumn := func(column string) (*cube.Cube, error) {
		return cubefile.Parse("t.yaml", []byte("{name: t, columns: {a: "+column+"}, dimensions: [a]}"))
	}
	required, err := parseColumn("{type: int, optional: false}")
	require.NoError(t, err)
	require.False(t, required.Columns[0].Optional)
	require.NotContains(t, string(required.Encode()), "Optional")

	optional, err := parseColumn("{type: int, optional: true}")
	require.NoError(t, err)
	decoded, err := cube.Decode(optional.Encode())
	require.NoError(t, err)
	require.True(t, decoded.Columns[0].Optional)
	require.NoError(t, cube.CheckCompatibility(required, optional))
	require.NoError(t, cube.CheckCompatibility(optional, required))

	_, err = parseColumn("{type: int, optional: maybe}")
	require.ErrorContains(t, err, "optional")
}

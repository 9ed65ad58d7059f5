package dict

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/segment/format"
	"streamcube/test/structtest"
)

func TestEveryChunkFooterFieldHasGoldenBytes(t *testing.T) {
	const golden = `{"FirstID":1,"Values":2,"Pages":3,"Index":{"Offset":4,"Size":5,"Sum":6}}`
	expected := chunkFooter{FirstID: 1, ValueCount: 2, PageCount: 3, Index: format.Section{Offset: 4, Size: 5, Checksum: 6}}
	require.Empty(t, structtest.ListUnsetFields(expected), "store each new field in storedChunkFooter, and set it here")
	encoded, err := encodeChunkFooter(expected)
	require.NoError(t, err)
	require.Equal(t, golden, string(encoded))
	decoded, err := decodeChunkFooter([]byte(golden))
	require.NoError(t, err)
	require.Equal(t, expected, decoded)
}

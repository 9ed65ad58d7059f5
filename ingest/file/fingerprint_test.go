package file

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFingerprintHasGoldenBytes(t *testing.T) {
	for lineCount, golden := range map[int]string{
		1:             "7475001dd058088b-d4bf697c2e8a56d9a2e2bb000dcd4b38",
		blockSize / 8: "ff8478d4ed26ff3b-7e63d32719e8d1ef63de1485ead526a8", // ends on a block boundary
		300_000:       "ff8478d4ed26ff3b-cbb6b5671ffb63bd6a8dc4a94ecda62d",
	} {
		in := &input{pipe: bytes.NewReader(bytes.Repeat([]byte("{\"a\":1}\n"), lineCount))}
		blocks := in.startReadAhead(t.Context(), math.MaxInt64)
		require.NoError(t, blocks.drainBlocks(t.Context()))
		require.Equal(t, golden, blocks.fingerprint.String())
	}
}

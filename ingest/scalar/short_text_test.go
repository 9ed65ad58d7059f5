package scalar

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShortTextDependsOnContentAndNotOnCapacity(t *testing.T) {
	const text = "abcdefghijklmn\x00\x00opqrstuvwxyz012345"
	seen := map[ShortText]bool{}
	for n := range ShortTextBytes {
		withSpareCapacity, clipped := NewShortText([]byte(text)[:n]), NewShortText([]byte(text)[:n:n])
		require.Equal(t, withSpareCapacity, clipped)
		require.False(t, seen[clipped])
		seen[clipped] = true
	}
}

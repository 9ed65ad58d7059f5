package schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/credentials"
)

func TestSchemeDefaultsToHTTPSExceptOnLoopback(t *testing.T) {
	for address, expected := range map[string]string{
		"registry.invalid:8081":        "https://registry.invalid:8081",
		"http://registry.invalid:8081": "http://registry.invalid:8081",
		"localhost:8081":               "http://localhost:8081",
		"https://localhost:8081":       "https://localhost:8081",
	} {
		registry, err := NewRegistry(address, credentials.Credentials{})
		require.NoError(t, err)
		require.Equal(t, expected, registry.address)
	}
}

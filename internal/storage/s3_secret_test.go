package storage

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/netpolicy"
	"streamcube/test/servers"
)

func TestSessionTokenRequiresHTTPSBeyondLoopback(t *testing.T) {
	for _, test := range []struct {
		endpoint, sessionToken string
		allowPlaintext         bool
		expected               error
	}{
		{"http://s3.invalid", "token", false, netpolicy.ErrPlaintextSecret},
		{"http://s3.invalid", "token", true, nil},
		{"http://s3.invalid", "", false, nil},
		{"https://s3.invalid", "token", false, nil},
		{"http://127.0.0.1:8333", "token", false, nil},
	} {
		address, err := ParseS3(servers.NewS3StoreURL(t, test.endpoint))
		require.NoError(t, err)
		t.Setenv("AWS_SESSION_TOKEN", test.sessionToken)
		client, err := address.newClient(netpolicy.Policy{AllowPlaintextSecrets: test.allowPlaintext})
		require.NoError(t, err)
		_, err = client.GetCreds() // as each request does before it connects
		require.ErrorIs(t, err, test.expected, test)
	}
}

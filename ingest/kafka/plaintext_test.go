package kafka

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/credentials"
	"streamcube/internal/netpolicy"
)

// An advertised broker or a redirect has an address that Cluster.CheckSettings has not seen.
func TestSecretIsCheckedAtEachConnection(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel() // so that nothing is dialed, even if the check is missing

	_, err := Cluster{SASL: SASL{Mechanism: "plain"}}.dialPlaintext(cancelled, "tcp", "kafka.invalid:9092")
	require.ErrorIs(t, err, netpolicy.ErrPlaintextSecret)

	client, err := newTokenClient(credentials.Credentials{}, DefaultTimeout)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(cancelled, http.MethodPost, "http://login.invalid/token", nil)
	require.NoError(t, err)
	_, err = client.Transport.RoundTrip(request) //nolint:bodyclose // There is no response.
	require.ErrorIs(t, err, netpolicy.ErrPlaintextSecret)
}

package netpolicy_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/netpolicy"
)

func TestPlaintextIsLimitedToLoopback(t *testing.T) {
	for _, host := range []string{"localhost", "LOCALHOST", "127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1"} {
		require.NoError(t, netpolicy.Policy{}.CheckPlaintext(host, "the token", "enable TLS"), host)
	}
	for _, host := range []string{"", "0.0.0.0", "::", "192.0.2.1", "db.invalid", "localhost.invalid", "127.0.0.1.invalid"} {
		require.ErrorIs(t, netpolicy.Policy{}.CheckPlaintext(host, "the token", "enable TLS"), netpolicy.ErrPlaintextSecret, host)
		require.NoError(t, netpolicy.Policy{AllowPlaintextSecrets: true}.CheckPlaintext(host, "the token", "enable TLS"), host)
	}
}

func TestGuardedTransportChecksRedirects(t *testing.T) {
	var requestCount atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		http.Redirect(w, r, "http://login.invalid/token", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	dialServer := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	client := http.Client{Transport: netpolicy.GuardedTransport{
		Transport: &http.Transport{DialContext: dialServer},
		Check: func(r *http.Request) error {
			return netpolicy.Policy{}.CheckPlaintext(r.URL.Hostname(), "the secret", "use https://")
		},
	}}
	_, err := client.Post(server.URL, "text/plain", strings.NewReader("hush")) //nolint:bodyclose // There is no response.
	require.ErrorIs(t, err, netpolicy.ErrPlaintextSecret)
	require.EqualValues(t, 1, requestCount.Load())
}

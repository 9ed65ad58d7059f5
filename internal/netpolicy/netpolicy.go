// Package netpolicy holds the rule for every secret that is sent or accepted: beyond loopback it
// requires verified TLS, unless the user allows plain text.
package netpolicy

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
)

// ErrPlaintextSecret is wrapped by every error of CheckPlaintext.
var ErrPlaintextSecret = errors.New("would cross the network without verified TLS")

// IsLoopback reports whether host is localhost or a loopback address. It resolves no name.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Policy controls where secrets may be sent without TLS. The zero Policy allows that on loopback only.
type Policy struct {
	AllowPlaintextSecrets bool
}

// CheckPlaintext returns an error unless a secret may travel to or from host without verified TLS.
// The error has secretName, and remedy, which describes how to enable TLS.
func (p Policy) CheckPlaintext(host, secretName, remedy string) error {
	if p.AllowPlaintextSecrets || IsLoopback(host) {
		return nil
	}
	return fmt.Errorf("%s for %s %w: %s, or pass --allow-plaintext-secrets", secretName, host, ErrPlaintextSecret, remedy)
}

// GuardedTransport sends a request, or a redirect of one, only if Check returns nil for it.
type GuardedTransport struct {
	*http.Transport
	Check func(*http.Request) error
}

// RoundTrip implements http.RoundTripper.
func (t GuardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.Check(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // required of a RoundTripper
		}
		return nil, err
	}
	return t.Transport.RoundTrip(request)
}

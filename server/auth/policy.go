// Package auth defines a daemon's access policy, which applies to HTTP, the PostgreSQL protocol and NATS.
package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"streamcube/internal/netpolicy"
)

// Role is a client's permission level. Each role includes the permissions of the previous one.
type Role int

// The roles.
const (
	RoleAnonymous Role = iota
	RoleReader         // may run queries and read metadata
	RoleOperator       // may also request merges and read rejected records
)

// Policy holds a daemon's access settings. The zero Policy allows only loopback clients, without a token.
type Policy struct {
	// Token grants RoleOperator, and ReadToken grants RoleReader. If either is set, every client needs a token.
	Token, ReadToken string
	// TLS, if set, is required of clients.
	TLS *tls.Config
	// Network controls whether tokens are accepted beyond loopback without TLS.
	Network netpolicy.Policy
}

// LoadPolicy returns the policy for tokens and PEM files, any of which may be empty.
func LoadPolicy(token, readToken, certificateFile, keyFile string) (Policy, error) {
	p := Policy{Token: token, ReadToken: readToken}
	switch {
	case token != "" && token == readToken:
		return p, errors.New("the read-only token must differ from the token")
	case certificateFile == "" && keyFile == "":
		return p, nil
	}
	certificate, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return p, fmt.Errorf("--tls-cert and --tls-key must be a certificate and its key, as PEM files: %w", err)
	}
	p.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	return p, nil
}

// IsAuthDisabled reports whether clients need no token.
func (p Policy) IsAuthDisabled() bool { return p.Token == "" && p.ReadToken == "" }

// GetRole returns the role that token grants.
func (p Policy) GetRole(token string) Role {
	switch {
	case p.IsAuthDisabled() || MatchesSecret(token, p.Token):
		return RoleOperator
	case MatchesSecret(token, p.ReadToken):
		return RoleReader
	}
	return RoleAnonymous
}

// MatchesSecret reports whether secret is nonempty and equals presented. It compares in constant time.
func MatchesSecret(presented, secret string) bool {
	presentedHash, secretHash := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(secret))
	return secret != "" && subtle.ConstantTimeCompare(presentedHash[:], secretHash[:]) == 1
}

// Listen listens on address, which is the value of flag. It fails for a non-loopback address if clients would need
// no token, or would send one in plain text. The caller must apply TLS.
func (p Policy) Listen(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("invalid %s %q, expected HOST:PORT: %w", flag, address, err)
	}
	if p.IsAuthDisabled() && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("other machines can reach %s: set STREAMCUBE_TOKEN to a secret for them to send, or listen on 127.0.0.1", address)
	}
	if p.TLS == nil {
		host := cmp.Or(resolved.AddrPort().Addr(), netip.IPv4Unspecified()).Unmap().String()
		if err := p.Network.CheckPlaintext(host, "with "+flag+", the clients' token", "give --tls-cert and --tls-key"); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with %s", err, flag)
	}
	return listener, nil
}

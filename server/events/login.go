package events

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"streamcube/internal/credentials"
)

// Login holds the credentials for an external NATS server. Without a user, the password is a token.
type Login struct {
	credentials.Credentials
	CredsFile string // a user's JWT and key
}

// CheckURL validates a comma-separated list of server URLs. Its error contains no secret.
func CheckURL(urls string) error {
	for server := range strings.SplitSeq(urls, ",") {
		if _, err := credentials.ParseURL(server, "nats"); err != nil && strings.TrimSpace(server) != "" {
			return err
		}
	}
	return nil
}

// CheckSettings reads every file once, and returns an error if connecting to urls would expose a secret. It makes
// no connection.
func (l Login) CheckSettings(urls string) error {
	_, err := l.buildOptions(urls)
	return err
}

func (l Login) buildOptions(urls string) ([]nats.Option, error) {
	// The addresses that a server advertises are not those that checkServers has seen.
	options := []nats.Option{nats.IgnoreDiscoveredServers()}
	config, tlsErr := l.LoadTLSConfig()
	password, passwordErr := l.ReadPassword()
	if err := cmp.Or(tlsErr, passwordErr); err != nil {
		return nil, err
	}
	if l.RequiresTLS() {
		options = append(options, nats.Secure(config))
	}
	if l.User != "" {
		options = append(options, nats.UserInfo(l.User, password))
	} else if password != "" {
		options = append(options, nats.Token(password))
	}
	sendsSecret := password != ""
	if l.CredsFile != "" {
		content, err := os.ReadFile(l.CredsFile)
		if err != nil { // the path is omitted, since it may be a secret passed to the wrong flag
			return nil, fmt.Errorf("--nats-creds cannot be read: %w", errors.Unwrap(err))
		}
		options = append(options, nats.UserCredentials(l.CredsFile))
		sendsSecret = sendsSecret || isBearerJWT(content)
	}
	return options, l.checkServers(urls, sendsSecret)
}

// isBearerJWT reports whether the JWT of a .creds file logs in by itself. Any other requires a
// signature of the server's nonce, by a key that is never sent.
func isBearerJWT(creds []byte) bool {
	token, _ := jwt.ParseDecoratedJWT(creds) // The client reports a malformed file.
	claims, err := jwt.DecodeUserClaims(token)
	return err == nil && claims.BearerToken
}

// checkServers returns an error for a URL that does not require TLS, if it contains a secret or sendsSecret is
// set. With nats://, TLS depends on the server's unauthenticated INFO message.
func (l Login) checkServers(urls string, sendsSecret bool) error {
	for server := range strings.SplitSeq(urls, ",") {
		parsed, err := credentials.ParseURL(server, "nats")
		if err != nil || l.RequiresTLS() || parsed.Scheme == "tls" || parsed.Scheme == "wss" || !sendsSecret && parsed.User == nil {
			continue // CheckURL reports a malformed one
		}
		if err := l.Network.CheckPlaintext(parsed.Hostname(), "the NATS password or token", "use tls:// or --nats-ca"); err != nil {
			return err
		}
	}
	return nil
}

// annotateConnectionError adds the setting to correct to a connection error.
func (l Login) annotateConnectionError(err error) error {
	advice := l.GetTLSAdvice(err)
	switch {
	case advice != "":
	case errors.Is(err, nats.ErrAuthorization) && l.CredsFile != "":
		advice = "the server refuses the credentials: check --nats-creds"
	case errors.Is(err, nats.ErrAuthorization):
		advice = l.GetPasswordAdvice()
	case errors.Is(err, nats.ErrSecureConnWanted):
		advice = "the server does not use TLS"
	case errors.Is(err, nats.ErrTLS) && credentials.IsDisconnect(err):
		advice = l.GetCertificateAdvice()
	default:
		advice = "check --nats, and that the server is running"
	}
	return fmt.Errorf("connect to NATS: %s: %w", advice, err)
}

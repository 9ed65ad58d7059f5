package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"streamcube/internal/credentials"
	"streamcube/internal/netpolicy"
)

const (
	oauthBearer      = "oauthbearer"
	clientSecretName = "the OAuth client secret"
)

// SASL holds the authentication settings. The user and password come from the cluster's Credentials.
type SASL struct {
	Mechanism string // in lower case; "" for none
	// TokenURL is the OAuth endpoint from which OAUTHBEARER gets a token, with the user and password as client ID
	// and secret. If it is empty, the password is the token.
	TokenURL string
	Scopes   []string

	tokenTimeout time.Duration // set by Cluster.Connect
}

// newMechanism returns a mechanism that reads the password at each login, so that it can be rotated.
func (s SASL) newMechanism(c credentials.Credentials) (sasl.Mechanism, error) {
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := c.ReadPassword()
		return scram.Auth{User: c.User, Pass: password}, err
	}
	mechanism, isKnown := map[string]sasl.Mechanism{
		"plain": plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := c.ReadPassword()
			return plain.Auth{User: c.User, Pass: password}, err
		}),
		"scram-sha-256": scram.Sha256(scramAuth),
		"scram-sha-512": scram.Sha512(scramAuth),
		oauthBearer: oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := s.fetchToken(ctx, c)
			return oauth.Auth{Token: token}, err
		}),
	}[s.Mechanism]
	if !isKnown {
		return nil, errors.New("--kafka-sasl must be one of plain, scram-sha-256, scram-sha-512 and oauthbearer")
	}
	return mechanism, nil
}

// exposesSecret reports whether a login sends the password or token itself. SCRAM sends only a proof.
func (s SASL) exposesSecret() bool { return s.Mechanism == "plain" || s.Mechanism == oauthBearer }

// checkSettings returns an error if a required setting is missing, or one that is set would be ignored.
func (s SASL) checkSettings(c credentials.Credentials) error {
	if s.Mechanism != oauthBearer && s.TokenURL != "" || s.TokenURL == "" && len(s.Scopes) > 0 {
		return errors.New("--kafka-oauth-url needs --kafka-sasl oauthbearer, and --kafka-oauth-scope needs both")
	}
	password, err := c.ReadPassword()
	switch {
	case err != nil:
		return err
	case s.Mechanism == "" && (c.User != "" || password != ""):
		return errors.New("a user or password for Kafka needs a mechanism, as in --kafka-sasl scram-sha-512")
	case s.Mechanism == "":
		return nil
	case password == "":
		return fmt.Errorf("--kafka-sasl needs a password or token: set %s, or pass --kafka-password-file", c.GetPasswordVariable())
	case c.User == "" && (s.Mechanism != oauthBearer || s.TokenURL != ""):
		return errors.New("--kafka-sasl needs --kafka-user")
	}
	if _, err = s.newMechanism(c); err != nil || s.TokenURL == "" {
		return err
	}
	tokenURL, err := url.Parse(s.TokenURL)
	if err != nil {
		return err
	}
	return c.CheckURL(tokenURL, clientSecretName)
}

// tokenError is a failure of the identity provider, not of Kafka.
type tokenError struct{ error }

func (s SASL) fetchToken(ctx context.Context, c credentials.Credentials) (string, error) {
	password, err := c.ReadPassword()
	if err != nil || s.TokenURL == "" {
		return password, err
	}
	client, err := newTokenClient(c, s.tokenTimeout)
	if err != nil {
		return "", err
	}
	defer client.CloseIdleConnections()
	grant := clientcredentials.Config{ClientID: c.User, ClientSecret: password, TokenURL: s.TokenURL, Scopes: s.Scopes}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if retrieveErr, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // the response body may echo the secret
		err = fmt.Errorf("HTTP status %d %.40s", retrieveErr.Response.StatusCode, retrieveErr.ErrorCode)
		if retrieveErr.Response.StatusCode == http.StatusBadRequest || retrieveErr.Response.StatusCode == http.StatusUnauthorized {
			err = fmt.Errorf("%s: %w", c.GetPasswordAdvice(), err)
		}
	}
	if err != nil {
		return "", &tokenError{fmt.Errorf("no token from --kafka-oauth-url: %w", err)}
	}
	return token.AccessToken, nil
}

// newTokenClient trusts the system's CAs in addition to the cluster's, since the identity provider may be public.
func newTokenClient(c credentials.Credentials, timeout time.Duration) (*http.Client, error) {
	config, err := c.LoadTLSConfigWithSystemRoots()
	return &http.Client{Transport: netpolicy.GuardedTransport{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config},
		// A redirect may repeat the secret, in the header or the body.
		Check: func(request *http.Request) error { return c.CheckURL(request.URL, clientSecretName) },
	}, Timeout: timeout}, err
}

package schema_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
	"streamcube/test/testbed"
)

func TestSecuredRegistry(t *testing.T) {
	authority := testbed.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user+":"+password != "ada:s3cret/1" && r.Header.Get("Authorization") != "Bearer s3cret/1" {
			http.Error(w, "no such password as "+password, http.StatusUnauthorized)
		}
		fmt.Fprint(w, `["AVRO"]`)
	}))
	server.TLS, server.Config.ErrorLog = authority.NewMutualTLSConfig(), log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	host, cert, passwordFile := strings.TrimPrefix(server.URL, "https://"), authority.IssueIdentity().Bundle, testbed.WriteTempFile(t, "p", "s3cret/1\n")

	for _, c := range []struct{ url, ca, cert, user, file, expected string }{
		{host, authority.File, cert, "ada", passwordFile, "<nil>"},
		{host, authority.File, cert, "", passwordFile, "<nil>"},
		{"https://ada:s3cret%2F1@" + host, authority.File, cert, "", "", "<nil>"},
		{"https://ada:s3cret@" + host, authority.File, cert, "", "", "check --schema-registry-user and STREAMCUBE_SCHEMA_REGISTRY_PASSWORD"},
		{"https://ada:s3cret/1@" + host, authority.File, cert, "", "", "%-encoded"},
		{"https://s3cret:1/x@" + host, authority.File, cert, "", "", "%-encoded"},
		{"http://" + host, authority.File, cert, "", "", "must start with https://"},
		{"https://ada:s3cret@" + host, "", cert, "", "", "--schema-registry-ca"},
		{host, passwordFile, "", "", "", "holds no certificate"},
		{host, authority.File, "s3cret", "", "", "--schema-registry-cert cannot be read"},
	} {
		registry, err := schema.NewRegistry(c.url, credentials.Credentials{Service: "schema-registry", CA: c.ca, Cert: c.cert, User: c.user, PasswordFile: c.file})
		if err == nil {
			if err = registry.Ping(t.Context()); err != nil {
				require.ErrorIs(t, err, schema.ErrMisconfigured)
			}
		}
		require.Contains(t, fmt.Sprint(err), c.expected)
		require.NotContains(t, fmt.Sprint(err), "s3cret")
	}
}

func TestResponseWithoutRegistryErrorCodeIsUnavailable(t *testing.T) {
	c := testbed.ParseCube(t, "name: t\nformat: avro"+fixtureCube)
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests, http.StatusBadGateway} {
		for _, body := range []string{"<html>a proxy</html>", "{}"} {
			finder, err := schema.NewFinder(c, startRegistry(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })))
			require.NoError(t, err)
			_, err = finder.FindSchema(t.Context(), []byte{0, 0, 0, 0, 1})
			require.ErrorIs(t, err, schema.ErrUnavailable, status)
		}
	}
}

// Package servers creates an isolated schema or key prefix per test on the PostgreSQL and S3 servers that
// environment variables specify: see docs/cluster.md.
package servers

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// NewDatabaseURL returns the URL of a new schema at STREAMCUBE_TEST_CATALOG, or "" if that is not set.
func NewDatabaseURL(t testing.TB) string {
	server := os.Getenv("STREAMCUBE_TEST_CATALOG")
	if server == "" {
		return ""
	}
	u, err := url.Parse(server)
	require.NoError(t, err)
	schema, settings := "test_"+strings.ToLower(rand.Text()), u.Query()
	settings.Set("search_path", schema)
	u.RawQuery = settings.Encode()
	t.Cleanup(func() {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		require.NoError(t, err)
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, "DROP SCHEMA IF EXISTS "+schema+" CASCADE")
		require.NoError(t, err)
	})
	return u.String()
}

// RequireDatabase is like NewDatabaseURL, but skips the test if STREAMCUBE_TEST_CATALOG is not set.
func RequireDatabase(t testing.TB) string {
	database := NewDatabaseURL(t)
	if database == "" {
		t.Skip("STREAMCUBE_TEST_CATALOG is not set")
	}
	return database
}

// RequireS3Endpoint returns STREAMCUBE_TEST_S3, the URL of a server that compose/s3 runs, and skips the
// test if that is not set.
func RequireS3Endpoint(t testing.TB) *url.URL {
	server := os.Getenv("STREAMCUBE_TEST_S3")
	if server == "" {
		t.Skip("STREAMCUBE_TEST_S3 is not set")
	}
	u, err := url.Parse(server)
	require.NoError(t, err)
	require.True(t, net.ParseIP(u.Hostname()).IsLoopback(), "STREAMCUBE_TEST_S3 must be like http://127.0.0.1:8333")
	return u
}

// NewS3StoreURL returns the URL of a new key prefix at endpoint. It sets the credentials of compose/s3 in the
// environment, and disables other credential sources.
func NewS3StoreURL(t testing.TB, endpoint string) string {
	t.Setenv("AWS_ACCESS_KEY_ID", "streamcube")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "local-only")
	t.Setenv("AWS_SESSION_TOKEN", "")
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return "s3://streamcube/" + rand.Text() + "?endpoint=" + endpoint
}

// GetStoreURL returns a new directory as the store of a catalog in PostgreSQL, or "" if there is no database.
func GetStoreURL(t testing.TB, database string) string {
	if database == "" {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: t.TempDir()}).String()
}

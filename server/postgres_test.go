package server_test

import (
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"streamcube/server"
	"streamcube/server/auth"
)

func TestPostgreSQLPortEnforcesTheAccessPolicy(t *testing.T) {
	config := newConfig(t, nil)
	config.PostgreSQLAddress = "0.0.0.0:0"
	_, err := server.Open(t.Context(), config)
	require.ErrorContains(t, err, "STREAMCUBE_TOKEN")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	config.PostgreSQLAddress, config.Access = listener.Addr().String(), auth.Policy{ReadToken: "read"}
	startDaemon(t, config)
	_, err = pgx.Connect(t.Context(), "postgres://ada@"+config.PostgreSQLAddress)
	require.ErrorContains(t, err, "token")
	conn, err := pgx.Connect(t.Context(), "postgres://ada:read@"+config.PostgreSQLAddress)
	require.NoError(t, err)
	require.NoError(t, conn.Ping(t.Context()))
	require.NoError(t, conn.Close(t.Context()))
}

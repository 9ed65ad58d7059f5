package main

import (
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/netpolicy"
	"streamcube/test/testbed"
)

// checkRunFlags validates the connection flags of `run`, without connecting.
func checkRunFlags(t *testing.T, network netpolicy.Policy, args []string) error {
	var line commandLine
	_, err := kong.Must(&line).Parse(append([]string{"run"}, args...))
	require.NoError(t, err)
	if _, err := line.Run.newClusterConfig(network); err != nil {
		return err
	}
	if _, err := line.Run.newNATSLogin(line.Run.NATS, network); err != nil {
		return err
	}
	return catalog.Options{DatabaseURL: line.Catalog, Network: network}.CheckURLs()
}

func TestSecretsRequireVerifiedTLSBeyondLoopback(t *testing.T) {
	for _, name := range []string{"PGPASSWORD", "PGSSLMODE", "PGREQUIREAUTH", "PGSSLROOTCERT"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	password, ca := testbed.WriteTempFile(t, "password", "hush"), testbed.NewAuthority(t).File
	kafka := func(brokers, mechanism string, flags ...string) []string {
		return append(flags, "--brokers", brokers, "--kafka-sasl", mechanism, "--kafka-user", "ada", "--kafka-password-file", password)
	}
	for _, test := range []struct {
		isExposed bool
		args      []string
	}{
		{true, kafka("kafka.invalid:9092", "plain")},
		{true, kafka("localhost:9092,kafka.invalid", "oauthbearer")},
		{true, kafka("kafka.invalid:9093", "oauthbearer", "--kafka-tls", "--kafka-oauth-url", "http://login.invalid/token")},
		{false, kafka("kafka.invalid:9093", "oauthbearer", "--kafka-tls", "--kafka-oauth-url", "login.invalid/token")},
		{false, kafka("kafka.invalid:9093", "plain", "--kafka-ca", ca)},
		{false, kafka("kafka.invalid:9092", "scram-sha-512")},
		{false, kafka("localhost:9092,[::1]:9092", "plain")},

		{true, []string{"--schema-registry", "http://ada:hush@registry.invalid"}},
		{true, []string{"--schema-registry", "http://registry.invalid", "--schema-registry-password-file", password}},
		{false, []string{"--schema-registry", "ada:hush@registry.invalid:8081"}},
		{false, []string{"--schema-registry", "http://registry.invalid"}},
		{false, []string{"--schema-registry", "http://ada:hush@localhost:8081"}},

		{true, []string{"--nats", "nats://hush@nats.invalid"}},
		{true, []string{"--nats", "localhost,ws://ada:hush@nats.invalid"}},
		{true, []string{"--nats", "nats.invalid", "--nats-password-file", password}},
		{false, []string{"--nats", "tls://ada:hush@nats.invalid"}},
		{false, []string{"--nats", "hush@nats.invalid", "--nats-ca", ca}},
		{false, []string{"--nats", "nats.invalid,hush@localhost"}},

		{true, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes"}},
		{true, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes?sslmode=require"}},
		{true, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes?sslmode=verify-ca"}},
		{true, []string{"--catalog", "postgres://ada@localhost,db.invalid/cubes?sslmode=disable&password=hush"}},
		{false, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes?sslmode=verify-full"}},
		{false, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes?sslmode=verify-ca&sslrootcert=" + ca}},
		{false, []string{"--catalog", "postgres://ada:hush@db.invalid/cubes?require_auth=scram-sha-256"}},
		{false, []string{"--catalog", "postgres://ada:hush@/cubes?host=" + t.TempDir()}},
		{false, []string{"--catalog", "postgres://ada@db.invalid/cubes"}},
	} {
		err := checkRunFlags(t, netpolicy.Policy{}, test.args)
		if test.isExposed {
			require.ErrorContains(t, err, "--allow-plaintext-secrets", test.args)
			require.NotContains(t, err.Error(), "hush")
		} else {
			require.NoError(t, err, test.args)
		}
		require.NoError(t, checkRunFlags(t, netpolicy.Policy{AllowPlaintextSecrets: true}, test.args), test.args)
	}
}

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/netpolicy"
	"streamcube/test/testbed"
)

func TestConnectionFlagErrorsOmitSecrets(t *testing.T) {
	t.Setenv("STREAMCUBE_DATA", t.TempDir())
	for flags, expected := range map[string]string{
		"--brokers ada:hush@127.0.0.1:1":                  "only HOST:PORT",
		"--kafka-user ada":                                "needs a mechanism",
		"--kafka-sasl plain --kafka-user ada":             "STREAMCUBE_KAFKA_PASSWORD",
		"--kafka-sasl plain --kafka-password-file hush":   "--kafka-password-file cannot be read",
		"--kafka-password=hush":                           "unknown flag",
		"--kafka-key hush":                                "--kafka-key needs --kafka-cert",
		"--kafka-oauth-url https://ada:hush@127.0.0.1:1/": "without credentials",
		"--kafka-oauth-scope cubes":                       "needs both",
		"--schema-registry http://ada:hush%@127.0.0.1:1":  "%-encoded",
		"--nats nats://hush:1/x@127.0.0.1:1":              "%-encoded",
		"--nats 127.0.0.1:1 --nats-creds hush":            "--nats-creds cannot be read",
		"--nats-user ada":                                 "add --nats URL",
		"--kafka-sasl gssapi --kafka-user ada --kafka-password-file " + testbed.WriteTempFile(t, "p", "hush"): "one of plain",
	} {
		result := runStreamcube(t, append([]string{"run"}, strings.Fields(flags)...)...)
		require.Equal(t, exitUsage, result.status, flags)
		require.Contains(t, result.stderr, expected)
		require.NotContains(t, result.stderr, "hush")
	}
}

func TestTokenURLWithoutASchemeIsHTTPS(t *testing.T) {
	t.Setenv("STREAMCUBE_KAFKA_PASSWORD", "hush")
	flags := kafkaFlags{KafkaSASL: "oauthbearer", Kafka: credentialFlags{User: "ada"}, OAuthURL: "login.example/token"}
	cluster, err := flags.newClusterConfig(netpolicy.Policy{})
	require.NoError(t, err)
	require.Equal(t, "https://login.example/token", cluster.SASL.TokenURL)
}

func TestHelpOmitsSecrets(t *testing.T) {
	for _, name := range []string{"KAFKA_PASSWORD", "SCHEMA_REGISTRY", "NATS", "TOKEN"} {
		t.Setenv("STREAMCUBE_"+name, "https://ada:hush@127.0.0.1:1")
	}
	require.NotContains(t, runStreamcube(t, "run", "--help").stdout, "hush")
}

func TestEnvelopeColumnsComeFromAFileByTheirPaths(t *testing.T) {
	t.Setenv("STREAMCUBE_DATA", t.TempDir())
	file := testbed.WriteTempFile(t, "t.yaml", "{name: t, format: avro, columns: {k: {type: string, from: key}, h: {type: int, from: header.n, path: m}}, dimensions: [k, h]}")
	loaded := runStreamcube(t, "load", file, testbed.WriteTempFile(t, "a.jsonl", `{"k": "a", "m": 1}`), testbed.WriteTempFile(t, "b.csv", "m,k\n2,b\n"))
	require.Equal(t, exitSuccess, loaded.status, loaded.stderr)
	require.Equal(t, "k,h\na,1\nb,2\n", strings.ReplaceAll(runStreamcube(t, "query", "select k, h from t group by 1, 2 order by 1", "--format", "csv").stdout, "\r", ""))
}

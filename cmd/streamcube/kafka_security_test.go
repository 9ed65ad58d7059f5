package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/test/testbed"
)

// Both secrets contain "hush", which must not occur in any output or stored file.
const validSecret, invalidSecret = "right-hush!,=x", "wrong-hush"

// TestSecuredKafka starts Apache Kafka with a listener for each security protocol.
func TestSecuredKafka(t *testing.T) {
	if os.Getenv("STREAMCUBE_TEST_SECURED") == "" {
		t.Skip("set STREAMCUBE_TEST_SECURED=1 to start a broker with compose/kafka")
	}
	authority, untrustedAuthority := testbed.NewAuthority(t), testbed.NewAuthority(t)
	addressByListener, client := startSecuredBroker(t, authority), authority.IssueIdentity()
	topic := testbed.NewTopic(t, []string{addressByListener["CLIENTS"]}, 1)
	topic.ProduceRecords(0, testbed.GenerateEvents(0, 10)...)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := topic.Admin.AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: "ada", Mechanism: mechanism, Iterations: 4096, Password: validSecret}})
		require.NoError(t, cmp.Or(err, altered.Error()))
	}
	_, tlsPort, _ := net.SplitHostPort(addressByListener["TLS"])
	addressByListener["RENAMED"], addressByListener["CLOSED"] = "localhost:"+tlsPort, findFreeAddresses(t, 1)[0]
	ca, loginFlags := " --kafka-ca "+authority.File, " --kafka-user ada --kafka-sasl "
	provider := " --kafka-oauth-scope cubes --kafka-oauth-url " + startTokenProvider(t)

	for _, c := range []struct{ name, listener, flags, secret, expectedError string }{
		{"TLS", "TLS", ca, "", ""},
		{"mutual TLS", "MUTUAL", ca + " --kafka-cert " + client.Cert + " --kafka-key " + client.Key, "", ""},
		{"mutual TLS from one file", "MUTUAL", ca + " --kafka-cert " + client.Bundle, "", ""},
		{"PLAIN", "SASL", ca + loginFlags + "PLAIN", validSecret, ""},
		{"SCRAM-SHA-256", "SASL", ca + loginFlags + "scram-sha-256", validSecret, ""},
		{"SCRAM-SHA-512 from a file", "SASL", ca + loginFlags + "scram-sha-512 --kafka-password-file " + testbed.WriteTempFile(t, "p", validSecret+"\r\n"), "", ""},
		{"SCRAM without TLS", "BARE", loginFlags + "scram-sha-512", validSecret, ""},
		{"OAUTHBEARER with a token", "SASL", ca + " --kafka-sasl oauthbearer", newUnsignedToken(time.Hour), ""},
		{"OAUTHBEARER with a provider", "SASL", ca + loginFlags + "oauthbearer" + provider, validSecret, ""},

		{"wrong address", "CLOSED", "", "", "check --brokers"},
		{"wrong advertised address", "MISADVERTISED", "", "", "advertises an address out of reach"},
		{"no TLS", "TLS", "", "", "requires TLS"},
		{"unexpected TLS", "CLIENTS", ca, "", "does not use TLS"},
		{"no authority", "TLS", "--kafka-tls", "", "--kafka-ca"},
		{"wrong authority", "TLS", "--kafka-ca " + untrustedAuthority.File, "", "--kafka-ca"},
		{"wrong host", "RENAMED", ca, "", "certificate is for another host"},
		{"no certificate", "MUTUAL", ca, "", "requires a client certificate"},
		{"wrong certificate", "MUTUAL", ca + " --kafka-cert " + untrustedAuthority.IssueIdentity().Bundle, "", "--kafka-cert"},
		{"no SASL", "SASL", ca, "", "requires SASL"},
		{"unexpected SASL", "TLS", ca + loginFlags + "plain", validSecret, "does not use SASL"},
		{"wrong mechanism", "BARE", loginFlags + "plain", validSecret, "does not offer plain"},
		{"wrong PLAIN password", "SASL", ca + loginFlags + "plain", invalidSecret, "STREAMCUBE_KAFKA_PASSWORD"},
		{"wrong SCRAM password", "SASL", ca + loginFlags + "scram-sha-256", invalidSecret, "STREAMCUBE_KAFKA_PASSWORD"},
		{"expired token", "SASL", ca + " --kafka-sasl oauthbearer", newUnsignedToken(-time.Hour), "refuses the credentials"},
		{"malformed token", "SASL", ca + " --kafka-sasl oauthbearer", invalidSecret, "refuses the credentials"},
		{"wrong client secret", "SASL", ca + loginFlags + "oauthbearer" + provider, invalidSecret, "no token from --kafka-oauth-url: the server refuses"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("STREAMCUBE_KAFKA_PASSWORD", c.secret)
			dataDirectory, result := runUntilCaughtUp(t, testbed.FormatCubeFile("t", topic.Name), "--brokers "+addressByListener[c.listener]+" "+c.flags)
			requireNoSecret(t, cmp.Or(c.secret, "hush"), dataDirectory, result)
			if c.expectedError != "" {
				t.Log(result.stderr)
				require.Equal(t, exitFailure, result.status)
				require.Contains(t, result.stderr, c.expectedError)
				return
			}
			require.Equal(t, exitSuccess, result.status, result.stderr)
			testbed.RequireEvents(t, testbed.OpenCatalog(t, dataDirectory), "t", 10)
		})
	}
	t.Run("compacted topic", func(t *testing.T) { testCompactedTopic(t, addressByListener["CLIENTS"]) })
}

// testCompactedTopic requires a broker with a short log.cleaner.backoff.ms.
func testCompactedTopic(t *testing.T, broker string) {
	topic := testbed.NewTopic(t, []string{broker}, 1)
	topic.Delete()
	topic.Create(1, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("1"), "min.cleanable.dirty.ratio": new("0")})
	producer, sent := topic.NewClient(), 0
	send := func(key int, value []byte) {
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Key: []byte(strconv.Itoa(key)), Value: value}).FirstErr())
	}
	for ; sent < 10; sent++ {
		send(sent, []byte("to be compacted away"))
		send(sent, testbed.GenerateEvents(sent, sent+1)[0])
	}
	testbed.WaitUntil(t, "the cleaner", func() bool {
		send(sent, testbed.GenerateEvents(sent, sent+1)[0]) // the newest segment is never cleaned
		sent++
		dataDirectory, result := runUntilCaughtUp(t, testbed.FormatCubeFile("t", topic.Name), "--brokers "+broker)
		require.Equal(t, exitSuccess, result.status, result.stderr)
		catalog := testbed.OpenCatalog(t, dataDirectory)
		testbed.RequireEvents(t, catalog, "t", sent)
		return testbed.GetStatus(t, catalog, "t").Rejected == 0
	})
}

// runUntilCaughtUp ingests the topic of cubeFile into a new data directory.
func runUntilCaughtUp(t *testing.T, cubeFile, flags string) (dataDirectory string, _ commandResult) {
	dataDirectory = t.TempDir()
	args := []string{"run", testbed.WriteTempFile(t, "t.yaml", cubeFile), "--data", dataDirectory, "--until-caught-up", "--listen", "127.0.0.1:0"}
	return dataDirectory, runStreamcube(t, append(args, strings.Fields(flags)...)...)
}

func requireNoSecret(t *testing.T, secret, dataDirectory string, result commandResult) {
	require.NotContains(t, result.stdout+result.stderr, secret)
	require.NoError(t, filepath.WalkDir(dataDirectory, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // empty for a directory
		require.False(t, strings.Contains(string(content), secret), path)
		return err
	}))
}

// startSecuredBroker returns the address of each listener.
func startSecuredBroker(t *testing.T, authority *testbed.Authority) map[string]string {
	protocols := [][2]string{
		{"CLIENTS", "PLAINTEXT"}, {"TLS", "SSL"}, {"MUTUAL", "SSL"}, {"SASL", "SASL_SSL"}, {"BARE", "SASL_PLAINTEXT"},
		{"MISADVERTISED", "PLAINTEXT"}, {"QUORUM", "PLAINTEXT"},
	}
	addressByListener, addresses := map[string]string{}, findFreeAddresses(t, len(protocols)+1)
	var listeners, mapping []string
	for i, p := range protocols {
		addressByListener[p[0]], listeners, mapping = addresses[i], append(listeners, p[0]+"://"+addresses[i]), append(mapping, p[0]+":"+p[1])
	}
	const scram, security = "scram.ScramLoginModule required;", ".sasl.jaas.config=org.apache.kafka.common.security."
	settings := []string{
		"listeners=" + strings.Join(listeners, ","),
		"advertised.listeners=" + strings.Replace(strings.Join(listeners, ","), addressByListener["MISADVERTISED"], addresses[len(protocols)], 1),
		"listener.security.protocol.map=" + strings.Join(mapping, ","),
		"controller.quorum.voters=1@" + addressByListener["QUORUM"],
		"ssl.keystore.type=PEM", "ssl.keystore.location=" + authority.IssueIdentity().Bundle,
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + authority.File,
		"listener.name.mutual.ssl.client.auth=required",
		"listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.sasl.plain" + security + `plain.PlainLoginModule required user_ada="` + validSecret + `";`,
		"listener.name.sasl.scram-sha-256" + security + scram,
		"listener.name.sasl.scram-sha-512" + security + scram,
		"listener.name.sasl.oauthbearer" + security + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		"listener.name.bare.sasl.enabled.mechanisms=SCRAM-SHA-512",
		"listener.name.bare.scram-sha-512" + security + scram,
		"log.cleaner.backoff.ms=100",
	}
	runBroker(t, strings.Join(settings, "\n"))
	return addressByListener
}

func runBroker(t *testing.T, settings string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	broker := exec.Command("../../compose/kafka", "0", t.TempDir()) // the settings have the ports
	broker.Env = append(os.Environ(), "KAFKA_SETTINGS="+testbed.WriteTempFile(t, "settings", settings), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1")
	broker.Stdout, broker.Stderr = log, log
	require.NoError(t, broker.Start())
	exited := make(chan struct{})
	go func() { _ = broker.Wait(); close(exited) }()
	t.Cleanup(func() { _ = broker.Process.Kill(); <-exited })
	testbed.WaitUntil(t, "the broker", func() bool {
		output, _ := os.ReadFile(log.Name())
		select {
		case <-exited:
			require.Fail(t, "the broker exited before it was ready", "%s", output[max(len(output)-4000, 0):])
		default:
		}
		return strings.Contains(string(output), "Kafka Server started")
	})
}

func findFreeAddresses(t *testing.T, count int) (addresses []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// newUnsignedToken returns an unsigned JWT, which a broker accepts when it has no provider keys.
func newUnsignedToken(lifetime time.Duration) string {
	encode, expiry := base64.RawURLEncoding.EncodeToString, time.Now().Add(lifetime).Unix()
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"ada","iat":%d,"exp":%d}`, expiry-7200, expiry)) + "."
}

// startTokenProvider starts an OAuth token endpoint that echoes an invalid secret in its error, to test redaction.
func startTokenProvider(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if secret := r.FormValue("client_secret"); secret != validSecret || r.FormValue("client_id") != "ada" || r.FormValue("scope") != "cubes" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, secret)
			return
		}
		fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer"}`, newUnsignedToken(time.Hour))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

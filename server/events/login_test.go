package events_test

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	natstest "github.com/nats-io/nats-server/v2/test"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"streamcube/internal/credentials"
	"streamcube/server/events"
	"streamcube/test/testbed"
)

func TestLogin(t *testing.T) {
	start := func(options server.Options) string {
		options.Host, options.Port, options.NoLog, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, true
		s := natstest.RunServer(&options)
		t.Cleanup(s.Shutdown)
		return s.Addr().String()
	}
	authority := testbed.NewAuthority(t)
	ca, cert, password := authority.File, authority.IssueIdentity().Bundle, testbed.WriteTempFile(t, "password", "hush\n")
	secured := start(server.Options{Username: "ada", Password: "hush", TLSConfig: authority.NewMutualTLSConfig(), TLSVerify: true, TLSTimeout: 60})
	byToken := start(server.Options{Authorization: "hush"})
	operatorOptions, creds := newOperatorModeOptions(t)
	byCreds := start(operatorOptions)
	_, otherCreds := newOperatorModeOptions(t)

	const connectedMessage = "sending events to NATS"
	for _, c := range []struct{ url, ca, cert, user, file, creds, expected string }{
		{secured, ca, cert, "ada", password, "", connectedMessage},
		{"tls://ada:hush@" + secured, ca, cert, "", "", "", connectedMessage},
		{byToken, "", "", "", password, "", connectedMessage},
		{byCreds, "", "", "", "", creds, connectedMessage},
		{"tls://ada:not-hush@" + secured, ca, cert, "", "", "", "check --nats-user and STREAMCUBE_NATS_PASSWORD"},
		{"nats://not-hush@" + byToken, "", "", "", "", "", "refuses the credentials"},
		{byCreds, "", "", "", "", otherCreds, "check --nats-creds"},
		{secured, "", "", "ada", password, "", "--nats-ca"},
		{secured, ca, "", "ada", password, "", "--nats-cert"},
		{byToken, ca, "", "", password, "", "does not use TLS"},
	} {
		dir := t.TempDir()
		logs, logged := io.Pipe()
		b := &events.Bus{Catalog: testbed.OpenCatalog(t, dir), Dir: dir, URL: c.url, Log: slog.New(slog.NewTextHandler(logged, nil)), Login: events.Login{
			Credentials: credentials.Credentials{Service: "nats", CA: c.ca, Cert: c.cert, User: c.user, PasswordFile: c.file}, CredsFile: c.creds,
		}}
		stop := testbed.RunInBackground(t, b.Run)
		line, err := bufio.NewReader(logs).ReadString('\n')
		logs.Close()
		stop()
		require.NoError(t, err)
		require.Contains(t, line, c.expected)
		require.False(t, strings.Contains(line, "hush"), line)
	}
}

// newOperatorModeOptions returns the options of a server in operator mode, and the .creds file of a user of it.
func newOperatorModeOptions(t *testing.T) (_ server.Options, credsFile string) {
	must := func(text string, err error) string { require.NoError(t, err); return text }
	operator, _ := nkeys.CreateOperator()
	account, _ := nkeys.CreateAccount()
	user, _ := nkeys.CreateUser()
	accounts := &server.MemAccResolver{}
	require.NoError(t, accounts.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator))))
	seed, _ := user.Seed()
	creds, err := jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), seed)
	require.NoError(t, err)
	return server.Options{TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts}, testbed.WriteTempFile(t, "user.creds", string(creds))
}

package auth_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
	"streamcube/test/testbed"
)

func TestRoles(t *testing.T) {
	for policy, expected := range map[auth.Policy][4]auth.Role{
		{}:                           {auth.RoleOperator, auth.RoleOperator, auth.RoleOperator, auth.RoleOperator},
		{Token: "t"}:                 {auth.RoleAnonymous, auth.RoleAnonymous, auth.RoleAnonymous, auth.RoleOperator},
		{ReadToken: "r"}:             {auth.RoleAnonymous, auth.RoleAnonymous, auth.RoleReader, auth.RoleAnonymous},
		{Token: "t", ReadToken: "r"}: {auth.RoleAnonymous, auth.RoleAnonymous, auth.RoleReader, auth.RoleOperator},
	} {
		require.Equal(t, expected, [4]auth.Role{policy.GetRole(""), policy.GetRole("tr"), policy.GetRole("r"), policy.GetRole("t")}, policy)
	}
}

func TestLoadRejectsInvalidSettings(t *testing.T) {
	_, err := auth.LoadPolicy("same", "same", "", "")
	require.ErrorContains(t, err, "must differ")
	files := testbed.NewCertificate(t)
	for _, pair := range [][2]string{{files.File, ""}, {"", files.KeyFile}, {files.KeyFile, files.File}} {
		_, err = auth.LoadPolicy("", "", pair[0], pair[1])
		require.ErrorContains(t, err, "--tls-cert and --tls-key")
	}
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := auth.Policy{}.Listen("--listen", address)
		require.ErrorContains(t, err, "STREAMCUBE_TOKEN")
	}
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := auth.Policy{ReadToken: "read"}.Listen("--listen", address)
		require.ErrorContains(t, err, "give --tls-cert and --tls-key, or pass --allow-plaintext-secrets")
	}
}

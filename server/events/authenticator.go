package events

import (
	"cmp"

	"github.com/nats-io/nats-server/v2/server"

	"streamcube/server/auth"
)

// tokenAuthenticator authenticates the clients of the embedded server with the daemon's tokens.
type tokenAuthenticator struct {
	auth.Policy
	internalToken string // for the daemon's own connection, since the policy may have no operator token
}

// Check implements server.Authentication. It accepts a token in the client's token or password field.
func (a tokenAuthenticator) Check(client server.ClientAuthentication) bool {
	token := cmp.Or(client.GetOpts().Token, client.GetOpts().Password)
	role := a.GetRole(token)
	if role == auth.RoleReader {
		client.RegisterUser(&server.User{Username: "reader", Permissions: newReadOnlyPermissions()})
	}
	return role != auth.RoleAnonymous || auth.MatchesSecret(token, a.internalToken)
}

// newReadOnlyPermissions allows a client to receive events, by subscription or from the stream. It cannot publish
// events or commands, or modify the stream.
func newReadOnlyPermissions() *server.Permissions {
	return &server.Permissions{
		Subscribe: &server.SubjectPermission{Deny: []string{mergeCommandSubject}},
		Publish: &server.SubjectPermission{Allow: []string{
			"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.LIST", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*",
			"$JS.API.CONSUMER.>", "$JS.ACK.>", "$JS.FC.>",
		}},
	}
}

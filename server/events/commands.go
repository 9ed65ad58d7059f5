package events

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/merge"
)

const (
	mergeCommandSubject = "streamcube.commands.*.merge"
	// notFoundReplyDelay delays a "not found" reply, so that a daemon that has the cube in another data directory,
	// and uses the same NATS server, replies first.
	notFoundReplyDelay = 500 * time.Millisecond
)

func (b *Bus) subscribeToCommands(ctx context.Context, conn *nats.Conn) error {
	_, err := conn.Subscribe(mergeCommandSubject, func(command *nats.Msg) {
		cube := strings.Split(command.Subject, ".")[2]
		var job catalog.Job
		request, err := merge.ParseRequest(command.Data)
		if err == nil {
			job, err = b.Catalog.Jobs.RequestMerge(ctx, cube, request)
		}
		if err == nil {
			sendReply(command, job)
			return
		}
		errorReply := map[string]string{"error": admin.AddAdvice(err).Error()}
		if errors.Is(err, catalog.ErrNotFound) {
			time.AfterFunc(notFoundReplyDelay, func() { sendReply(command, errorReply) })
		} else {
			sendReply(command, errorReply)
		}
	})
	return err
}

// sendReply ignores errors, since a client that receives no reply can repeat its request.
func sendReply(command *nats.Msg, payload any) {
	if body, err := json.Marshal(payload); err == nil {
		_ = command.Respond(body)
	}
}

package kafka

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/catalog"
)

// offsetCommitTimeout limits a commit to the group coordinator. Ingestion does not depend on its success.
const offsetCommitTimeout = 2 * time.Second

// offsetWriter copies committed positions to a consumer group, for lag monitoring. They are never read back.
type offsetWriter struct {
	client *kgo.Client
	group  string
	log    *slog.Logger

	written   catalog.Positions
	hasWarned bool
}

func (w *offsetWriter) writeOffsets(ctx context.Context, positions catalog.Positions) {
	if maps.Equal(positions, w.written) {
		return
	}
	offsets := kadm.Offsets{}
	for p, position := range positions {
		offsets.AddOffset(p.Topic, p.Index, position.Offset, position.Epoch)
	}
	requestCtx, cancel := context.WithTimeout(ctx, offsetCommitTimeout)
	defer cancel()
	err := kadm.NewClient(w.client).CommitAllOffsets(requestCtx, w.group, offsets)
	switch {
	case err == nil:
		w.written = positions
	case !w.hasWarned && ctx.Err() == nil:
		w.hasWarned = true
		w.log.Warn("cannot commit offsets to the consumer group, so lag monitoring will not show them", "group", w.group, "cause", err)
	}
}

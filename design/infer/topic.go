package infer

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"streamcube/cube/cubefile"
	"streamcube/design/sample"
	"streamcube/ingest/decode"
	"streamcube/ingest/kafka"
	"streamcube/ingest/schema"
)

// maxTopicBytes limits the messages that are buffered for format detection.
const maxTopicBytes = 64 << 20

// ProposeCubeFromTopic proposes a cube from a topic's latest messages.
func ProposeCubeFromTopic(ctx context.Context, cluster kafka.Cluster, topic string) (*cubefile.Draft, error) {
	var messages [][]byte
	size := 0
	isComplete, err := cluster.SampleLatestRecords(ctx, topic, sample.MaxEvents, func(r *kgo.Record) bool {
		messages, size = append(messages, r.Value), size+len(r.Value)
		return size < maxTopicBytes
	})
	if err != nil {
		return nil, err
	}
	t, origin := &sample.Table{IsComplete: isComplete}, Origin{Name: topic, IsTopic: true}
	addMessage := func(message []byte) error { return t.AddJSON(trimSchemaPrefix(message)) }
	if origin.Format, err = detectSchemaFormat(ctx, cluster.Registry, messages); err != nil {
		return nil, err
	} else if origin.Format != "" {
		addMessage = newSchemaMessageSampler(ctx, t, cluster.Registry, origin.Format)
	} else if isDelimited(messages) {
		addMessage = newCSVMessageSampler(t, messages)
	}
	for _, message := range messages {
		if t.IsFull() {
			t.IsComplete = false
			break
		}
		if err := addMessage(message); errors.Is(err, schema.ErrUnavailable) {
			return nil, err
		} else if err != nil {
			t.SkipRecord(err)
		}
	}
	return ProposeCube(t, origin)
}

// trimSchemaPrefix removes the schema's id from a message of Confluent's JSON Schema serializer.
func trimSchemaPrefix(message []byte) []byte {
	if decode.HasWirePrefix(message) {
		return message[decode.WirePrefixBytes:]
	}
	return message
}

// isDelimited uses a majority vote, since a topic may have a few invalid messages.
func isDelimited(messages [][]byte) bool {
	votes := 0
	for _, message := range messages {
		if text := bytes.TrimLeft(message, "\ufeff \t\r\n"); len(text) > 0 && text[0] > ' ' && text[0] != '{' && text[0] != '[' {
			votes++
		}
	}
	return 2*votes > len(messages)
}

func newCSVMessageSampler(t *sample.Table, messages [][]byte) func([]byte) error {
	const maxRowCount = 2000
	layout, dialect := t.DeclareCSV(bytes.Join(messages[:min(len(messages), maxRowCount)], []byte("\n")))
	return func(message []byte) error {
		if dialect.Separator != ',' && dialect.Separator != '\t' {
			return fmt.Errorf("%w, not %q", errSeparator, dialect.Separator)
		}
		return t.AddRow(layout, &decode.CSVRow{CSVLayout: dialect, Text: message})
	}
}

var errSeparator = errors.New("a message's fields must be separated by commas or tabs")

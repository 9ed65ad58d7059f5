package infer

import (
	"context"
	"encoding/json"
	"errors"

	"streamcube/cube"
	"streamcube/design/sample"
	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
	"streamcube/ingest/schema"
)

// detectSchemaFormat returns the format of the most frequent schema, avro or protobuf, if most messages need a schema.
// Otherwise it returns "".
func detectSchemaFormat(ctx context.Context, registry *schema.Registry, messages [][]byte) (string, error) {
	counts, mostFrequentID, total := map[int]int{}, 0, 0
	for _, message := range messages {
		if decode.HasWirePrefix(message) && !isJSONEvent(message[decode.WirePrefixBytes:]) {
			id := schema.ParseID(message)
			if counts[id], total = counts[id]+1, total+1; counts[id] > counts[mostFrequentID] {
				mostFrequentID = id
			}
		}
	}
	switch {
	case 2*total <= len(messages):
		return "", nil
	case registry == nil:
		return "", errors.New("the messages start with a schema's id, as Avro and Protobuf do: give --schema-registry")
	}
	format, err := registry.FetchFormat(ctx, mostFrequentID)
	if format == "json" {
		format = ""
	}
	return format, err
}

func isJSONEvent(text []byte) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && json.Valid(text)
}

// newSchemaMessageSampler returns a function that adds a message to t, with every field of that message's schema.
func newSchemaMessageSampler(ctx context.Context, t *sample.Table, registry *schema.Registry, format string) func([]byte) error {
	layouts, latest := map[*decode.Schema]*sample.Layout{}, t.DeclareFields(nil)
	finder := registry.NewFinder(format, func(fields func(int) []decode.Field) *cube.Cube {
		latest = t.DeclareFields(fields(sample.MaxFields))
		return latest.Cube
	})
	return func(message []byte) error {
		found, err := finder.FindSchema(ctx, message)
		if err != nil {
			return err
		}
		if layouts[found] == nil { // any layout works for a schema whose messages are all rejected
			layouts[found] = latest
		}
		return t.AddRow(layouts[found], schemaRow{found, message})
	}
}

type schemaRow struct {
	schema  *decode.Schema
	message []byte
}

func (r schemaRow) FillCells(cells []scalar.Cell) error { return r.schema.FillCells(r.message, cells) }

// EncodeOriginal is never called on a sampled row.
func (r schemaRow) EncodeOriginal() (format string, record []byte) { return decode.FormatJSON, nil }

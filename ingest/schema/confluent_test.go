package schema_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/ingest/schema"
	"streamcube/test/testbed"
)

// protobufPrefix starts a message of schema 1.
const protobufPrefix = "\x00\x00\x00\x00\x01"

// newProtobufReader reads with a registry that returns text as schema 1.
func newProtobufReader(t *testing.T, text, cubeKeys string) *messageReader {
	registry := serializerFixture{Replies: map[string]map[string]any{"/schemas/ids/1": {"schemaType": "PROTOBUF", "schema": text}}}
	return newMessageReader(t, "format: protobuf\n"+cubeKeys, startRegistry(t, registry))
}

func TestMessageIndexesCountDeclaredMessages(t *testing.T) {
	const (
		nested        = `message Sale { int32 n = 1; int32 other = 2; } message Refund { int32 other = 1; int32 n = 2; }`
		mapField      = `syntax = "proto3"; message Outer { map<string, int32> tags = 1; ` + nested + ` }`
		explicitEntry = `syntax = "proto3"; message Outer { repeated .Outer.TagsEntry tags = 1;
			message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; } ` + nested + ` }`
		fields = "\x08\x07\x10\x09" // field 1 is 7, and field 2 is 9
	)
	for _, test := range []struct {
		text        string
		nestedIndex byte
		expected    string // "" if the record is rejected
	}{
		{mapField, 0, "7"}, {mapField, 1, "9"}, {mapField, 2, ""},
		{explicitEntry, 0, ""}, {explicitEntry, 1, "7"}, {explicitEntry, 2, "9"},
	} {
		indexes := string([]byte{4, 0, 2 * test.nestedIndex}) // zigzag: the count, then each index
		row, err := newProtobufReader(t, test.text, "columns: {n: int}\ndimensions: [n]").readRow([]byte(protobufPrefix + indexes + fields))
		if test.expected == "" {
			require.ErrorContains(t, err, "no message at the indexes")
		} else {
			require.NoError(t, err)
			require.Equal(t, []string{test.expected}, row)
		}
	}
}

func TestAutoRegisteredMapIsSkipped(t *testing.T) {
	r := newProtobufReader(t, `syntax = "proto3"; package shop;
		message Order { repeated .shop.Order.LineTagsEntry line_tags = 1; int32 n = 2;
		message LineTagsEntry { option map_entry = true; string key = 1; int32 value = 2; } }`, "columns: {n: int}\ndimensions: [n]")
	r.requireRow([]byte(protobufPrefix+"\x00\x0a\x05\x0a\x01k\x10\x01\x10\x07"), []*string{new("7")})
}

func TestBuiltinImportsNeedNoReference(t *testing.T) {
	r := newProtobufReader(t, `syntax = "proto3";
		import "google/type/money.proto"; import "google/type/dayofweek.proto";
		import "google/protobuf/timestamp.proto"; import "confluent/type/decimal.proto";
		message Order { google.type.Money fee = 1; google.type.DayOfWeek weekday = 2;
			.google.protobuf.Timestamp at = 3; confluent.type.Decimal price = 4; }`, `
columns: {fee: int, currency: {type: string, path: fee.currency_code}, weekday: string,
  seconds: {type: int, path: at.seconds}, scale: {type: int, path: price.scale}}
dimensions: [fee, currency, weekday, seconds, scale]`)
	row, err := r.readRow([]byte(protobufPrefix + "\x00" + "\x0a\x07\x0a\x03SEK\x10\x0c" + "\x10\x05" + "\x1a\x02\x08\x3c" + "\x22\x02\x18\x02"))
	require.NoError(t, err)
	require.Equal(t, []string{"12", "SEK", "FRIDAY", "60", "2"}, row)
}

func TestSchemaIDBeyondInt32IsRejected(t *testing.T) {
	r := newMessageReader(t, "format: avro"+fixtureCube, startRegistry(t, http.NotFoundHandler()))
	_, err := r.readRow([]byte{0, 0x80, 0, 0, 0, 0})
	require.ErrorContains(t, err, "schema 2147483648: it is not in the registry")
}

func TestSchemaMayLackAnOptionalColumn(t *testing.T) {
	for format, text := range map[string]string{
		"protobuf": `syntax = "proto3"; message A { int32 n = 1; }`,
		"avro":     `{"type": "record", "name": "A", "fields": [{"name": "n", "type": "int"}]}`,
	} {
		keys := "format: " + format + "\nschema: " + testbed.WriteTempFile(t, "schema", text) + "\ndimensions: [n, coupon]\n"
		message := map[string]string{"protobuf": "\x08\x01", "avro": "\x02"}[format]
		newMessageReader(t, keys+"columns: {n: int, coupon: {type: string, optional: true}}", nil).requireRow([]byte(message), []*string{new("1"), nil})

		_, err := schema.NewFinder(testbed.ParseCube(t, "name: t\n"+keys+"columns: {n: int, coupon: string}"), nil)
		require.ErrorContains(t, err, `has no "coupon"`)
	}
}

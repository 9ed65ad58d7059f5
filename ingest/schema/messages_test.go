package schema_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/ingest/decode"
	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
	"streamcube/internal/vector"
	"streamcube/test/testbed"
)

const fixtureCube = `
columns: {n: int, at: timestamp, day: date, price: decimal(14,2), kind: string, id: {type: string, path: user.id},
  age: {type: int, path: User.Age}, note: string, weight: float, paid: bool, took: decimal(12,3), fee: decimal(6,2), small: int, big: string}
dimensions: [n, at, day, price, kind, id, age, note, weight, paid, took, fee, small, big]
groups: [{include: [n]}]`

// serializerFixture is the output of testdata/write.py. It also serves as a registry.
type serializerFixture struct {
	Replies  map[string]map[string]any
	Messages map[string][]struct {
		Value []byte
		Row   []*string
	}
}

func loadFixture(t *testing.T) (w serializerFixture) {
	require.NoError(t, json.Unmarshal([]byte(readTestdata(t, "written.json")), &w))
	return w
}

func readTestdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func (w serializerFixture) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	response, ok := w.Replies[r.URL.Path]
	if !ok {
		out.WriteHeader(http.StatusNotFound)
		response = map[string]any{"error_code": 40403}
	}
	_ = json.NewEncoder(out).Encode(response)
}

func startRegistry(t *testing.T, handler http.Handler) *schema.Registry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	registry, err := schema.NewRegistry(server.URL, credentials.Credentials{})
	require.NoError(t, err)
	return registry
}

// messageReader decodes messages as the Kafka source does.
type messageReader struct {
	t       *testing.T
	cube    *cube.Cube
	finder  *schema.Finder
	decoder *decode.Decoder
}

func newMessageReader(t *testing.T, file string, registry *schema.Registry) *messageReader {
	c := testbed.ParseCube(t, "name: t\n"+file)
	finder, err := schema.NewFinder(c, registry)
	require.NoError(t, err)
	return &messageReader{t, c, finder, decode.New(c)}
}

// readRow returns the dimensions of a message's event, with ∅ for NULL.
func (r *messageReader) readRow(message []byte) (row []string, err error) {
	var envelope decode.Envelope
	if r.finder != nil {
		envelope.Schema, err = r.finder.FindSchema(r.t.Context(), message)
		require.NoError(r.t, err)
	}
	if _, err := r.decoder.DecodeMessage(message, time.Now(), &envelope); err != nil {
		return nil, err
	}
	split := r.decoder.Flush()
	for i, d := range r.cube.Dimensions {
		column, text := vector.NewDictionaryColumnFromArrow(split.Column(i), d.Type), "∅"
		if code := int(column.Codes[0]); !column.Values.IsNull(code) {
			text = string(column.Values.FormatValue(nil, code, time.UTC))
		}
		row = append(row, text)
	}
	return row, nil
}

// requireRow decodes message and compares the row with printed, the text of its values in Python.
func (r *messageReader) requireRow(message []byte, printed []*string) {
	expected := slices.Repeat([]string{"∅"}, len(printed))
	for i, text := range printed {
		if column := r.cube.Columns[i]; text != nil && column.Type.IsText() {
			expected[i] = *text
		} else if text != nil {
			word, err := r.cube.NewParser(column).ParseWord([]byte(*text))
			require.NoError(r.t, err)
			expected[i] = string(column.Type.FormatWord(nil, word, time.UTC))
		}
	}
	actual, err := r.readRow(message)
	require.NoError(r.t, err)
	require.Equal(r.t, expected, actual)
}

func TestConfluentSerializers(t *testing.T) {
	w := loadFixture(t)
	for _, format := range []string{"avro", "protobuf", "json"} {
		require.NotEmpty(t, w.Messages[format])
		r := newMessageReader(t, "format: "+format+fixtureCube, startRegistry(t, w))
		for _, m := range w.Messages[format] {
			r.requireRow(m.Value, m.Row)
		}
	}
}

// Confluent's registry responds with a .proto file's text, though Python registers a descriptor.
func TestProtobufSchemasAsText(t *testing.T) {
	w := loadFixture(t)
	for _, response := range w.Replies {
		if file, ok := map[any]string{"orders-value": "order", "refunds-value": "order", "shop/user.proto": "user"}[response["subject"]]; ok {
			response["schema"] = readTestdata(t, "shop/"+file+".proto")
		}
	}
	r := newMessageReader(t, "format: protobuf"+fixtureCube, startRegistry(t, w))
	for _, m := range w.Messages["protobuf"] {
		r.requireRow(m.Value, m.Row)
	}
}

func TestSchemaFiles(t *testing.T) {
	w := loadFixture(t)
	r := newMessageReader(t, "format: protobuf\nschema: testdata/shop/order.proto\nmessage: Order"+fixtureCube, nil)
	for _, m := range w.Messages["protobuf"] {
		if m.Value[decode.WirePrefixBytes] == 0 { // the first message type
			r.requireRow(m.Value[decode.WirePrefixBytes+1:], m.Row)
		}
		_, err := r.readRow(m.Value)
		require.ErrorContains(t, err, "give --schema-registry")
	}

	file := testbed.WriteTempFile(t, "a.avsc", "\ufeff"+`{"type": "record", "name": "A", "fields": [{"name": "n", "type": "int"}]}`)
	r = newMessageReader(t, "format: avro\nschema: "+file+"\ncolumns: {n: int}\ndimensions: [n]", nil)
	r.requireRow([]byte{0}, []*string{new("0")})
	_, err := r.readRow([]byte{0, 0, 0, 0, 1, 2})
	require.ErrorContains(t, err, "give --schema-registry")
}

func TestInvalidSchemaFiles(t *testing.T) {
	proto := func(text string) string {
		return "format: protobuf\nschema: " + testbed.WriteTempFile(t, "a.proto", text)
	}
	for keys, expected := range map[string]string{
		"format: avro":                                                       "give --schema-registry, or add `schema: FILE`",
		"format: avro\nschema: none.avsc":                                    "no such file",
		"format: avro\nschema: testdata/shop/user.proto":                     "invalid Avro schema",
		"format: protobuf\nschema: testdata/shop/order.proto":                "use one of Order, Later, Later.Refund",
		"format: protobuf\nschema: testdata/shop/order.proto\nmessage: Ordr": "did you mean Order?",
		"format: protobuf\nschema: testdata/shop/user.proto":                 `has no "n", only "id", "age", "friend"`,
		proto("message A {\n int32 n = ; }"):                                 "a.proto:2:",
		proto(`syntax = "proto3"; import "b.proto"; message A { B n = 1; }`): "B, is not defined",
		proto(`syntax = "proto3";`):                                          "no message",
	} {
		_, err := schema.NewFinder(testbed.ParseCube(t, "name: t\ncolumns: {n: int}\ndimensions: [n]\n"+keys), nil)
		require.ErrorContains(t, err, expected)
	}
}

func TestProtobufWireRules(t *testing.T) {
	const body = `message A { optional In in = 1; oneof o { int32 x = 2; string other = 3; } optional int32 d = 4 [default = -7];
		optional E kind_of = 5 [default = Z]; repeated int32 list = 6; enum E { Y = 0; Z = 3; } message In { optional int32 a = 1; optional int32 b = 2; } }`
	for _, syntax := range []string{`syntax = "proto2";` + body, `edition = "2023";` + strings.ReplaceAll(body, "optional ", "")} {
		r := newMessageReader(t, "format: protobuf\nschema: "+testbed.WriteTempFile(t, "a.proto", syntax)+`
columns: {a: {type: int, path: in.a}, b: {type: int, path: in.b}, x: int, d: int, kindOf: string, e: {type: int, path: kind_of}, list: int}
dimensions: [a, b, x, d, kindOf, e]`, nil)
		for message, expected := range map[string]string{
			"":                                 "∅ ∅ ∅ -7 Z 3",
			"\x0a\x02\x08\x01\x0a\x02\x10\x02": "1 2 ∅ -7 Z 3", // a message in two parts
			"\x20\x01\x20\x02\x28\x09":         "∅ ∅ ∅ 2 9 9",  // the last value; a number with no name
			"\x10\x05\x1a\x00":                 "∅ ∅ ∅ -7 Z 3", // the other member of a oneof
			"\x1a\x00\x10\x05\x7b\x08\x01\x7c": "∅ ∅ 5 -7 Z 3", // an unknown group
			"\x12\x00":                         "field x has the wire type 2, but its Protobuf schema expects 0",
			"\x0a\x05\x08":                     "the data is not Protobuf, or is truncated",
			"\x30\x01":                         "column list: the value is an object or a list",
			strings.Repeat("\x7b", 4<<20):      "the data is not Protobuf", // nested past the limit
			strings.Repeat("\x20\x01", 9<<20):  "longer than the limit",
		} {
			row, err := r.readRow([]byte(message))
			require.Contains(t, fmt.Sprint(strings.Join(row, " "), err), expected, "%.20q", message)
		}
	}
}

func TestProtobufImplicitPresenceDefaultsToZero(t *testing.T) {
	file := testbed.WriteTempFile(t, "a.proto", `edition = "2023"; option features.field_presence = IMPLICIT;
		message A { int32 a = 1; int32 b = 2 [features.field_presence = EXPLICIT]; }`)
	newMessageReader(t, "format: protobuf\nschema: "+file+"\ncolumns: {a: int, b: int}\ndimensions: [a, b]", nil).requireRow([]byte{}, []*string{new("0"), nil})
}

func TestNumberedFieldsWithKeyColumn(t *testing.T) {
	r := newMessageReader(t, "format: csv\ncolumns: {k: {type: string, from: key}, b: {type: int, field: 2}}\ndimensions: [k, b]", nil)
	r.requireRow([]byte("x,7,y"), []*string{nil, new("7")})
}

func TestMessagesWithoutAUsableSchemaAreRejected(t *testing.T) {
	w := loadFixture(t)
	order := w.Messages["protobuf"][0].Value
	nested := strings.Repeat(`{"type": "array", "items": `, 100_000) + `"int"` + strings.Repeat("}", 100_000)
	w.Replies["/schemas/ids/100"] = map[string]any{"schema": `"A"`, "references": []any{map[string]any{"name": "A", "subject": "gone", "version": 1}}}
	w.Replies["/schemas/ids/101"] = map[string]any{"schema": strings.Repeat(" ", 9<<20)}
	w.Replies["/schemas/ids/102"] = map[string]any{"schema": nested}
	w.Replies["/schemas/ids/103"] = map[string]any{"schema": `{"type": "record", "name": "L", "fields": [{"name": "next", "type": ["null", "L"]}]}`}
	w.Replies["/schemas/ids/104"] = map[string]any{"schema": `{"type": "array", "items": "null"}`}
	registry := startRegistry(t, w)
	for _, c := range [][3]string{
		{"avro", `{"n": 1}`, "does not start with a schema id"},
		{"avro", "", "does not start with a schema id"},
		{"avro", "\x00\x00\x00\x00\x63", "schema 99: it is not in the registry"},
		{"avro", "\x00\x00\x00\x00\x64", `version 1 of "gone"`},
		{"avro", "\x00\x00\x00\x00\x65", "exceeds the limit"},
		{"avro", "\x00\x00\x00\x00\x66", "invalid Avro schema"},
		{"avro", "\x00\x00\x00\x00\x67" + strings.Repeat("\x02", 1<<20), "limit on nesting depth"},
		{"avro", "\x00\x00\x00\x00\x68\x80\x80\x40\x00", "or on item count"},
		{"avro", string(order), "its type is PROTOBUF, but the cube's format is avro"},
		{"avro", string(w.Messages["avro"][0].Value) + "more", "does not match its Avro schema"},
		{"protobuf", string(order[:decode.WirePrefixBytes]) + "\x02\x12", "no message at the indexes [9]"},
		{"protobuf", string(order[:decode.WirePrefixBytes]) + "\xfe\xff\xff\xff\x0f", "does not start with a schema id"},
		{"json", string(order), "set the cube's format to avro or protobuf"},
	} {
		_, err := newMessageReader(t, "format: "+c[0]+fixtureCube, registry).readRow([]byte(c[1]))
		require.ErrorContains(t, err, c[2])
	}
}

func TestCorruptMessageDoesNotAffectTheNext(t *testing.T) {
	w, random := loadFixture(t), rand.New(rand.NewPCG(1, 2))
	for _, format := range []string{"avro", "protobuf"} {
		r := newMessageReader(t, "format: "+format+fixtureCube, startRegistry(t, w))
		for range 100 {
			for _, m := range w.Messages[format] {
				damaged := slices.Clone(m.Value[:len(m.Value)-random.IntN(2)])
				damaged[min(decode.WirePrefixBytes+random.IntN(len(damaged)), len(damaged)-1)] ^= 1 << random.IntN(8)
				_, _ = r.readRow(damaged) // it may still be valid
				r.requireRow(m.Value, m.Row)
			}
		}
	}
}

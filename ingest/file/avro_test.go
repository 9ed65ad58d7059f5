package file

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/ulikunitz/xz"
)

// encodeAvroContainer returns a file of one block with one record. It does not validate fieldsJSON.
func encodeAvroContainer(t *testing.T, fieldsJSON, codec string, block []byte) []byte {
	sync := bytes.Repeat([]byte{7}, 16)
	schema := fmt.Appendf(nil, `{"type": "record", "name": "topLevelRecord", "fields": [%s]}`, fieldsJSON)
	header, err := avro.MustParse(avroHeaderSchema).Encode(map[string]any{
		"magic": []byte("Obj\x01"), "sync": sync, "meta": map[string][]byte{"avro.schema": schema, "avro.codec": []byte(codec)},
	})
	require.NoError(t, err)
	return slices.Concat(binary.AppendVarint(binary.AppendVarint(header, 1), int64(len(block))), block, sync)
}

func TestAvroLogicalTypes(t *testing.T) {
	const sparkDecimal = `{"type": "fixed", "name": "fixed", "namespace": "topLevelRecord.x", "size": 2, "logicalType": "decimal", "precision": 4, "scale": 2}`
	const invalidDecimal = `{"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 5}`
	for _, test := range []struct{ avroType, data, columnType, expected string }{
		{`[` + sparkDecimal + `, "null"]`, "\x00\x01\x00", "decimal(4,2)", "2.56"},
		{`{"type": "bytes", "logicalType": "big-decimal"}`, "\x06\x02\xfb\x04", "decimal(4,2)", "-0.05"},
		{`{"type": "bytes", "logicalType": "big-decimal"}`, "\x06\x02\x05\x03", "int", "500"},
		{`{"type": "bytes", "logicalType": "big-decimal"}`, "\x04\x02\x05", "string", "!column x: the Avro big-decimal is malformed"},
		{`{"type": "int", "logicalType": "time-millis"}`, "\x02", "string", "00:00:00.001"},
		{`{"type": "int", "logicalType": "date"}`, "\xfe\xff\xff\xff\x0f", "string", timeRangeReject},
		{`{"type": "long", "logicalType": "local-timestamp-millis"}`, "\xfe\xff\xff\xff\xff\xff\xff\xff\x7f", "string", timeRangeReject},
		{`{"type": "fixed", "name": "d", "size": 12, "logicalType": "duration"}`, "\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00", "string", "P1M0DT0S"},
		{`{"type": "string", "logicalType": "date"}`, "\x02a", "string", "a"},
		{invalidDecimal, "\x021", "string", "1"},
		{invalidDecimal, "\x021", "int", "!column x: the Avro decimal has an invalid precision or scale"},
	} {
		requireColumn(t, test.columnType, encodeAvroContainer(t, `{"name": "x", "type": `+test.avroType+`}`, "null", []byte(test.data)), test.expected)
	}
}

func TestAvroIgnoresInvalidAttributesOfUnreadFields(t *testing.T) {
	for _, attributes := range []string{
		`"type": "string", "default": null`,
		`"type": ["null", "int"], "default": "x"`,
		`"type": "int", "order": "up"`,
		`"type": {"type": "enum", "name": "e", "symbols": ["a"], "default": "b"}`,
		`"type": {"type": "bytes", "logicalType": "decimal"}`,
		`"type": {"type": "bytes", "logicalType": "decimal", "precision": "5", "scale": "2"}`,
		`"type": {"type": "array", "items": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": -1}}`,
		`"type": {"type": "fixed", "name": "f", "size": 1, "logicalType": "decimal", "precision": 3}`,
		`"type": "bytes", "logicalType": "decimal"`,
	} {
		requireColumn(t, "int", encodeAvroContainer(t, `{"name": "unread", `+attributes+`}, {"name": "x", "type": "int"}`, "null", []byte{0, 14}), "7")
	}
}

func TestAvroBzip2AndXZ(t *testing.T) {
	bzip2Block, err := hex.DecodeString("425a68393141592653598d79e04100000040000001200021184682ee48a70a1211af3c0820") // the byte 14; Go has no bzip2 writer
	require.NoError(t, err)
	var xzBlock bytes.Buffer
	writer, err := xz.NewWriter(&xzBlock)
	require.NoError(t, err)
	_, err = writer.Write([]byte{14})
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	for codec, block := range map[string][]byte{"bzip2": bzip2Block, "xz": xzBlock.Bytes()} {
		const fields = `{"name": "x", "type": "int"}`
		requireColumn(t, "int", encodeAvroContainer(t, fields, codec, block), "7")
		_, err := readColumn(t, "int", encodeAvroContainer(t, fields, codec, block[:len(block)-3]))
		require.ErrorIs(t, err, errAvroBlock)
	}
}

package schema_test

import (
	"testing"

	"streamcube/test/testbed"
)

func TestAvroSchemaWithInvalidDefaultAndLogicalType(t *testing.T) {
	file := testbed.WriteTempFile(t, "a.avsc", `{"type": "record", "name": "A", "fields": [
		{"name": "unread", "type": {"type": "bytes", "logicalType": "decimal"}},
		{"name": "n", "type": "int", "default": null}]}`)
	r := newMessageReader(t, "format: avro\nschema: "+file+"\ncolumns: {n: int}\ndimensions: [n]", nil)
	r.requireRow([]byte{2, 1, 14}, []*string{new("7")})
}

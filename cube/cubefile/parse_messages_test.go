package cubefile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMessageFormatValidationErrors(t *testing.T) {
	for keys, expected := range map[string]string{
		"columns: {d: int}, schema: a.avsc":               "needs `format: avro`",
		"columns: {d: int}, format: protobuf, message: A": "`schema: FILE`",
		"columns: {d: int}, format: protobuff":            "did you mean protobuf?",
		"columns: {d: int}, start: newest":                "use earliest, latest, or a time",
		"columns: {d: int}, start: 12345":                 "use earliest, latest, or a time",
		"columns: {d: int}, start: 1969-12-31":            "use earliest, latest, or a time",
		"columns: {d: {type: int, from: header}}":         "header.NAME",
		"columns: {d: {type: int, from: timestamp}}":      "must be a timestamp",
	} {
		_, err := Parse("t.yaml", []byte("{name: t, dimensions: [d], "+keys+"}"))
		require.ErrorContains(t, err, expected)
	}
}

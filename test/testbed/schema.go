package testbed

import (
	"bytes"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"streamcube/cube/cubefile"
)

// CheckSchema validates cubeFile against the JSON Schema of cube files.
func CheckSchema(t testing.TB, cubeFile []byte) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(cubefile.GenerateJSONSchema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("cube.schema.json", document))
	schema, err := compiler.Compile("cube.schema.json")
	require.NoError(t, err)
	var file any
	require.NoError(t, yaml.Unmarshal(cubeFile, &file))
	return schema.Validate(file)
}

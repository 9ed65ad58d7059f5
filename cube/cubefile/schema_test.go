package cubefile_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube/cubefile"
	"streamcube/test/testbed"
)

func TestSchemaFileIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/cube.schema.json")
	require.NoError(t, err)
	require.Equal(t, string(cubefile.GenerateJSONSchema()), string(committed), "run: go run ./cmd/streamcube init --json-schema > docs/cube.schema.json")
}

func TestExamplesMatchSchema(t *testing.T) {
	examples, _ := filepath.Glob("../../docs/examples/*.yaml")
	require.NotEmpty(t, examples)
	for _, example := range examples {
		text, err := os.ReadFile(example)
		require.NoError(t, err)
		require.NoError(t, testbed.CheckSchema(t, text), example)
	}
	require.Error(t, testbed.CheckSchema(t, []byte("{name: a, columns: {a: integer}, dimensions: [a]}")))
}

type schemaNode struct {
	Properties           map[string]*schemaNode
	AdditionalProperties json.RawMessage
	Items                *schemaNode
	AnyOf                []*schemaNode
	Enum, Required       []string
}

// visitor receives a schema node, and a function that returns a cube file with a value embedded at that node.
type visitor func(n *schemaNode, embed func(any) any)

// visitNodes calls visit for n and its descendants. The embed functions add the required keys of each enclosing object.
func (n *schemaNode) visitNodes(embed func(any) any, visit visitor) {
	visit(n, embed)
	for key, property := range n.Properties {
		property.visitNodes(func(v any) any { return embed(n.newObjectWithKey(key, v)) }, visit)
	}
	var item schemaNode
	if json.Unmarshal(n.AdditionalProperties, &item) == nil {
		item.visitNodes(func(v any) any { return embed(map[string]any{"a": "int", "b": v}) }, visit)
	}
	if n.Items != nil {
		n.Items.visitNodes(func(v any) any { return embed([]any{v}) }, visit)
	}
	for _, choice := range n.AnyOf {
		choice.visitNodes(embed, visit)
	}
}

func (n *schemaNode) newObjectWithKey(key string, v any) map[string]any {
	requiredValues := map[string]any{
		"name": "t", "columns": map[string]any{"a": "int"}, "dimensions": []string{"a"},
		"type": "timestamp", "sql": "a", "file": "f.csv", "keys": map[string]any{"a": "k"},
	}
	maps.DeleteFunc(requiredValues, func(key string, _ any) bool { return !slices.Contains(n.Required, key) })
	requiredValues[key] = v
	return requiredValues
}

// The parser lists the accepted keys or values when a word is similar to none of them.
func TestSchemaMatchesParserKeysAndEnums(t *testing.T) {
	const unknownWord = "qqqqqqqqqqqq"
	listed := regexp.MustCompile(unknownWord + `.*use one of (.*)`)
	listAccepted := func(file any) []string {
		text, _ := json.Marshal(file)
		_, err := cubefile.Parse("t.yaml", text)
		require.Regexp(t, listed, err, "%s", text)
		return strings.Split(listed.FindStringSubmatch(err.Error())[1], ", ")
	}
	var root schemaNode
	require.NoError(t, json.Unmarshal(cubefile.GenerateJSONSchema(), &root))
	objectCount := 0
	root.visitNodes(func(v any) any { return v }, func(n *schemaNode, embed func(any) any) {
		if n.Properties != nil {
			expected := slices.Collect(maps.Keys(n.Properties))
			if n.Properties["path"] != nil {
				expected = append(expected, "sql") // it declares a computed column, and is rejected in a lookup
			}
			require.ElementsMatch(t, expected, listAccepted(embed(n.newObjectWithKey(unknownWord, 1))))
			objectCount++
		} else if n.Enum != nil {
			require.ElementsMatch(t, n.Enum, slices.DeleteFunc(listAccepted(embed(unknownWord)), func(word string) bool { return word == "decimal(p,s)" }))
		}
	})
	require.GreaterOrEqual(t, objectCount, 10)
}

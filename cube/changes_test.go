package cube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

func parseEdited(t *testing.T, replacements ...string) *cube.Cube {
	const file = "name: t\ncolumns: {ts: timestamp, a: string, b: int}\ntime: {column: ts}\ndimensions: [day_start, a, b]\n"
	c, err := cubefile.Parse("t.yaml", []byte(strings.NewReplacer(replacements...).Replace(file)))
	require.NoError(t, err)
	return c
}

func TestDescribeChanges(t *testing.T) {
	for expected, replacements := range map[string][]string{
		"retention: none -> 14d":                          {"name: t", "name: t\nretention: 2w"},
		"columns.a: string -> string (path x.y)":          {"a: string", "a: {type: string, path: x.y}"},
		"measures: [count(*)] -> [count(*), sum(b)]":      {"name: t", "name: t\nmeasures: [sum(b)]"},
		"groups: none -> [{[a, b] in 1 levels}]":          {"name: t", "name: t\ngroups: [{joints: [[a, b]]}]"},
		"dimensions: [day_start, a, b] -> [day_start, a]": {", a, b]", ", a]"},
	} {
		require.Equal(t, "["+expected+"]", fmt.Sprint(cube.DescribeChanges(parseEdited(t), parseEdited(t, replacements...))))
	}
}

func TestNewCubeMustNameItsTimeSource(t *testing.T) {
	unnamed := parseEdited(t, "time: {column: ts}\n", "")
	require.ErrorContains(t, cube.CheckTimeSource(nil, unnamed), "time: {column: ts}")
	require.Error(t, cube.CheckTimeSource(parseEdited(t, "day_start, ", ""), unnamed))
	require.NoError(t, cube.CheckTimeSource(unnamed, unnamed))
	require.NoError(t, cube.CheckTimeSource(nil, parseEdited(t)))
	require.NoError(t, cube.CheckTimeSource(nil, parseEdited(t, "time: {column: ts}\n", "", "ts: timestamp, ", "")))
}

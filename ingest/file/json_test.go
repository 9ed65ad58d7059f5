package file

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/ingest/decode"
)

func TestNonFiniteJSONNumbers(t *testing.T) {
	requireRows(t, intCube, "a.json", map[string]string{
		`{"x":NaN,"v":1}` + "\n" + `{"x":NaN,"v":2}` + "\n" + `{"x":[-Infinity, Infinity],"d":"\":NaN"}`: `1: ∅ 1; 2: ∅ 2; 3: ":NaN ∅`,
		`{"v":1}` + "\n" + `{"v":NaN}` + "\n" + `{"x":NaNa}`:                                             `1: ∅ 1; 2: !column v: "NaN" is not a number; 3: !not valid JSON`,
		"[{\"v\":1},\n{\"x\": NaN,\n\"v\":2},\n{\"v\":-Infinity}]":                                       `1: ∅ 1; 2: ∅ 2; 4: !column v: "-Infinity" is not a number`,
		"{\"x\": NaN,\n\"v\":2}\n\ufeff{\"v\":3}":                                                        "1: ∅ 2; 3: ∅ 3",
	})
}

func TestNonFiniteTokenAcrossBlocks(t *testing.T) {
	l := newLoader(t, intCube)
	for split := range len("-Infinity") + 1 {
		content := "[" + strings.Repeat(" ", blockSize-len(`[{"x":`)-split) + `{"x":-Infinity,"v":1}]`
		rows, err := l.loadNewFile("a.json", []byte(content))
		require.NoError(t, err, split)
		require.Equal(t, []string{"1: ∅ 1"}, rows)
	}
}

func TestOversizedLineWithLeadingSpacesIsRejected(t *testing.T) {
	content := "{\"v\":1}\n" + strings.Repeat(" ", decode.MaxRecordBytes+4*blockSize) + "{\"v\":2}\n{\"v\":3}"
	rows, err := newLoader(t, intCube).loadNewFile("a.jsonl", []byte(content))
	require.NoError(t, err)
	require.Equal(t, []string{"1: ∅ 1", "2: !" + decode.ErrRecordTooLong.Error(), "3: ∅ 3"}, rows)
}

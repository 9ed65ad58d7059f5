package file

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/ingest/decode"
)

const twoDecimalsCube = "columns: {x: 'decimal(9,3)', y: 'decimal(9,3)'}\ndimensions: [x, y]"

func TestEachFieldHasItsOwnDecimalMark(t *testing.T) {
	requireRows(t, twoDecimalsCube, "a.csv", map[string]string{
		"x\ty\n59.329\t1.234\n59.5\t12,5\n":  "2: 59.329 1234.000; 3: 59.500 12.500",
		"x,y\n59.329,1.234\n59.5,\"12,5\"\n": "2: 59.329 1234.000; 3: 59.500 12.500",
		"x\ty\n1\t1.234\n1\t1.5\n1\t2,5\n":   `2: !column y: "1.234" is ambiguous; 3: 1.000 1.500; 4: 1.000 2.500`,
	})
}

func TestDecimalCommaAfterTheSampleContradictsAnAssumedPoint(t *testing.T) {
	rows, err := newLoader(t, plainCube).loadNewFile("a.tsv", []byte("d\tv\n"+strings.Repeat("a\t1.234\n", decimalMarkSampleRows)+"b\t12,5\n"))
	require.NoError(t, err)
	require.Contains(t, rows[decimalMarkSampleRows], `!column v: "12,5" has a decimal comma`)
}

func TestReplayUsesTheDecimalMarkOfAnUnreadField(t *testing.T) {
	l := newLoader(t, intCube)
	source := NewSource(t.Context(), Options{Cube: l.Cube, Paths: []string{l.writeFile("a.tsv", []byte("d\tv\tw\nb\t1\t2,5\na\tx\t1.234\n"))}})
	defer source.Close()
	chunk, err := source.Next(t.Context(), 10)
	require.NoError(t, err)
	decoder, vectors := decode.NewVectorDecoder(newLoader(t, "columns: {w: 'decimal(9,3)'}\ndimensions: [w]").Cube)
	for record := range chunk.Records {
		_, err = decoder.DecodeOriginal(record.Row.EncodeOriginal())
		require.NoError(t, err)
	}
	require.Equal(t, "1234.000", string(vectors[0].FormatValue(nil, 1, time.UTC)))
}

func TestUnlabelledTotalsRow(t *testing.T) {
	const content, expected = "d,v\na,10\nb,20\nc,5\n", "2: a 10; 3: b 20; 4: c 5; "
	requireRows(t, intCube, "a.csv", map[string]string{
		content + ",35\n,\n":               expected + "5: !the row holds the totals",
		content + "All,35":                 expected + "5: !the row holds the totals",
		content + ",36\n":                  expected + "5: ∅ 36",
		"d,v\na,1\nb,2\n,3\n":              "2: a 1; 3: b 2; 4: ∅ 3",
		"d,v\na,1\n,2\nc,3\n,6\n":          "2: a 1; 3: ∅ 2; 4: c 3; 5: ∅ 6",
		"d,v,w\na,1,1\nb,2,1\nc,3,1\n,6,1": "2: a 1; 3: b 2; 4: c 3; 5: ∅ 6",
	})
	rowCount := 2 * blockSize / 1000
	rows, err := newLoader(t, intCube).loadNewFile("a.csv", fmt.Appendf(nil, "d,v\n%s,%d\n", strings.Repeat(fmt.Sprintf("a,%-1000d\n", 1), rowCount), rowCount))
	require.NoError(t, err)
	require.Contains(t, rows[rowCount], "!the row holds the totals")
}

func TestHeaderUnderlineIsSkipped(t *testing.T) {
	requireRows(t, stringsCube, "a.csv", map[string]string{
		"d,e\r\n----,--\r\na,b\r\n":           "3: a b",
		" d | e \n---+---\n a | b\n":          "3: a b",
		"| d | e |\n|:---|---:|\n| a | b |\n": "3: a b",
		"d,e\n-,-\n":                          "2: - -",
	})
}

func TestDecimalCommasAreNotSeparators(t *testing.T) {
	expectedByContent := map[string]string{"1,5;2,25\n3,5;4,75\n": "1: 1.500 2.250; 2: 3.500 4.750"}
	requireRows(t, "columns: {x: {type: 'decimal(9,3)', field: 1}, y: {type: 'decimal(9,3)', field: 2}}\ndimensions: [x, y]", "a.csv", expectedByContent)
	requireRows(t, twoDecimalsCube, "a.csv", expectedByContent)
}

func TestSampleDetectsSeparatorAndHeader(t *testing.T) {
	for content, expected := range map[string]string{
		"1,5;2,25\n3,5;4,75\n":                    `; ""`,
		"1,2,a|b\n3,4,c|d\n":                      `, ""`,
		"SE,web\nSE,app\nDK,web\nSE,web\n":        `, ""`,
		"d,e\na,b\nd,e\nc,f\nd,e\n":               `, "d,e"`,
		"country,2024,2025\nSE,10,20\nDK,30,40\n": `, "country,2024,2025"`,
		"SE,2024,2025\nDK,2019,2021\n":            `, ""`,
	} {
		dialect, _ := InferCSVDialect([]byte(content), '\n', true, func([]decode.Field) *cube.Cube { return &cube.Cube{} })
		require.Equal(t, expected, fmt.Sprintf("%c %q", dialect.Separator, dialect.Header.Text), content)
	}
}

func TestPartitionKeysConflictInAnyCase(t *testing.T) {
	l := newLoader(t, plainCube)
	rows, err := l.loadFiles(l.writeFile("D=a/a.csv", []byte("v\n1\n")), l.writeFile("d=b/a.csv", []byte("v\n1\n")))
	require.NoError(t, err)
	require.Len(t, rows, 2)
}

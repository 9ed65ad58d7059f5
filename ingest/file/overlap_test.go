package file

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/cube"
)

// generateLines returns distinct JSON lines of lineLength bytes each.
func generateLines(lineCount, lineLength int) (content []byte) {
	for i := range lineCount {
		content = fmt.Appendf(content, "%-*s\n", lineLength-1, fmt.Sprintf(`{"v":%d}`, i))
	}
	return content
}

// indexContent returns what a load would record of content, without decoding it.
func indexContent(t *testing.T, content []byte) catalog.LoadedFile {
	o := newOpenedFile(t.Context(), &input{pipe: bytes.NewReader(content)}, &cube.Cube{})
	defer o.close()
	require.NoError(t, o.startReading())
	require.NoError(t, o.blocks.drainBlocks(t.Context()))
	return o.describeContent(1)
}

func TestPrefixIsDetectedWithoutOriginalFile(t *testing.T) {
	const lineLength = 128
	content := generateLines(2*blockSize/lineLength+10, lineLength)
	l := newLoader(t, plainCube)
	_, err := l.loadFiles(l.writeFile("long.gz", compressGzip(content)))
	require.NoError(t, err)
	require.NoError(t, os.Remove("long.gz"))
	loaded := l.LoadedFiles
	for _, size := range []int{
		lineLength, lineLength - 1, 3*lineLength + 4, // the last two end without a terminator, and inside a record
		indexedLineCount * lineLength, (indexedLineCount + 1) * lineLength, blockSize, len(content) - lineLength, len(content) - 1,
	} {
		expectedError := fmt.Sprintf("short: the file's %d bytes are a prefix of ", size)
		l.LoadedFiles = loaded
		_, err = l.loadFiles(l.writeFile("short", content[:size]))
		require.ErrorContains(t, err, expectedError+"long.gz")
		require.ErrorContains(t, err, "--force")

		l.LoadedFiles = nil
		_, err = l.loadFiles(l.writeFile("-", content), "short")
		require.ErrorContains(t, err, expectedError+"standard input", "in one load")
		_, err = l.loadFiles("short", l.writeFile("-", content))
		require.ErrorContains(t, err, "standard input: the file has grown", "in one load")
	}
}

func TestSmallFilesAreComparedByCompleteLines(t *testing.T) {
	const sharedRows = "d,v\na,1\nb,2\n"
	for _, c := range []struct {
		a, b          string
		isOverlapping bool
	}{
		{"d,v\na,1\n", "d,v\nb,1\nc,2\n", false},
		{"d,v\n", sharedRows, false},
		{sharedRows + "c,3\n", sharedRows + "c,4\nd,5\n", false},
		{"d,v\na,1", "d,v\na,12", false},
		{sharedRows + "c,3", sharedRows + "c,34\n", true},
		{"d,v\na,1", "d,v\nb,1\nc,2\n", false},
		{"d,v\n" + strings.Repeat("a,1\n", 90) + "b,1\n", "d,v\n" + strings.Repeat("a,1\n", 500), false},
		{sharedRows, sharedRows + "c,3\n", true},
		{sharedRows + "c,3", sharedRows + "c,3\n", true},
		{sharedRows + "\n\n", sharedRows + "c,3\n", true},
		{"d,v\r\na,1", "d,v\r\na,1\r\nb,2\r\n", true},
		{"d,v\ra,1\r", "d,v\ra,1\rb,2\r", true},
	} {
		for _, contents := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			l := newLoader(t, plainCube)
			_, err := l.loadFiles(l.writeFile("daily.csv", []byte(contents[0])))
			require.NoError(t, err)
			_, err = l.loadFiles(l.writeFile("daily.csv", []byte(contents[1])))
			require.Equal(t, c.isOverlapping, err != nil, "%q: %v", contents, err)
		}
	}
}

func TestFileThatDiffersAfterLastChecksumIsLoaded(t *testing.T) {
	content := generateLines(2000, 16)
	l := newLoader(t, plainCube)
	_, err := l.loadFiles(l.writeFile("long", content))
	require.NoError(t, err)
	similar := append(slices.Clone(content[:1500*16]), "{\"v\":-1}\n"...)
	require.True(t, isIndexedPrefix(indexContent(t, similar), l.LoadedFiles[0]))
	rows, err := l.loadFiles(l.writeFile("similar", similar))
	require.NoError(t, err)
	require.Len(t, rows, 1501)
}

func TestChecksumsCoverAllButASixteenthOfAFile(t *testing.T) {
	content := bytes.Repeat(generateLines(1000, 100), 400)
	long := indexContent(t, content)
	require.Less(t, len(long.PrefixHashes), 1000)
	for _, size := range []int{20_000, 3_000_000, blockSize, blockSize + 1, 25_000_000, len(content) - 100} {
		short := slices.Clone(content[:size])
		require.True(t, isIndexedPrefix(indexContent(t, short), long), size)
		short = slices.Insert(short, size-size/sampleDivisor-10, 'x')[:size]
		require.False(t, isIndexedPrefix(indexContent(t, short), long), size)
	}
}

func TestChecksumsCoverEveryByteOfEarlierBlocks(t *testing.T) {
	content := bytes.Repeat(generateLines(1000, 100), 30)
	long := indexContent(t, content)
	content[blockSize/2] ^= 1
	require.False(t, isIndexedPrefix(indexContent(t, content[:2*blockSize]), long))
}

func TestPrefixOfVeryLongLinesIsDetected(t *testing.T) {
	content := generateLines(10, 300_000)
	for lineCount := 1; lineCount < 10; lineCount++ {
		require.True(t, isIndexedPrefix(indexContent(t, content[:lineCount*300_000]), indexContent(t, content)), lineCount)
	}
}

func TestBinaryFilesThatOnlyShareASchemaAreNotPrefixes(t *testing.T) {
	schema := strings.Repeat("a long schema\n", 1000)
	isPrefix := func(short, long string) bool {
		return isIndexedPrefix(indexContent(t, []byte(short)), indexContent(t, []byte(long)))
	}
	const syncMarker, otherSyncMarker = "0123456789abcdef", "fedcba9876543210"
	avroFile := string(avroMagic) + schema + syncMarker + "block" + syncMarker
	require.True(t, isPrefix(avroFile, avroFile+"block"+syncMarker))
	require.False(t, isPrefix(strings.ReplaceAll(avroFile, syncMarker, otherSyncMarker), avroFile+"block"+syncMarker))

	arrowStream, endMarker := string(arrowStreamMagic)+schema, string(arrowEndOfStream)
	require.True(t, isPrefix(arrowStream+"batch", arrowStream+"batch batch"+endMarker))
	require.False(t, isPrefix(arrowStream+"other"+endMarker, arrowStream+"batch batch"+endMarker))
}

func TestFileRecordedWithoutChecksumsIsComparedWithItsOriginal(t *testing.T) {
	content := generateLines(1000, 16)
	l := newLoader(t, plainCube)
	_, err := l.loadFiles(l.writeFile("long", content))
	require.NoError(t, err)
	l.LoadedFiles[0].PrefixHashes = nil
	for _, size := range []int{16, headLength, len(content) - 16} {
		_, err = l.loadFiles(l.writeFile("short", content[:size]))
		require.ErrorContains(t, err, "are a prefix of long")
	}
	_, err = l.loadFiles(l.writeFile("longer", append(slices.Clone(content), "{}\n"...)))
	require.ErrorContains(t, err, "the file has grown")
	rows, err := l.loadFiles(l.writeFile("day=1/copy", content))
	require.NoError(t, err)
	require.Empty(t, rows)
}

func TestEqualBytesInConflictingPartitionsAreDifferentFiles(t *testing.T) {
	content := generateLines(2, 16)
	l := newLoader(t, plainCube)
	rows, err := l.loadFiles(l.writeFile("in/day=1/a", content), l.writeFile("in/day=2/a", content), l.writeFile("in/day=3/a", content[:16]), l.writeFile("in/day=a+b%2F/a", content))
	require.NoError(t, err)
	require.Len(t, rows, 7)
	rows, err = l.loadFiles(l.writeFile("archive/day=2/a", content), l.writeFile("flat", content), l.writeFile("run=7/day=1/b", content), "in/day=a+b%2F/a")
	require.NoError(t, err)
	require.Empty(t, rows)
}

func TestForceLoadsEveryOverlap(t *testing.T) {
	content := generateLines(3, 16)
	l := newLoader(t, plainCube)
	l.Force = true
	for range 2 {
		rows, err := l.loadFiles(l.writeFile("a", content[:32]), "a", l.writeFile("b", content[:16]), l.writeFile("c", content))
		require.NoError(t, err)
		require.Len(t, rows, 8)
	}
}

func TestPrefixIndexHasGoldenBytes(t *testing.T) {
	require.Equal(t, "012e8eb7238a7629ce", fmt.Sprintf("%x", indexContent(t, []byte("d,v\r\n\r\na,1")).PrefixHashes))
	large := indexContent(t, bytes.Repeat(generateLines(1000, 100), 200)).PrefixHashes
	require.Equal(t, "901 3f942b154fe2a86c522c29aa978ad04f", fmt.Sprintf("%d %x", len(large), getSuffix(large, 16)))
}

func TestFileTruncatedInsideARowIsAPrefix(t *testing.T) {
	const content = "d,v\na,11\nb,22\nc,333\nd,44\n"
	for _, size := range []int{len("d,v\na,1"), len("d,v\na,11\nb"), len("d,v\na,11\nb,"), len("d,v\na,11\nb,22\nc,3"), len(content) - 2} {
		l := newLoader(t, plainCube)
		_, err := l.loadFiles(l.writeFile("short.csv", []byte(content[:size])), l.writeFile("long.csv", []byte(content)))
		require.ErrorContains(t, err, "long.csv: the file has grown", size)
		l.LoadedFiles = nil
		_, err = l.loadFiles("long.csv", "short.csv")
		require.ErrorContains(t, err, "are a prefix of long.csv", size)
		if size > len("d,v\na,11") {
			l.LoadedFiles = nil
			_, err = l.loadFiles(l.writeFile("-", []byte(content)), "short.csv")
			require.ErrorContains(t, err, "are a prefix of standard input", size)
		}
	}
}

func TestUnterminatedRowThatDiffersFromTheOriginalIsLoaded(t *testing.T) {
	for _, paths := range [][]string{{"short.csv", "long.csv"}, {"long.csv", "short.csv"}} {
		l := newLoader(t, plainCube)
		l.writeFile("short.csv", []byte("d,v\na,1\nb,2"))
		l.writeFile("long.csv", []byte("d,v\na,1\nb,3\nc,4"))
		rows, err := l.loadFiles(paths...)
		require.NoError(t, err)
		require.Len(t, rows, 5)
	}
}

func TestJSONTruncatedAfterANestedObjectIsAPrefix(t *testing.T) {
	const short = "{\"v\":1}\n{\"x\":{\"y\":1}"
	require.True(t, isIndexedPrefix(indexContent(t, []byte(short)), indexContent(t, []byte(short+",\"v\":2}\n"))))
}

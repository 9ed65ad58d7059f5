package demo_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/memory"
	"streamcube/server/demo"
	"streamcube/test/testbed"
)

func TestDemoBuildsMergesAndServesQueries(t *testing.T) {
	reader, writer := io.Pipe()
	stop := testbed.RunInBackground(t, func(ctx context.Context) {
		writer.CloseWithError(demo.Run(ctx, demo.Options{Memory: memory.New(512 << 20), Output: writer, Program: "streamcube"}))
	})
	defer reader.Close()
	lines := bufio.NewScanner(reader)
	readNextMatch := func(pattern string) string {
		for expected := regexp.MustCompile(pattern); lines.Scan(); {
			if match := expected.FindStringSubmatch(lines.Text()); match != nil {
				return match[1]
			}
		}
		require.FailNow(t, "the demo ended", "before %s: %v", pattern, lines.Err())
		return ""
	}
	readBrazilOrderCount := func() int {
		n, err := strconv.Atoi(readNextMatch(`Brazil +(\d+)`))
		require.NoError(t, err)
		return n
	}

	console := readNextMatch(`console in a browser: (\S+)`)
	dir, url := readNextMatch(`STREAMCUBE_DATA=(.+)`), readNextMatch(`curl (\S+)`)
	first := readBrazilOrderCount()
	readNextMatch(`merged .* from (\d+) segments`)
	require.Greater(t, readBrazilOrderCount(), first)
	reply, err := testbed.SendRequest(http.MethodPost, url, "select count(*) > 0 from shop", nil)
	require.NoError(t, err)
	require.Contains(t, reply.Body, "true")
	for path, substring := range map[string]string{"": "<title>streamcube", "v1/cubes/shop/rejects": "price"} {
		reply, err = testbed.SendRequest(http.MethodGet, console+path, "", nil)
		require.NoError(t, err)
		require.Contains(t, reply.Body, substring)
	}

	require.NoError(t, reader.Close())
	stop()
	require.NoDirExists(t, dir)
}

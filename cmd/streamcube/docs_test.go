package main

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	natstest "github.com/nats-io/nats-server/v2/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"streamcube/cube/cubefile"
	"streamcube/test/testbed"
)

const (
	readmePath        = "../../README.md"
	docsDirectory     = "../../docs"
	examplesDirectory = docsDirectory + "/examples"
)

// readManualPages returns the text of every page, by its path.
func readManualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(docsDirectory + "/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, readmePath, "../../CHANGELOG.md") {
		pages[path] = readText(t, path)
	}
	return pages
}

// findFirstGroups returns the first group of each match of a pattern.
func findFirstGroups(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestDocsReadme(t *testing.T) {
	page := readText(t, readmePath)
	enterDirectoryCopy(t, examplesDirectory, "docs/examples")
	runTranscript(t, page)
}

func TestDocsTutorial(t *testing.T) {
	broker := testbed.StartFakeCluster(t, kfake.SeedTopics(1, "orders")).ListenAddrs()[0]
	natsServer := natstest.RunServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	t.Cleanup(natsServer.Shutdown)
	addresses := findFreeAddresses(t, 2)
	_, postgresPort, _ := net.SplitHostPort(addresses[1])
	t.Setenv("STREAMCUBE_LISTEN", addresses[0])
	t.Setenv("STREAMCUBE_NATS", natsServer.ClientURL())
	t.Setenv("NATS_URL", natsServer.ClientURL())

	page := readText(t, docsDirectory+"/tutorial.md")
	enterDirectoryCopy(t, examplesDirectory, ".")
	runTranscript(t, strings.NewReplacer("localhost:9092", broker, "localhost:7070", addresses[0], "5433", postgresPort).Replace(page))
}

func TestDocsCubesParse(t *testing.T) {
	// Required keys that an excerpt may omit.
	defaults := map[string]string{"name": "c", "columns": "{seller_id: int, buyer_id: int}", "dimensions": "[seller_id]"}
	for path, page := range readManualPages(t) {
		for _, text := range findCodeBlocks(page, "yaml") {
			for key, value := range defaults {
				if !strings.Contains("\n"+text, "\n"+key+":") {
					text += key + ": " + value + "\n"
				}
			}
			_, err := cubefile.Parse(path, []byte(text))
			assert.NoError(t, err, text)
		}
	}
}

func TestDocsQueriesRun(t *testing.T) {
	pages := readManualPages(t)
	enterDirectoryCopy(t, examplesDirectory, ".")
	require.Equal(t, exitSuccess, runStreamcube(t, "load", "shop.yaml", "shop.csv").status)

	var queries []string
	for _, page := range pages {
		queries = slices.Concat(queries, findFirstGroups(`"(select [^"]*from shop[^"]*)"`, page), findFirstGroups(`'(select [^']*from shop[^']*)'`, page),
			findFirstGroups(`(?m)^(select [^$;]*);`, strings.Join(findCodeBlocks(page, "sql"), ""))) // Grafana's macros have a $
	}
	require.NotEmpty(t, queries)
	for _, sql := range queries {
		result := runStreamcube(t, "query", sql)
		assert.Equal(t, exitSuccess, result.status, "%s\n%s", sql, result.stderr)
	}

	rows := findFirstGroups("(?m)^\\| (`.*\\bts\\b.*) \\|$", pages[docsDirectory+"/sql.md"])
	require.NotEmpty(t, rows)
	for _, row := range rows {
		supported, unsupported, _ := strings.Cut(row, " | ")
		for expected, cell := range map[int]string{exitSuccess: supported, exitFailure: unsupported} {
			for _, sql := range findFirstGroups("`([^`]*\\bts\\b[^`]*)`", cell) {
				result := runStreamcube(t, "query", "select "+sql+", count(*) from shop group by 1")
				assert.Equal(t, expected, result.status, "%s\n%s", sql, result.stderr)
			}
		}
	}
}

func TestDocsLinksResolve(t *testing.T) {
	pages := readManualPages(t)
	for path, page := range pages {
		if path != readmePath {
			assert.Contains(t, pages[readmePath], "("+strings.TrimPrefix(path, "../../")+")", "the README lists every page")
		}
		for _, link := range findFirstGroups(`\]\(([^):]+)\)`, page) {
			target, anchor, _ := strings.Cut(link, "#")
			if target == "" {
				target = filepath.Base(path)
			}
			target = filepath.Join(filepath.Dir(path), target)
			_, err := os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", path, link) && anchor != "" {
				assert.Contains(t, listAnchors(pages[target]), anchor, "%s links to %s", path, link)
			}
		}
	}
}

func listAnchors(page string) (names []string) {
	for _, heading := range findFirstGroups(`(?m)^#+ (.*)`, page) {
		stripped := regexp.MustCompile(`[^\pL\pN_ -]`).ReplaceAllString(strings.ToLower(heading), "")
		names = append(names, strings.ReplaceAll(stripped, " ", "-"))
	}
	return names
}

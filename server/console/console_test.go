package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/segment/reject"
	"streamcube/server"
	"streamcube/server/auth"
	"streamcube/test/testbed"
)

const markup = `<img src=x onerror="alert(1)"><b>bold</b>`

const salesFile = `name: sales
columns: {ts: timestamp, user: string, n: int, price: "decimal(18,4)"}
time: {column: ts}
dimensions: [day_start, user]
measures: [sum(price), max(n), array_agg(n)]
merge: {auto: false}
`

// testDaemon is a running daemon.
type testDaemon struct {
	*server.Daemon
	stop   func()
	memory *memory.Budget
}

func startDaemon(t *testing.T, token string) testDaemon {
	memory := memory.New(1 << 30)
	d, err := server.Open(t.Context(), server.Config{
		Dir: t.TempDir(), Memory: memory, Log: slog.New(slog.DiscardHandler),
		HTTPAddress: "127.0.0.1:0", Access: auth.Policy{ReadToken: token},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return testDaemon{d, testbed.RunInBackground(t, func(ctx context.Context) { _ = d.Run(ctx) }), memory}
}

// addSales adds a cube of three events in two segments.
func (s testDaemon) addSales(t *testing.T) catalog.Definition {
	definition := testbed.DefineCubeFile(t, s.Catalog, salesFile)
	formatSale := func(day int, user string) []byte {
		name, _ := json.Marshal(user)
		return fmt.Appendf(nil, `{"ts": "2026-03-0%dT10:00:00Z", "user": %s, "n": 9007199254740993, "price": 99999999999999.9995}`, day, name)
	}
	testbed.CommitEvents(t, s.Catalog, "sales", [][]byte{formatSale(1, markup), formatSale(1, "ann")}, nil)
	testbed.CommitEvents(t, s.Catalog, "sales", [][]byte{formatSale(2, markup)}, nil)
	return definition
}

func TestStaticFilesNeedNoTokenAndSetCSP(t *testing.T) {
	s := startDaemon(t, "a secret of some length")
	for path, status := range map[string]int{"/": 200, "/console/main.js": 200, "/console/views": 404, "/v1/cubes/c/rejects": 401} {
		response, err := testbed.SendRequest(http.MethodGet, s.GetURL()+path, "", nil)
		require.NoError(t, err)
		require.Equal(t, status, response.Status, path)
		if status == http.StatusOK {
			require.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
		}
	}
}

func TestInChromium(t *testing.T) {
	chromium := startBrowser(t)
	for name, test := range map[string]func(*testing.T, testDaemon, tab){
		"overview": checkOverview, "merges": checkMerges, "sql": checkSQLView, "rejects": checkRejects, "cuboids": checkLargeCuboidTree, "narrow": checkNarrowViewport,
		"cancel": checkQueryCancellation, "pause": checkPause,
	} {
		t.Run(name, func(t *testing.T) {
			s := startDaemon(t, "")
			test(t, s, openTab(t, chromium, s.GetURL()))
		})
	}
	t.Run("token", func(t *testing.T) {
		const token = "a-secret-of-some-length"
		s := startDaemon(t, token)
		s.addSales(t)
		p := openTab(t, chromium, s.GetURL()+"/#/sales/sql")
		p.focusElement("input", "")
		p.runActions(chromedp.KeyEvent("wrong" + kb.Enter))
		p.waitForText("[role=alert]", "not accepted")
		p.runActions(chromedp.KeyEvent(strings.Repeat(kb.Backspace, len("wrong")) + token + kb.Enter))
		p.waitForText(formatCardSelector("Result"), "ann")
		p.runActions(chromedp.Reload())
		p.waitForText(formatCardSelector("Result"), "ann")
		p.runActions(chromedp.Navigate(s.GetURL() + "/?reload#/sales/rejects"))
		p.waitForText(formatCardSelector("Rejected records"), "The read-only token cannot see rejected records")
	})
}

func checkOverview(t *testing.T, s testDaemon, p tab) {
	p.waitForText("main", "No cubes yet")
	definition := s.addSales(t)
	p.waitForText(formatCardSelector("Events")+"strong", "3")
	p.waitForText(formatCardSelector("Definition"), "sum(price)")
	require.NoError(t, s.Catalog.Commit(t.Context(), catalog.Edit{
		Definition: definition, Counters: catalog.Counters{Read: 7, Filtered: 5, Tombstones: 2},
	}))
	require.NoError(t, s.Catalog.Statuses.UpdateConsumerProgress(t.Context(), "sales", catalog.ConsumerProgress{Lag: 1234, Problem: markup}))
	p.waitForText(".outcomes dd", "3|30%|5|50%|0|0%|2|20%")
	p.waitForText(formatCardSelector("Lag")+"strong", "1,234")
	p.waitForText("[role=alert]", markup)

	testbed.DefineCubeFile(t, s.Catalog, testbed.FormatCubeFile("visits", "topic"))
	p.pressEnter(formatCardSelector("All cubes")+"a", "visits")
	p.waitForText("main", "No segment has been built yet")
	s.stop()
	p.waitForText("[role=alert]", "Cannot connect to the daemon")
}

func checkMerges(t *testing.T, s testDaemon, p tab) {
	s.addSales(t)
	p.pressEnter("nav a", "Segments")
	p.waitForText(formatCardSelector("Segments now"), "2026-03-02 00:00 – 2026-03-03 00:00")
	_, err := s.Catalog.Jobs.RequestMerge(t.Context(), "sales", catalog.MergeRequest{All: true})
	require.NoError(t, err)
	p.waitForText(formatCardSelector("Segment"), "From2 segments")
	p.waitForText(formatCardSelector("Segment")+".steps", "dictionaries")
	p.waitForText(".mark.retired", "1 event")
	require.Len(t, p.getTexts(".merge-edge"), 2)

	p.focusElement(".mark.merged", "3 events")
	p.runActions(chromedp.KeyEvent(kb.ArrowLeft))
	p.waitForText(formatCardSelector("Segment"), "retiredEvents1")
	p.pressEnter(formatCardSelector("Segment")+"button", "segment")
	p.waitForText(formatCardSelector("Segment"), "readyEvents3")
}

func checkSQLView(t *testing.T, s testDaemon, p tab) {
	s.addSales(t)
	p.pressEnter("nav a", "SQL")
	p.waitForText(formatCardSelector("Result")+"td", markup+"|2|199999999999999.9990|ann|1|99999999999999.9995")
	p.waitForText(formatCardSelector("Chart"), markup)
	require.Empty(t, p.getTexts("main img, main b"))

	p.submitQuery(`select day_start, user, max(n) as "<b>n</b>", null::int from sales group by 1, 2 order by 1, 2`)
	p.waitForText(formatCardSelector("Result")+"td", "2026-03-02T00:00:00Z|"+markup+"|9007199254740993|NULL")
	p.waitForText(formatCardSelector("Chart")+".legend", markup)
	require.Len(t, p.getTexts(formatCardSelector("Chart")+".point"), 3)
	require.Empty(t, p.getTexts("main img, main b"))

	p.submitQuery("select count(*) from sales where ts >= '2026-03-02'")
	p.waitForText(formatCardSelector("Chart"), "A chart needs")
	p.pressEnter("button", "Explain")
	p.waitForText(formatCardSelector("Plan"), "Segments read1Segments pruned1")
	p.waitForText(formatCardSelector("Plan")+"td", "pruned by min/max")

	p.submitQuery(`select array_agg(n) from sales where user = 'ann'`)
	p.waitForText(formatCardSelector("Result")+"td", "[9007199254740993]")

	p.submitQuery("select min(price) from sales")
	p.waitForText("[role=alert]", "min(price)")
	require.Empty(t, p.getTexts("table"))
}

func checkQueryCancellation(t *testing.T, s testDaemon, p tab) {
	s.addSales(t)
	p.pressEnter("nav a", "SQL")
	p.waitForText(formatCardSelector("Result"), "ann")
	release, err := s.memory.Queries.ReserveBytes(t.Context(), s.memory.Queries.GetCapacity())
	require.NoError(t, err)
	p.submitQuery("select count(*) + 39 from sales")
	p.waitForText("[role=status]", "Running")
	p.pressEnter("button", "Cancel")
	p.waitForText("[role=status]", "Ctrl-Enter runs it")
	require.Empty(t, p.getTexts("[role=alert], table"))

	release()
	p.pressEnter("button", "Run")
	p.waitForText(formatCardSelector("Result")+"td", "42")
}

func checkPause(t *testing.T, s testDaemon, p tab) {
	s.addSales(t)
	p.waitForText(formatCardSelector("Events")+"strong", "3")
	p.pressEnter("button", "Live")
	p.waitForText("button", "Paused")
	time.Sleep(time.Second) // let an in-flight poll finish
	s.addSales(t)
	time.Sleep(2 * time.Second)
	require.Equal(t, []string{"3"}, p.getTexts(formatCardSelector("Events")+"strong"))
	p.pressEnter("button", "Paused")
	p.waitForText(formatCardSelector("Events")+"strong", "6")
}

func checkRejects(t *testing.T, s testDaemon, p tab) {
	batch := catalog.Edit{Definition: s.addSales(t), Counters: catalog.Counters{Read: 60, Rejected: 60}}
	var records []reject.Reject
	for i := range int64(60) {
		records = append(records, reject.Reject{Origin: "topic", Offset: 1<<53 + i, Cause: "bad: " + markup, Value: []byte(markup)})
	}
	records[0].Value, records[1].Value = []byte("\xff"+strings.Repeat("x", 1<<20)), nil
	file, err := s.Catalog.Files.WriteRejects(t.Context(), "sales", records, nil)
	require.NoError(t, err)
	batch.Rejects = []catalog.RejectFile{file}
	require.NoError(t, s.Catalog.Commit(t.Context(), batch))
	p.pressEnter("nav a", "Rejects")
	p.waitForText(".rejects li:first-child", "bad: "+markup+"topic/0@9007199254741051"+markup)
	require.Len(t, p.getTexts(".rejects li"), 50)
	require.Empty(t, p.getTexts("main img, main b"))

	p.pressEnter("a", "Older")
	p.waitForText(".rejects li:last-child pre", "\uFFFD"+strings.Repeat("x", 2047)+" … 1 MiB in all")
	require.Len(t, p.getTexts(".rejects li"), 10)
}

func checkLargeCuboidTree(t *testing.T, s testDaemon, p tab) {
	names := strings.Split("abcdefghijkl", "")
	testbed.DefineCubeFile(t, s.Catalog, fmt.Sprintf("name: wide\ncolumns: {%s: int}\ndimensions: [%s]", strings.Join(names, ": int, "), strings.Join(names, ", ")))
	testbed.CommitEvents(t, s.Catalog, "wide", [][]byte{[]byte(`{"c": 1, "k": 1}`), []byte(`{"c": 2, "k": 1}`), []byte(`{"c": 2, "k": 2}`)}, nil)
	p.pressEnter("nav a", "Cuboids")
	p.waitForText(formatCardSelector("Cuboid tree"), "of 4,096 cuboids")
	require.Less(t, len(p.getTexts(".tree .mark")), 200)

	_, err := testbed.SendRequest(http.MethodPost, s.GetURL()+"/v1/query", "select c, k, count(*) from wide group by 1, 2", nil)
	require.NoError(t, err)
	p.waitForText(".tree .hit title", "3 rows, 1 query")

	p.pressEnter(formatCardSelector("Find a cuboid")+"button.chip", "d")
	p.waitForText(formatCardSelector("Find a cuboid")+"header", "of 2,048")
	p.pressEnter(formatCardSelector("Find a cuboid")+"tr:nth-child(2) button", "d")
	p.waitForText(".tree [aria-selected=true] title", "d")

	p.focusElement(".tree .mark", "")
	p.runActions(chromedp.KeyEvent(kb.ArrowDown + kb.Enter))
	p.pressEnter("button", "Back to the base cuboid")
	p.waitForText(".tree .mark:first-child title", strings.Join(names, ", ")+": 3 rows")
}

func checkNarrowViewport(t *testing.T, s testDaemon, p tab) {
	s.addSales(t)
	p.runActions(chromedp.EmulateViewport(360, 700))
	for view, lastCardTitle := range map[string]string{
		"Overview": "Builds and merges", "Segments": "Segments now", "Cuboids": "Find a cuboid", "SQL": "Chart", "Rejects": "Rejected records",
	} {
		p.pressEnter("nav a", view)
		p.waitForText(formatCardSelector(lastCardTitle), "")
		require.Zero(t, evaluateScript[int](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`), "%s is too wide", view)
	}
}

package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/catalog"
)

const (
	sampleQuery = `select country, count(*) orders, count(distinct customer) buyers,
sum(price) revenue from shop group by country order by orders desc limit 3`
	resultLineCount = 5 // a header, a separator and three rows
	buildLineCount  = 2
)

var title = fmt.Sprintf("streamcube demo: %s orders a second, from Kafka into a cube. Ctrl-C ends it.", humanize.Comma(ordersPerSecond))

// view is the state that the demo displays.
type view struct {
	consoleURL    string
	suggestions   []string
	buildLines    []string // the latest build events, formatted
	mergeLine     string
	latestLine    string // the latest event of any kind
	summary       string
	resultLines   []string
	queryDuration time.Duration
}

func (d *demo) formatSuggestions() []string {
	return []string{
		"Try next, in another terminal:",
		"  export STREAMCUBE_DATA=" + d.dir,
		"  " + d.Program + ` query "select device, max(price) from shop group by 1"`,
		"  " + d.Program + " segments shop",
		"  curl " + d.daemon.GetURL() + `/v1/query -d "select count(*) from shop"`,
		"  cat $STREAMCUBE_DATA/shop.yaml   # `run` takes a file like it, for your topic",
	}
}

// refreshState applies an event from NATS, and updates the cube summary and the query result.
func (v *view) refreshState(ctx context.Context, d *demo, event []byte) error {
	if err := v.applyEvent(event); err != nil {
		return err
	}
	snapshot, err := d.daemon.Catalog.Manifest.GetSnapshot(ctx, "shop")
	if err != nil {
		return err
	}
	v.summary = fmt.Sprintf("%s orders in %s, of %d cuboids each", humanize.Comma(catalog.CountEvents(snapshot.Segments)),
		english.Plural(len(snapshot.Segments), "segment", ""), len(snapshot.GetLattice().Cuboids))
	return v.runSampleQuery(ctx, d.daemon.GetURL())
}

func (v *view) applyEvent(body []byte) error {
	var e struct {
		catalog.SegmentDescription
		Kind, Cause string
		Inputs      []catalog.ID
	}
	if err := json.Unmarshal(body, &e); err != nil {
		return err
	}
	v.latestLine = fmt.Sprintf("  %-7s segment %-4s %9s orders %7s cells %8s", e.Kind, e.ID,
		humanize.Comma(e.EventCount), humanize.Comma(e.CellCount), humanize.IBytes(uint64(e.Bytes)))
	switch e.Kind {
	case catalog.EventBuilt:
		v.buildLines = append(v.buildLines[max(0, len(v.buildLines)+1-buildLineCount):], v.latestLine)
	case catalog.EventMerged:
		v.latestLine += fmt.Sprintf("  from %d segments", len(e.Inputs))
		v.mergeLine = v.latestLine
	case catalog.EventFailed:
		return errors.New(e.Cause)
	}
	return nil
}

// runSampleQuery sends sampleQuery to the daemon's HTTP API, and stores the result.
func (v *view) runSampleQuery(ctx context.Context, url string) error {
	startTime := time.Now()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/query?format=table", strings.NewReader(sampleQuery))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	table, err := io.ReadAll(response.Body)
	v.resultLines, v.queryDuration = nil, time.Since(startTime)
	for line := range strings.Lines(string(table)) {
		v.resultLines = append(v.resultLines, "  "+strings.TrimRight(line, "\n"))
	}
	return err
}

// renderScreen returns the lines of the whole view. Their number is constant.
func (v *view) renderScreen() []string {
	return slices.Concat(
		v.renderHeading(), []string{"The cube: " + cmp.Or(v.summary, "starting")},
		padLines(v.buildLines, buildLineCount),
		[]string{cmp.Or(v.mergeLine, "  (small segments are merged once there are enough: in about ten seconds)")},
		[]string{""}, v.renderQueryResult(),
		[]string{""}, v.suggestions)
}

func (v *view) renderHeading() []string {
	return []string{title, "Open the console in a browser: " + v.consoleURL, ""}
}

func (v *view) renderQueryResult() []string {
	durationLine := ""
	if v.queryDuration > 0 {
		durationLine = fmt.Sprintf("  (exact, in %.1f ms)", v.queryDuration.Seconds()*1000)
	}
	return slices.Concat(strings.Split(sampleQuery, "\n"), padLines(v.resultLines, resultLineCount), []string{durationLine})
}

func padLines(lines []string, n int) []string {
	return slices.Concat(lines, make([]string, n))[:n]
}

package vector

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumberWithoutUnitMustBePlausible(t *testing.T) {
	requireConversions(t, newTestParser(t, "timestamp"), map[string]string{
		"631152000": "1990-01-01T00:00:00Z", "4102444799999": "2099-12-31T23:59:59.999Z",
		"631151999": "!format", "4102444800": "!format", "0": "!unit", "2026": "!format", "20260301": "!format",
		"202603010930": "!format", "20260301093000": "!format", "20260301093000123": "!format", "46082.5": "!spreadsheet",
	})
}

func TestRFC9557Suffixes(t *testing.T) {
	const expected = "2026-03-01T08:30:00Z"
	requireConversions(t, newTestParser(t, "timestamp"), map[string]string{
		"2026-03-01T09:30:00+01:00[Europe/Paris]": expected, "2026-03-01T09:30+01:00[!Europe/Paris][u-ca=hebrew]": expected,
		"2026-03-01T08:30:00Z[!Asia/Tokyo]": expected, "2026-03-01T09:30:00+01:00[!+01:00]": expected,
		"2026-03-01T09:30:00+01:00[Asia/Tokyo]": expected, "2026-03-01T17:30:00[Asia/Tokyo]": expected,
		"2026-03-01T09:30:00+01:00[!Asia/Tokyo]": "!not a timestamp", "2026-03-01T08:30:00Z[!key=value]": "!not a timestamp",
		"2026-03-01T09:30:00[Mars/Olympus]": "!not a timestamp", "2026-03-01T09:30:00[Local]": "!not a timestamp",
		"2026-03-01T08:30:00Z[]": "!not a timestamp", "[]": "!not a timestamp",
	})
}

func TestLocalizedEnglishTimes(t *testing.T) {
	expectedByInput := map[string]string{"Sep 6, 2026, 9:30 PM CET": "!not a timestamp", "Sep 6, 2026, 9:30 PM GMT+2": "!not a timestamp", ", .": "!not a timestamp"}
	for _, text := range []string{
		"6 Sep 2026 9:30\u202fPM", "Sep 6, 2026, 9:30:00\u00a0PM", "6 Sept 2026, 21:30", "September 6, 2026 at 9:30 pm", "Sep. 6, 2026, 9:30 p.m.",
		"Sunday, September 6, 2026 at 9:30:00\u202fPM UTC", "2026-09-06, 9:30:00 p.m.", "Sep 6 2026  9:30PM", "Sun Sep  6 21:30:00 2026",
		"Sun Sep  6 21:30:00 UTC 2026", "Sun Sep 06 23:30:00 +0200 2026", "Sun Sep 06 2026 23:30:00 GMT+0200 (Central European Summer Time)",
		"06/Sep/2026:23:30:00 +0200", "2026-09-06 23:30:00 +0200 CEST", "2026-09-06 21:30:00,000 UTC",
	} {
		expectedByInput[text] = "2026-09-06T21:30:00Z"
	}
	requireConversions(t, newTestParser(t, "timestamp"), expectedByInput)
	requireConversions(t, Parser{Type: Type{Kind: Timestamp}, Format: "%m/%d/%Y, %I:%M %p"}, map[string]string{
		"9/6/2026, 9:30\u202fPM": "2026-09-06T21:30:00Z", "9/6/2026, 9:30 pm": "2026-09-06T21:30:00Z",
	})
}

func TestCheckFormat(t *testing.T) {
	for format, expected := range map[string]string{
		"%Y-%M-%d %H:%m": "%m is the month", "%Y%M%d": "%m is the month", "%d/%M/%Y": "%m is the month", "%Y-%m-%d %H:%m": "month twice",
		"%Y-%m-%D": "year twice", "%Y-%d": "day but no month", "%F %H:%S": "second but no minute", "%Y-%m %H": "hour but no day",
		"%F %I:%M": "needs %p", "%d/%m": "no year", "yyyy-MM-dd": "no year", "%s": "unsupported",
	} {
		require.ErrorContains(t, CheckFormat(format), expected, format)
	}
	for _, format := range []string{"%Y", "%Y-%m", "%Y%j", "%F %T.%f%z", "%D %r", "%c", "%H:%M %-d %B %y", "%a, %e %b %Y %I%p", "%Y%%M"} {
		require.NoError(t, CheckFormat(format))
	}
}

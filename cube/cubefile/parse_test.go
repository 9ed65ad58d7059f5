package cubefile

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
)

func parseCubeBody(text string) (*cube.Cube, error) { return Parse("t.yaml", []byte("name: t\n"+text)) }

func mustParse(t *testing.T, text string) *cube.Cube {
	t.Helper()
	c, err := parseCubeBody(text)
	require.NoError(t, err)
	return c
}

const shopYAML = `topics: [orders]
columns: {ts: timestamp, Country: string, price: decimal(12,2), user: {type: string, path: user.id}, note: string}
time: {column: ts, zone: Europe/Paris}
dimensions: [day_start, hour_start, country]
groups: [{mandatory: [day_start]}]
measures: [sum(price), MAX(Price), count(*), approx_count_distinct(user, 12)]
batch: {interval: 5s}
merge: {auto: true}
retention: 90d
`

func TestParseResolvesNamesAndDefaults(t *testing.T) {
	c := mustParse(t, shopYAML)
	var measures []string
	for _, m := range c.Measures {
		measures = append(measures, m.String())
	}
	require.Equal(t, []string{"count(*)", "sum(price)", "max(price)"}, measures[:3])
	require.Equal(t, 12, c.Measures[3].Size)
	require.Equal(t, []string{"day_start", "hour_start", "Country"}, c.ListDimensionNames(c.GetBaseCuboid()))
	require.Equal(t, c.Columns[2:4], c.ListMeasureInputs())
	require.Equal(t, []string{"user", "id"}, c.Columns[3].Path)
	require.Equal(t, cube.Batch{Interval: 5 * time.Second, MaxEvents: 2_000_000}, c.Batch)
	require.Equal(t, cube.Merge{Auto: true, Windows: []cube.Grain{cube.Day, cube.Month}}, c.Merge)

	cutoff, _ := c.ComputeCutoff(time.Date(2026, 4, 1, 12, 30, 0, 0, time.UTC))
	require.Equal(t, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC).UnixMicro(), cutoff)

	decoded, err := cube.Decode(c.Encode())
	require.NoError(t, err)
	require.Equal(t, c, decoded)
}

func TestWindowsFollowTheStoredGrains(t *testing.T) {
	c := mustParse(t, "columns: {a: int}\ndimensions: [week_start, month_start]")
	window, ok := c.FindWindowDimension()
	require.True(t, ok)
	require.Equal(t, []cube.Grain{cube.Month}, c.Merge.Windows)
	require.Equal(t, "month_start", c.Dimensions[window].Name)

	_, ok = mustParse(t, "columns: {a: int}\ndimensions: [week_start]").FindWindowDimension()
	require.False(t, ok)
}

func TestValidationErrorsNameLineAndFix(t *testing.T) {
	for _, c := range []struct{ old, invalid, line, expected string }{
		{"measures:", "measure:", "7", "did you mean measures?"},
		{"[orders]", "orders", "2", "must be a list"},
		{"[orders]", "[a/b]", "2", "cannot name a Kafka topic"},
		{"topics: [orders]", "encoding: klingon", "2", "windows-1252"},
		{"note: string", "note: varchar", "3", "did you mean string?"},
		{"note: string", "note: strnig", "3", "did you mean string?"},
		{"note: string", "note", "3", "needs a type"},
		{"note: string", "country: int", "3", "already on line 3"},
		{"note: string", "day_start: int", "3", "derived from the event time"},
		{"note: string", "note: {type: int, unit: ms}", "3", "only a date or a timestamp"},
		{"note: string", "note: {type: date, format: dd/MM/yyyy}", "3", "strptime"},
		{"(12,2)", "(20,2)", "3", "1 to 18 digits"},
		{"user.id", "user..id", "3", "keys joined by dots"},
		{"column: ts", "column: note", "4", "must be a timestamp"},
		{"Europe/Paris", "Local", "4", "tz database"},
		{"hour_start,", "hours_start,", "5", "did you mean hour_start?"},
		{"hour_start,", "COUNTRY,", "5", "listed twice"},
		{"mandatory: [day_start]", "mandatory: [contry]", "6", "did you mean Country?"},
		{"mandatory: [day_start]", "hierarchies: [day_start, country]", "6", "list of lists"},
		{"mandatory: [day_start]", "mandatory: [country], joints: [[country, day_start]]", "6", "named twice"},
		{"mandatory: [day_start]", "include: [country], mandatory: [day_start]", "6", "add it to include"},
		{"mandatory: [day_start]", "cap: 0", "6", "from 1"},
		{"sum(price)", "sum(prise)", "7", "did you mean price?"},
		{"sum(price)", "sum(note)", "7", "sum(note)"},
		{"5s", "5", "8", "have a unit"},
		{"auto: true", "windows: [week, month]", "9", "straddle"},
		{"auto: true", "windows: [minute]", "9", "add minute_start"},
		{"90d", "6m", "10", "as in 90d"},
		{"90d", "999999999w", "10", "200 years"},
	} {
		_, err := parseCubeBody(strings.Replace(shopYAML, c.old, c.invalid, 1))
		require.ErrorContains(t, err, "t.yaml, line "+c.line+": ", c.invalid)
		require.ErrorContains(t, err, c.expected)
		require.NotContains(t, err.Error(), "\n", "expected one error message per invalid value")
	}
}

func TestNonCubeFilesAreRejected(t *testing.T) {
	for text, expected := range map[string]string{
		"": "empty", "[a]": "must be a mapping", "a: [": "not valid YAML", "name: t": "columns is missing",
		"name: a\n---\nname: b": "separate file", "name: ../t\n" + shopYAML: "cannot name a cube",
	} {
		_, err := Parse("t.yaml", []byte(text))
		require.ErrorContains(t, err, expected)
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct{ old, changed, expected string }{
		{"[day_start, hour_start, country]", "[note, country, hour_start, day_start]", ""},
		{"sum(price)", "min(price), sum(price)", ""},
		{"mandatory: [day_start]", "cap: 1", ""},
		{"path: user.id", "path: customer.id", ""},
		{"ts: timestamp", "ts: {type: timestamp, unit: ms}", ""},
		{"note: string", "note: int", ""},
		{"hour_start, country]", "hour_start]", "dimension Country was removed"},
		{"sum(price), ", "", "measure sum(price) was removed"},
		{"(12,2)", "(12,3)", "column price was decimal(12,2) and is now decimal(12,3)"},
		{"Europe/Paris", "UTC", "the zone was Europe/Paris and is now UTC"},
		{"column: ts, ", "", "was column ts and is now the Kafka record's timestamp"},
	} {
		err := cube.CheckCompatibility(mustParse(t, shopYAML), mustParse(t, strings.Replace(shopYAML, c.old, c.changed, 1)))
		if c.expected == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.expected)
		}
	}
}

func TestExamplesAreValid(t *testing.T) {
	paths, _ := filepath.Glob("../../docs/examples/*.yaml")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		_, err := Load(path)
		require.NoError(t, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shopYAML)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCubeBody(text); err == nil {
			require.Equal(t, c.GetBaseCuboid(), c.GetLattice().Cuboids[0])
		}
	})
}

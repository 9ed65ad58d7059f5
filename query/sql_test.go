package query_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"streamcube/query"
	"streamcube/test/model"
	"streamcube/test/testbed"
)

func TestResultsMatchPostgreSQL(t *testing.T) {
	recorded, err := os.ReadFile("testdata/queries.txt")
	require.NoError(t, err)
	f := newSalesFixture(t)
	for range 2 {
		for lines := range slices.Chunk(strings.Split(strings.TrimSuffix(string(recorded), "\n"), "\n"), 2) {
			sql, expected := lines[0], strings.TrimPrefix(lines[1], "=> ")
			assert.Equal(t, normalizeResult(expected), normalizeResult(f.queryText(sql)), sql)
		}
		f.mergeAll()
	}
}

var (
	psqlTimePattern  = regexp.MustCompile(`(\d) (\d\d:\d\d:\d\d\+\d\d)`)
	psqlBoolReplacer = strings.NewReplacer("true", "t", "false", "f")
	numberPattern    = regexp.MustCompile(`\d+(\.\d+)?`)
)

// normalizeResult gives timestamps and booleans one format, and rounds numbers to the 14 digits on which quotients
// and floats agree.
func normalizeResult(result string) string {
	result = psqlBoolReplacer.Replace(psqlTimePattern.ReplaceAllString(result, "${1}T${2}:00"))
	return numberPattern.ReplaceAllStringFunc(result, func(number string) string {
		f, _ := strconv.ParseFloat(number, 64)
		return strconv.FormatFloat(f, 'g', 14, 64)
	})
}

func TestResultsMatchModel(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m := model.NewCube(random)
			f := newFixture(t, string(m.FormatYAML()))
			var events []model.Event
			for batch := range 4 {
				if batch == 2 {
					f.mergeAll()
				}
				added := m.DrawEvents(1 + random.IntN(150))
				f.addEvents(slices.Collect(strings.Lines(string(model.EncodeJSONLines(added))))...)
				events = append(events, added...)
				testbed.RequireMatchesModel(t, f.catalog, m, events, 8)
			}
		})
	}
}

func TestColumnsAreNamedAsInPostgreSQL(t *testing.T) {
	result := newSalesFixture(t).runQuery(`select t.country, count(*), sum(v)::int, 1::int, 1 + 1, coalesce(1), case when true then 1 end, 2 as "Two" from t group by 1`)
	require.Equal(t, []string{"country", "count", "sum", "int4", "?column?", "coalesce", "case", "Two"}, result.Names)
}

func TestErrorsNameTheCause(t *testing.T) {
	f := newSalesFixture(t)
	for sql, expected := range map[string]string{
		// Queries that the cube has no data for.
		"select max(v) from t":                    "add the line `- max(v)` under `measures`",
		"select max(ts) from t":                   "`- max(ts)`",
		"select approx_count_distinct(u) from t":  "it has count(distinct u)",
		"select avg(price) from t":                "price)` under `measures`",
		"select sum(u) from t":                    "needs a number",
		"select sum(v + price) from t":            "cannot be computed",
		"select sum(v / 2) from t":                "cannot be computed",
		"select sum(price::numeric(11,2)) from t": "cannot be computed",
		"select sum(v / 0.0) from t":              "division by zero",
		"select count(*) from t group by extract(hour from ts + interval '1 day')": "use hour_start instead of ts",
		"select sum(price::int) from t":                                            "cannot be computed",
		"select sum(distinct v) from t":                                            "distinct",
		"select sum(case when v > 0 then v end) from t":                            "add v to `dimensions`",
		"select count(*) filter (where v > 0) from t":                              "add v to `dimensions`",
		"select u, count(*) from t group by u":                                     "add u to `dimensions`",
		"select u, max(v) from t group by 1":                                       "`dimensions` in the cube file. Also, cube t has no measure max(v)",
		"select count(*) from t where ts >= '2024-10-27 00:10'":                    "add minute_start",
		"select count(*) from t where ts <= '2024-10-27'":                          "by the hour",
		"select count(*) from t where ts = '2024-10-27'":                           "by the hour",
		"select count(*) from t where ts >= hour_start":                            "by the hour",
		"select count(*) from t where ts >= '20241027'":                            "is not a time",
		"select date_trunc('minute', ts) from t group by 1":                        "add minute_start",
		"select date_bin('1 hour', ts, '2024-01-01 00:30') from t group by 1":      "add minute_start",
		"select max(extract(epoch from ts)) from t":                                "by the hour",
		"select * from t": "not single events",
		"select count(*) from (select country from t limit 3) x": "not single events",
		"select rank() over (order by size) from t":              "not single events",

		// Invalid queries.
		"select contry, count(*) from t group by 1":             "did you mean country?",
		"select x.size from t group by 1":                       `no table "x"`,
		"select count(*) from elsewhere":                        "elsewhere",
		"select count(*) from other.t":                          "other.t",
		"select country, count(*) from t":                       `"country" must appear in GROUP BY`,
		"select count(*) from t group by 1":                     "not allowed in GROUP BY",
		"select count(*) from t order by 2":                     "from 1 to 1",
		"select count(*) from t where count(*) > 1":             "not allowed in WHERE",
		"select sum(count(*)) from t":                           "not allowed in an aggregate's arguments",
		"select count(*) from t having rank() over () = 1":      "not allowed in HAVING",
		"select grouping(size) from t group by country":         "GROUPING",
		"select distinct size from t order by country":          "must be in the select list",
		"select a from (select 1 a, 2 a) x":                     "ambiguous",
		"select count(*) from t where size":                     "must be a bool",
		"select count(*) from t where 1 / size = 1":             "division by zero",
		"select count(*) from t limit -1":                       "LIMIT",
		"select sum(1e308::float) from t":                       "out of range",
		"select rank()":                                         "OVER",
		"select rank() over w":                                  `no window "w"`,
		"select count() from t":                                 "needs an argument",
		"select from t":                                         "empty",
		"select 1; select 2":                                    "one SQL statement",
		"with a as (select 1), a as (select 2) select * from a": "twice",

		// Unsupported SQL.
		"delete from t":                                             "only SELECT",
		"with gone as (delete from t) select 1":                     "only SELECT",
		"explain (format json) select 1":                            "FORMAT",
		"select 1 union select 2":                                   "UNION",
		"select count(*) from t, t b":                               "JOIN",
		"select count(*) from t join t b on true":                   "JOIN",
		"select count(*) from t tablesample system (1)":             "TABLESAMPLE",
		"select 1 into x":                                           "INTO",
		"select count(*) from t for update":                         "FOR UPDATE",
		"values (1)":                                                "VALUES",
		"with recursive a as (select 1) select 1":                   "RECURSIVE",
		"select distinct on (1) 1":                                  "DISTINCT ON",
		"select 1 order by 1 fetch first 1 row with ties":           "WITH TIES",
		"select 1 order by 1 using <":                               "USING",
		"select 1 from t group by distinct size":                    "GROUP BY DISTINCT",
		"select sum(v order by size) from t":                        "ORDER BY inside",
		"select string_agg(country, ',') from t":                    "string_agg",
		"select count(*) over (rows 1 preceding exclude ties)":      "EXCLUDE",
		"select count(*) from t where size in (select 1)":           "subquery",
		"select count(*) from t where size = $1":                    "parameter",
		"select 1 from t group by cube (1,1,1,1,1,1,1,1,1,1,1,1,1)": "4096",
	} {
		err := f.requireQueryError(sql)
		assert.ErrorContains(t, err, expected, sql)
		assert.NotErrorIs(t, err, query.ErrStorage, sql)
	}
}

func TestExponentialAliasExpansionFails(t *testing.T) {
	sql := "select size x from t"
	for range 60 {
		sql = "select x + x x from (" + sql + ") s"
	}
	require.ErrorContains(t, newSalesFixture(t).requireQueryError("select sum(x) from ("+sql+") s"), "too large")
}

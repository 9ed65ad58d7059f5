package pgwire_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
)

func TestEveryTypeInTextAndBinary(t *testing.T) {
	c := startServer(t, auth.Policy{}).connectClient("")
	const sql = `select hour_start, ts::date, country, size, paid, sum(price), sum(price) * 100000000000000000000, sum(weight), array_agg(price)
		from shop group by 1, 2, 3, 4, 5 order by 1`
	expected := []string{
		"2026-03-01 09:00:00+01|2026-03-01|FR|1|t|10.25|1025000000000000000000.00|0.5|[10.25]",
		"2026-03-01 10:00:00+01|2026-03-01||2|f|-0.05|-5000000000000000000.00|1e+20|[-0.05]",
		"2026-03-02 00:00:00+01|2026-03-02|NULL|3|NULL|NULL|NULL|NULL|NULL",
	}
	require.Equal(t, strings.Join(expected, "\n"), c.runSimpleQuery(sql))

	described, err := c.Prepare(t.Context(), "", sql)
	require.NoError(t, err)
	var names []string
	for _, field := range described.Fields {
		known, _ := c.TypeMap().TypeForOID(field.DataTypeOID)
		names = append(names, known.Name)
	}
	require.Equal(t, "timestamptz date text int8 bool numeric numeric float8 json", strings.Join(names, " "))
	require.Equal(t, c.queryValues(sql, pgx.QueryResultFormats{pgx.TextFormatCode})[1][1:], c.queryValues(sql, pgx.QueryResultFormats{pgx.BinaryFormatCode})[1][1:])
	require.True(t, c.queryValues(sql)[0][0].(time.Time).Equal(time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)))
}

func TestParameters(t *testing.T) {
	d := startServer(t, auth.Policy{})
	nine := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for _, mode := range []string{"cache_statement", "describe_exec", "exec"} {
		c := d.connectClient("default_query_exec_mode=" + mode)
		const count = "select count(*) from shop where "
		c.requireResult("[[2]]", count+"ts >= $1", nine)
		c.requireResult("[[1]]", count+"ts >= $1::timestamptz - $2::interval and ts < $1", nine, time.Hour)
		c.requireResult("[[1]]", count+"ts::date = $1", "2026-03-02")
		c.requireResult("[[1]]", count+"country = $1 and paid = $2 and size between $3 and $3", "FR", true, 1)
		c.requireResult("[[1]]", count+"country = $1", "")
		c.requireResult("[[0]]", count+"country = $1", nil)
		c.requireResult("[[0]]", count+"country like $1", "' or true --")
		c.requireResult("[[2]]", count+"size = any($1)", []int{1, 3, 9})
		c.requireResult("[[1]]", count+"country <> all($1)", []string{"FR", `a,"b}`})
		c.requireResult("[[3]]", count+"country <> all($1)", []string{})
		c.requireResult("[[2] [1]]", "select count(*) from shop group by date_trunc($1, ts) order by 1 desc limit $2", "day", 5)
		c.requireResult("[[1]]", "select size from shop group by 1 having sum(price) > $1 and sum(weight) < $2", 10.24, 0.75)
		c.requireResult("[[20.4]]", "select sum(price * $1)::float from shop", 2)
		c.requireError("42000", "by the hour", count+"ts >= $1", nine.Add(time.Second))
	}
	described, err := d.connectClient("").Prepare(t.Context(), "", "select $3, count(*) from shop where ts >= $1 and size = any($2)")
	require.NoError(t, err)
	require.Equal(t, []uint32{pgtype.TimestamptzOID, pgtype.Int8ArrayOID, pgtype.TextOID}, described.ParamOIDs)
}

func TestErrorsLeaveTheSessionUsable(t *testing.T) {
	c := startServer(t, auth.Policy{}).connectClient("")
	c.requireError("42601", "syntax error", "selec 1")
	c.requireError("42P01", "Shop", "select count(*) from shoq")
	c.requireError("42000", "no measure max(price)", "select max(price) from shop where size = $1", 1)
	c.requireError("42000", "no value for the parameter $1", "select count(*) from shop where size = $1 or $0")
	c.requireError("42000", "not UTF-8", "select $1", "\xff")
	c.requireError("25006", "read-only", "delete from shop")
	c.requireError("42000", "too long", "select 1"+strings.Repeat(" ", 1<<20))
	_, err := c.Prepare(t.Context(), "", "select $99999999")
	requireCode(t, err, "42000", "at most 65535")
	c.requireError("42P01", "shoq", "set application_name = first; select 1 from shoq; set application_name = second")
	require.Equal(t, "first", c.runSimpleQuery("show application_name"))
	require.NoError(t, c.Ping(t.Context()))
	require.Equal(t, "1\n3", c.runSimpleQuery("select 1; ; select count(*) from shop"))
}

func TestTransactionsAndSettings(t *testing.T) {
	c := startServer(t, auth.Policy{}).connectClient("application_name=report")
	require.Equal(t, "15.0", c.PgConn().ParameterStatus("server_version"))
	c.runSimpleQuery("begin read only; savepoint a; set local statement_timeout = '5min'; set search_path = a, b; rollback to a")
	require.EqualValues(t, 'T', c.PgConn().TxStatus())
	require.Equal(t, "5min\n0\na, b", c.runSimpleQuery("show statement_timeout; commit; show statement_timeout; select current_setting('search_path')"))
	require.EqualValues(t, 'I', c.PgConn().TxStatus())
	c.requireResult("[[read committed]]", "show transaction isolation level")
	c.runSimpleQuery("set application_name = 'other'; discard all")
	require.Equal(t, "report", c.runSimpleQuery("show application_name"))

	c.requireError("42000", "read committed", "begin isolation level repeatable read")
	c.requireError("42000", "UTF8", "set client_encoding = latin1")
	c.requireError("42000", "milliseconds", "set statement_timeout = soon")
	c.requireError("42000", "pg_settings", "show nothing_known")
}

func TestGrafanaMacros(t *testing.T) {
	c := startServer(t, auth.Policy{}).connectClient("")
	const panel = `select floor(extract(epoch from %)/7200)*7200 as "time", count(*) from shop
		where hour_start between '2026-03-01T07:59:12.345Z' and '2026-03-01T23:00:01.5Z' group by 1 order by 1`
	for _, column := range []string{"ts", "hour_start"} {
		require.Equal(t, "1772352000|2\n1772402400|1", c.runSimpleQuery(strings.Replace(panel, "%", column, 1)))
	}
	require.Equal(t, "20513|3", c.runSimpleQuery("select floor(extract(epoch from ts)/86400), count(*) from shop group by 1"), "days of UTC, not of the cube")
	require.Equal(t, "2", c.runSimpleQuery("select count(*) from shop where ts between '2026-03-01' and '2026-03-01 23:59:59.999999'"))
	c.requireError("42000", "use hour_start", "select count(*) from shop group by floor(extract(epoch from ts)/300)*300")
	c.requireError("42000", "use hour_start", "select count(*) from shop group by floor(extract(epoch from ts)/3600.5)")
	c.requireError("42000", "use hour_start", "select count(*) from shop where ts between '2026-03-01' and '2026-03-01 23:59:59.999'")
}

package query_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpressionsResolveToStoredColumns(t *testing.T) {
	sellers := filepath.Join(t.TempDir(), "sellers.csv")
	require.NoError(t, os.WriteFile(sellers, []byte("id,city,tier\n1,Lyon,gold\n2,Oslo,gold\n"), 0o600))
	f := newFixture(t, `
name: t
columns:
  {seller: int, email: string, price: "decimal(12,2)", n: int, seconds: int,
   ts: {sql: to_timestamp(seconds)}, total: {sql: price * n}, domain: {sql: "split_part(email, '@', 2)"}}
time: {column: ts}
lookups: [{name: sellers, file: '`+sellers+`', keys: {seller: id}, columns: {city: string, tier: string}}]
dimensions: [day_start, seller, domain]
derived: [city]
measures: [sum(total), max(price * n), avg(case when n > 1 then price end), count(distinct lower(email))]`)
	f.addEvents(`{"seller": 1, "email": "A@x", "price": 1.5, "n": 2, "seconds": 0}`, `{"seller": 2, "email": "b@y", "price": 4, "n": 1, "seconds": 86400}`)
	f.addEvents(`{"seller": 3, "email": "a@x", "price": 2.5, "n": 4, "seconds": 5}`)
	for range 2 {
		for sql, expected := range map[string]string{
			"select sum(total), sum(PRICE*n), max(total), max((price * n)), sum(2 * (price * n)) from t":         "17.00|17.00|10.00|10.00|34.00",
			"select sum(x) from (select price * n as x from t) events":                                           "17.00",
			"select round(avg(case when n > 1 then price end), 1), count(distinct lower(email)) from t":          "2.0|2",
			"select split_part(email, '@', 2), count(*) from t where split_part(email, '@', 2) = 'x' group by 1": "x|2",
			"select ts::date, count(*) from t group by 1 order by 1":                                             "1970-01-01|2 ; 1970-01-02|1",
			"select upper(city), sum(total) from t group by 1 order by 1":                                        "LYON|3.00 ; OSLO|4.00 ; NULL|10.00",
			"select count(distinct city), max(city), sum(total) filter (where city is null) from t":              "2|Oslo|10.00",
			"select distinct city from t where city like 'L%' or domain = 'y' order by 1":                        "Lyon ; Oslo",
		} {
			require.Equal(t, expected, f.queryText(sql), sql)
		}
		f.mergeAll()
	}
	require.ErrorContains(t, f.requireQueryError("select sum(price * (n + 1)) from t"), "under `measures`")
	require.ErrorContains(t, f.requireQueryError("select min(total) from t"), "`- min(total)`")
	require.ErrorContains(t, f.requireQueryError("select tier, count(*) from t group by 1"), "or to `derived`")
}

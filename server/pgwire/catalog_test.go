package pgwire_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
)

func TestPsql(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not installed")
	}
	d := startServer(t, auth.Policy{})
	for command, expected := range map[string]string{
		`\dt`:      "public|order|table|ada\npublic|shop|table|ada\n",
		`\dt s*`:   "public|shop|table|ada\n",
		`\d order`: "d|text|||\nv|bigint|||\nu|text|||\n",
		`\d+ shop`: "price|numeric(12,2)|",
		`\l`:       "cubes|ada|UTF8",
	} {
		output, err := exec.CommandContext(t.Context(), "psql", "-XAt", "-c", command, d.formatURL("")).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Contains(t, string(output), expected, command)
	}
}

func TestCatalogQueries(t *testing.T) {
	c := startServer(t, auth.Policy{}).connectClient("")
	for sql, expected := range map[string]string{
		`select n.nspname, c.relname, case c.relkind when 'v' then 'view' when 'r' then 'table' end
		 from pg_catalog.pg_class c left join pg_catalog.pg_namespace n on n.oid = c.relnamespace
		 where c.relname operator(pg_catalog.~) '^(s.*)$' collate pg_catalog.default and n.nspname !~ '^pg_'
		 and c.relkind in ('r', 'p') and pg_catalog.pg_table_is_visible(c.oid)`: "public|shop|table",
		`select attname, format_type(atttypid, atttypmod), (select unheard_of(adbin) from pg_attrdef where adnum = attnum)
		 from pg_attribute where attrelid = 'public.shop'::regclass order by attnum desc limit 1 offset 1`: "price|numeric(12,2)|NULL",
		`select c.relname, other.relname from pg_class c left join pg_class other on other.relname > c.relname order by 1`: "order|shop\nshop|NULL",
		`select * from (select attname, row_number() over (partition by attrelid order by attnum) n from pg_attribute) a
		 where n = 2 order by attname`: "hour_start|2\nv|2",
		`select quote_ident(table_name), count(*) from information_schema.columns group by 1 order by 2`: "\"order\"|3\nshop|8",
		`select column_name, data_type from information_schema.columns
		 where table_name = (parse_ident('Public."order"'))[2] and column_name like 'v%' and table_schema in (
		   select trim(path[i]) from generate_series(1, 3) i, string_to_array(current_setting('search_path'), ',') path)`: "v|bigint",
		`select polname from pg_policy union select 'b' union select 'a' union select 'b' order by 1`:               "a\nb",
		`select array[oid, 2], array(select 1 where false) from pg_database`:                                        "{1,2}|{}",
		`select extversion from pg_extension`:                                                                       "",
		`select current_setting('server_version_num')::int / 100, current_user, current_database(), current_schema`: "1500|ada|cubes|public",
	} {
		require.Equal(t, expected, c.runSimpleQuery(sql), sql)
	}
	var position int
	var nullable bool
	require.NoError(t, c.QueryRow(t.Context(), `select ordinal_position, is_nullable = 'YES' from information_schema.columns
		where table_name = $1 and column_name = $2`, "shop", "size").Scan(&position, &nullable))
	require.Equal(t, []any{4, true}, []any{position, nullable})

	c.requireError("42000", "function unheard_of", "select unheard_of(oid) from pg_class")
	c.requireError("42000", "cannot read shop", "select 1 from pg_class, shop")
	c.requireError("42000", "too large", "select 1 from pg_type"+strings.Repeat(", pg_type", 12))
}

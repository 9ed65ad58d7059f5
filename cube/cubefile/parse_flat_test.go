package cubefile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
)

const starSchemaYAML = `columns: {seller: int, kind: string, price: decimal(12,2), n: int, twice: {sql: total * 2}, total: {sql: price * n}}
filter: kind <> 'test'
lookups:
  - {name: countries, file: countries.csv, keys: {country: code}, columns: {continent: string}}
  - {name: sellers, file: sellers.csv, join: inner, keys: {seller: id}, columns: {id: int, tier: string, country: string}}
dimensions: [seller, tier]
derived: [continent]
measures: [sum(twice), max(price+1)]
`

func TestFlatTableIsTypedAndOrdered(t *testing.T) {
	c := mustParse(t, starSchemaYAML)
	var columns []string
	for _, column := range c.ListAllColumns()[len(c.Columns):] {
		columns = append(columns, column.Name+": "+column.Type.String())
	}
	require.Equal(t, []string{
		"continent: string", "tier: string", "country: string", "twice: decimal(18,2)", "total: decimal(18,2)", "price + 1: decimal(18,2)",
	}, columns)
	require.Equal(t, []string{"seller", "country", "continent", "price", "n", "total", "twice"}, c.ListColumnsWithDependencies("continent", "twice"))
	require.Equal(t, "max(price + 1)", c.Measures[2].String())

	decoded, err := cube.Decode(c.Encode())
	require.NoError(t, err)
	require.Equal(t, c, decoded)
}

func TestCommasInFlowMappingsArePreserved(t *testing.T) {
	c := mustParse(t, `columns: {a: string, b: {sql: concat(a, 'a', 'it''s, so', "a", a)}}`+"\ndimensions: [b]")
	require.Equal(t, `concat(a,'a','it''s, so',"a",a)`, c.Computed[0].SQL)
	_, err := parseCubeBody("columns: {a: string, b: {sql: length('x, y')}}\ndimensions: [b]")
	require.ErrorContains(t, err, "double quotes")
}

func TestFlatTableValidationErrors(t *testing.T) {
	for _, c := range []struct{ old, invalid, line, expected string }{
		{"price * n", "prise * n", "2", "did you mean price?"},
		{"price * n", "twice", "2", "computed from itself"},
		{"price * n", "price / n", "2", "round(…, 4)"},
		{"price * n", "sum(n)", "2", "not supported"},
		{"price * n", "n, type: date", "2", "cannot cast int to date"},
		{"price * n", "", "2", "needs an expression"},
		{"n: int", "n: {type: int, field: 4}", "2", "`seller: {type: …, field: …}`"},
		{"kind <> 'test'", "kind", "3", "must be a bool"},
		{"kind <> 'test'", "now() > '2026-01-01'", "3", "when it is read"},
		{"kind <> 'test'", "id > 0", "3", "use seller"},
		{"kind <> 'test'", "countries.tier = 'a'", "3", "not among the columns"},
		{"file: countries.csv, ", "", "5", "lacks the key file"},
		{"{country: code}", "{}", "5", "needs a key"},
		{"{country: code}", "{contry: code}", "5", "did you mean country?"},
		{"{country: code}", "{continent: code}", "5", "its own column continent"},
		{"continent: string", "continent: {type: string, field: 2}", "5", "`code: {type: …, field: …}`"},
		{"name: sellers", "name: Countries", "6", "two lookups"},
		{"inner", "outer", "6", "left, inner"},
		{"id: int", "id: string", "6", "the same type"},
		{"tier: string", "kind: string", "6", `"kind" as its path`},
		{"[seller, tier]", "[tier]", "8", "add country to the dimensions"},
		{"[continent]", "[kind]", "8", "only a lookup's column"},
		{"[continent]", "[tier]", "8", "listed twice"},
		{"price+1", "price/n", "9", "decimal places"},
		{"price+1", "sum(n)", "9", "not supported"},
	} {
		_, err := parseCubeBody(strings.Replace(starSchemaYAML, c.old, c.invalid, 1))
		require.ErrorContains(t, err, "t.yaml, line "+c.line+": ", c.invalid)
		require.ErrorContains(t, err, c.expected)
		require.NotContains(t, err.Error(), "\n", "expected one error message per invalid value")
	}
}

func TestCompareFlatTables(t *testing.T) {
	for _, c := range []struct{ old, changed, expected string }{
		{"kind <> 'test'", "(KIND!='test')", ""},
		{"price * n", "(Price*n)", ""},
		{"price+1", "(price + 1)", ""},
		{"file: sellers.csv", "file: new/sellers.parquet", ""},
		{"tier: string", "tier: {type: string, path: level}, city: string", ""},
		{"derived: [continent]", "", ""},
		{"{country: code}", "{tier: code}", ""},
		{"'test'", "'trial'", "the filter was `kind <> 'test'` and is now `kind <> 'trial'`"},
		{"filter: kind <> 'test'", "", "and is now none"},
		{"price * n", "price + n", "column total was `price * n` and is now `price + n`"},
		{"{sql: price * n}", `"decimal(18,2)"`, "is now read from the event"},
		{"kind: string", "kind: {sql: n::text}", "column kind was read from the event"},
		{"price+1", "price+2", "measure max(price + 1) was removed"},
		{"join: inner", "join: left", "the inner joins were sellers on seller = id and are now none"},
		{"{seller: id}", "{seller: number}", "tier was looked up in sellers on seller = id and is now looked up in sellers on seller = number"},
	} {
		err := cube.CheckCompatibility(mustParse(t, starSchemaYAML), mustParse(t, strings.Replace(starSchemaYAML, c.old, c.changed, 1)))
		if c.expected == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.expected)
		}
	}
}

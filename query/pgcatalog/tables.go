package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/query"
)

// The OIDs that PostgreSQL assigns to these objects.
const (
	catalogSchemaOID, publicSchemaOID = 11, 2200
	ownerOID, heapOID, firstTableOID  = 10, 2, 16384
)

type pgType struct {
	oid, arrayOID, length int
	name, sqlName         string
}

var pgTypes = []pgType{
	{16, 1000, 1, "bool", "boolean"}, {19, 1003, 64, "name", "name"}, {20, 1016, 8, "int8", "bigint"},
	{21, 1005, 2, "int2", "smallint"}, {23, 1007, 4, "int4", "integer"}, {25, 1009, -1, "text", "text"},
	{114, 199, -1, "json", "json"}, {701, 1022, 8, "float8", "double precision"}, {1082, 1182, 4, "date", "date"},
	{1184, 1185, 8, "timestamptz", "timestamp with time zone"}, {1700, 1231, -1, "numeric", "numeric"},
}

func getPostgresType(t vector.Type) pgType {
	return pgTypes[slices.IndexFunc(pgTypes, func(known pgType) bool { return known.name == expr.GetPostgresTypeName(t.Kind) })]
}

// getTypeModifier encodes a numeric's precision and scale as PostgreSQL's atttypmod.
func getTypeModifier(t vector.Type) int {
	if t.Kind != vector.Decimal {
		return -1
	}
	return int(t.Precision)<<16 + int(t.Scale) + 4
}

func formatType(oid, modifier int) any {
	for _, t := range pgTypes {
		if t.oid == oid && t.name == "numeric" && modifier > 0 {
			return fmt.Sprintf("numeric(%d,%d)", (modifier-4)>>16, (modifier-4)&0xffff)
		} else if t.oid == oid {
			return t.sqlName
		}
	}
	return nil
}

// tableMap holds the catalog by name. Values are nil, bool, int, string, or []any for an array.
type tableMap map[string]*Table

// addRow appends a row. fields alternates column names and values.
func (t tableMap) addRow(table string, fields ...any) {
	var names []string
	var row []any
	for field := range slices.Chunk(fields, 2) {
		names, row = append(names, field[0].(string)), append(row, field[1])
	}
	if t[table] == nil {
		t[table] = &Table{Names: names}
	}
	t[table].Rows = append(t[table].Rows, row)
}

func (s Session) buildTables() tableMap {
	t := tableMap{}
	t.addRow("pg_database", "oid", 1, "datname", s.Database, "datdba", ownerOID, "encoding", 6, "datcollate", "C.UTF-8",
		"datctype", "C.UTF-8", "datlocprovider", "c", "datistemplate", false, "datallowconn", true)
	t.addRow("pg_roles", "oid", ownerOID, "rolname", s.User, "rolsuper", false, "rolcanlogin", true, "rolinherit", true, "rolconnlimit", -1)
	t.addRow("pg_am", "oid", heapOID, "amname", "cube", "amtype", "t")
	for i, name := range []string{"pg_catalog", "public"} {
		t.addRow("pg_namespace", "oid", []int{catalogSchemaOID, publicSchemaOID}[i], "nspname", name, "nspowner", ownerOID)
		t.addRow("schemata", "catalog_name", s.Database, "schema_name", name, "schema_owner", s.User)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		t.addRow("pg_settings", "name", name, "setting", s.Settings[name])
	}
	for _, known := range pgTypes {
		t.addRow("pg_type", "oid", known.oid, "typname", known.name, "typnamespace", catalogSchemaOID, "typowner", ownerOID,
			"typlen", known.length, "typtype", "b", "typdelim", ",", "typrelid", 0, "typelem", 0, "typarray", known.arrayOID,
			"typinput", known.name+"in", "typnotnull", false, "typbasetype", 0, "typtypmod", -1, "typcollation", 0)
	}
	for i, c := range s.Cubes {
		names, types := query.ListCubeColumns(c.Cube)
		s.addCube(t, firstTableOID+i, c.Name, names, types)
	}
	return t
}

// addCube lists names in lower case: queries are case-insensitive, and clients need not quote lower-case names.
func (s Session) addCube(t tableMap, oid int, name string, columns []string, types []vector.Type) {
	name = strings.ToLower(name)
	t.addRow("pg_class", "oid", oid, "relname", name, "relnamespace", publicSchemaOID, "relowner", ownerOID, "relam", heapOID,
		"relkind", "r", "relpersistence", "p", "relnatts", len(columns), "relchecks", 0, "reloftype", 0, "reltablespace", 0,
		"reltoastrelid", 0, "relreplident", "d", "relhasindex", false, "relhasrules", false, "relhastriggers", false,
		"relhassubclass", false, "relrowsecurity", false, "relforcerowsecurity", false, "relispartition", false)
	t.addRow("pg_tables", "schemaname", "public", "tablename", name, "tableowner", s.User)
	t.addRow("tables", "table_catalog", s.Database, "table_schema", "public", "table_name", name, "table_type", "BASE TABLE")
	for i, column := range columns {
		column, known := strings.ToLower(column), getPostgresType(types[i])
		var precision, scale any
		if types[i].Kind == vector.Decimal {
			precision, scale = int(types[i].Precision), int(types[i].Scale)
		}
		t.addRow("pg_attribute", "attrelid", oid, "attname", column, "attnum", i+1, "atttypid", known.oid, "attlen", known.length,
			"atttypmod", getTypeModifier(types[i]), "attnotnull", false, "atthasdef", false, "attisdropped", false,
			"attidentity", "", "attgenerated", "", "attcollation", 0, "attstorage", "p", "attcompression", "", "attstattarget", -1)
		t.addRow("columns", "table_catalog", s.Database, "table_schema", "public", "table_name", name, "column_name", column,
			"ordinal_position", i+1, "column_default", nil, "is_nullable", "YES", "data_type", known.sqlName,
			"numeric_precision", precision, "numeric_scale", scale, "udt_name", known.name)
	}
}

package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
)

func formatKylinTable(name string, source int, columns ...string) string {
	for i, column := range columns {
		parts := append(strings.Fields(column), "")
		columns[i] = fmt.Sprintf(`{"name": %q, "datatype": %q, "comment": %q}`, parts[0], parts[1], parts[2])
	}
	return fmt.Sprintf(`{"database": "DB", "name": %q, "source_type": %d, "columns": [%s]}`, name, source, strings.Join(columns, ", "))
}

func formatKylinMeasure(name, function, returnType string, columns ...string) string {
	parameter := "null"
	for i := len(columns) - 1; i >= 0; i-- {
		parameter = fmt.Sprintf(`{"type": "column", "value": %q, "next_parameter": %s}`, columns[i], parameter)
	}
	return fmt.Sprintf(`{"name": %q, "function": {"expression": %q, "returntype": %q, "parameter": %s}}`, name, function, returnType, parameter)
}

// kylinTrips is a snowflake schema that joins one table under two aliases.
var kylinTrips = map[string]string{
	"trips.json":   formatKylinTable("TRIPS", 0, "DAY date", "ORIGIN int", "UNUSED binary", "TARGET int", "FARE decimal(20,2)", "RIDER string", "CLASS char(1)"),
	"stops.json":   formatKylinTable("STOPS", 0, "ID bigint", "NAME string", "ZONE string"),
	"zones.json":   formatKylinTable("ZONES", 0, "CODE string", "LABEL string"),
	"DB.TRIPS.csv": "2026-03-01,1,,2,1.50,ann,a\n2026-03-01,2,,1,2.25,bo,a\n2026-03-02,1,,9,4,ann,b\n2026-03-02,9,,1,8,cy,a\n2026-03-02,1,,1,16,cy,x\n",
	"DB.STOPS.csv": "1,Quay,N\n2,Mill,S\n",
	"DB.ZONES.csv": "N,Nord\nS,S\xfcd\n",
	"model.json": `{"name": "m", "fact_table": "DB.TRIPS", "filter_condition": "TRIPS.CLASS <> \"x\" AND RIDER <> 'TRIPS.DAY'", "lookups": [
		{"table": "DB.STOPS", "alias": "A", "join": {"type": "inner", "primary_key": ["A.ID"], "foreign_key": ["TRIPS.ORIGIN"]}},
		{"table": "DB.STOPS", "alias": "B", "join": {"type": "LEFT", "primary_key": ["B.ID"], "foreign_key": ["TRIPS.TARGET"]}},
		{"table": "DB.ZONES", "join": {"type": "inner", "primary_key": ["CODE"], "foreign_key": ["A.ZONE"]}}]}`,
	"cube.json": `{"name": "trips", "model_name": "m", "retention_range": 86400000, "cuboid_black_list": [3],
		"dimensions": [{"table": "B", "derived": ["NAME"]}],
		"rowkey": {"rowkey_columns": [{"column": "DAY"}, {"column": "TRIPS.TARGET", "isShardBy": true}, {"column": "LABEL"}, {"column": "A.NAME"}, {"column": "B.ID"}]},
		"aggregation_groups": [{"includes": ["DAY", "TARGET", "LABEL", "A.NAME"],
			"select_rule": {"mandatory_dims": ["DAY"], "hierarchy_dims": [["ZONES.LABEL", "A.NAME"]], "dim_cap": 2}}],
		"mandatory_dimension_set_list": [["B.ID"]],
		"override_kylin_properties": {"kylin.cube.algorithm": "layer", "kylin.job.sampling-percentage": "50", "kylin.other": "1"},
		"measures": [` + strings.Join([]string{
		`{"name": "N", "function": {"expression": "COUNT", "parameter": {"type": "constant", "value": "1"}}}`,
		formatKylinMeasure("F", "SUM", "decimal(20,2)", "TRIPS.FARE"), formatKylinMeasure("R", "COUNT_DISTINCT", "bitmap", "RIDER"),
		formatKylinMeasure("H", "COUNT_DISTINCT", "hllc12", "RIDER"), formatKylinMeasure("T", "TOP_N", "topn(50,4)", "FARE", "RIDER"),
		formatKylinMeasure("E", "EXTENDED_COLUMN", "extendedcolumn(9)", "TARGET", "B.ZONE"), formatKylinMeasure("P", "PERCENTILE", "percentile(100)", "FARE"),
		formatKylinMeasure("PAIRS", "COUNT_DISTINCT", "hllc(10)", "RIDER", "DAY"), formatKylinMeasure("ODD", "SUM", "bigint", "RIDER"),
	}, ", ") + `]}`,
}

func TestInitConvertsAKylinStarSchema(t *testing.T) {
	enterTempDirectory(t, kylinTrips)
	c, notes := initCube(t, "cube.json")
	require.Equal(t, []string{"day", "target", "label", "a_name", "b_id"}, c.ListDimensionNames(c.GetBaseCuboid()))
	require.Equal(t, []cube.CuboidID{0b11111, 0b11000, 0b10110, 0b10100, 0b10000, 0b00001}, c.GetLattice().Cuboids)
	require.Equal(t, cube.Build{Algorithm: cube.Layered, ShardBy: "target", SamplingPercent: 50}, c.Build)
	require.Equal(t, "[count(*) sum(fare) count(distinct rider) approx_count_distinct(rider, 12) approx_top(rider, fare, 50) any_value(b_zone) approx_percentile(fare)]",
		fmt.Sprint(c.Measures))
	for _, expectedNote := range []string{"fare is decimal(18,2)", "dim_cap 2", "PAIRS is left out", "ODD is left out", "kylin.other", "retention_range", "black_list", "windows-1252"} {
		require.Contains(t, notes, expectedNote)
	}
	require.Contains(t, runStreamcube(t, "load", "cube.yaml", "DB.TRIPS.csv").stdout, "Loaded 3 events")
	require.Equal(t, "Nord,Mill,2,1.50\nSüd,Quay,1,2.25\nNord,,,4.00", queryCSVRows(t, "select label, b_name, b_id, sum(fare) from trips group by 1, 2, 3 order by 4"))
}

func TestInitConvertsAKylinStream(t *testing.T) {
	enterTempDirectory(t, map[string]string{
		"table.json": formatKylinTable("CLICKS", 1, "seen timestamp", "at bigint", "user_age int user|age", "hour_start timestamp", "day_start date"),
		"kafka.json": `{"name": "DB.CLICKS", "topic": "clicks", "clusters": [], "parserProperties": "tsColName=at;separator=_"}`,
		"model.json": `{"name": "m", "fact_table": "DB.CLICKS"}`,
		"cube.json": `{"name": "c", "model_name": "m", "retention_range": 90000000,
			"rowkey": {"rowkey_columns": [{"column": "HOUR_START"}, {"column": "DAY_START"}, {"column": "USER_AGE"}]}}`,
	})
	c, _ := initCube(t, ".")
	require.Equal(t, []any{[]string{"clicks"}, "at", 48 * time.Hour}, []any{c.Topics, c.TimeColumn, c.Retention})
	require.Equal(t, "at timestamp; user_age int", formatColumnTypes(c))
	require.Equal(t, []string{"user", "age"}, c.Columns[1].Path)
	require.Len(t, c.GetLattice().Cuboids, 6)
}

func TestInitReportsInvalidKylinMetadata(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, expectedError string }{
		{"model.json", `"name": "m"`, `"name": "other"`, "the model m is not beside the cube"},
		{"zones.json", "ZONES", "AREAS", "the table DB.ZONES is not beside the cube"},
		{"cube.json", `"column": "LABEL"`, `"column": "NOPE"`, "has the column NOPE"},
		{"cube.json", `"dim_cap": 2`, `"dim_cap": "two"`, "is not as Kylin 2 or 3 writes it"},
		{"model.json", `["CODE"]`, `[]`, "foreign keys"},
	} {
		files := maps.Clone(kylinTrips)
		files[c.file] = strings.Replace(files[c.file], c.old, c.replacement, 1)
		enterTempDirectory(t, files)
		require.Contains(t, runStreamcube(t, "init", "cube.json").stderr, c.expectedError)
	}
}

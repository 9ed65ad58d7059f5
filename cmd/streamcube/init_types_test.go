package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/stretchr/testify/require"

	"streamcube/test/testbed"
)

func TestInitProposesExactTypes(t *testing.T) {
	for _, c := range []struct{ values, expectedTypes, expectedSum string }{
		{"1.5 2.25", "k string; v decimal(18,6)", "3.750000"},
		{"0.00000001 21.5", "k string; v decimal(18,8)", "21.50000001"},
		{"1234567890123456.78 0.01", "k string; v decimal(18,2)", "1234567890123456.79"},
		{"0.100000000000000000 0.200000000000000000", "k string; v decimal(18,12)", "0.300000000000"},
		{"1.5 NaN 2", "k string; v decimal(18,6)", "3.500000"},
		{"0.30000000000000004 1", "k string; v float", "1.3"},
		{"12.123456789012345678 1", "k string", ""},
	} {
		actual, _ := initAndLoad(t, "t.csv", "k,v\nx,"+strings.ReplaceAll(c.values, " ", "\nx,"))
		require.Equal(t, c.expectedTypes, formatColumnTypes(actual), c.values)
		if c.expectedSum != "" {
			require.Equal(t, c.expectedSum, queryCSVRows(t, "select sum(v) from t"))
		}
	}
}

func TestInitKeepsANumberColumnWithNaN(t *testing.T) {
	enterTempDirectory(t, map[string]string{"t.jsonl": `{"k":"x","v":1.5}` + "\n" + `{"k":"x","v":NaN}` + "\n" + `{"k":"x","v":"-Infinity"}`})
	c, notes := initCube(t, "t.jsonl")
	require.Equal(t, "k string; v decimal(18,6)", formatColumnTypes(c))
	require.Contains(t, notes, "--skip-bad")
}

func TestInitKeepsAWideDecimalExact(t *testing.T) {
	wide := &arrow.Decimal128Type{Precision: 38, Scale: 18}
	schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.BinaryTypes.String}, {Name: "v", Type: wide}, {Name: "w", Type: wide}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, unscaled := range []int64{1e17, 2e18} {
		builder.Field(0).(*array.StringBuilder).Append("x")
		builder.Field(1).(*array.Decimal128Builder).Append(decimal128.FromI64(unscaled))
		builder.Field(2).(*array.Decimal128Builder).Append(decimal128.FromI64(unscaled + 1))
	}
	var stream strings.Builder
	writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	require.NoError(t, writer.Write(builder.NewRecord()))
	require.NoError(t, writer.Close())
	c, notes := initAndLoad(t, "t.arrows", stream.String())
	require.Equal(t, "k string; v decimal(18,12)", formatColumnTypes(c))
	require.Contains(t, notes, "w is left out")
	require.Equal(t, "2.100000000000", queryCSVRows(t, "select sum(v) from t"))
}

func TestInitSumsNoTimesOrIDs(t *testing.T) {
	var events strings.Builder
	for i := range 6 {
		fmt.Fprintf(&events, `{"op":"c","ts_ms":%d,"source":{"ts_us":%[1]d000,"lsn":%d,"txId":%[2]d},"modified":%[1]d,"deleted_at":%d,`+
			`"orderid":%[2]d,"id_shop":%[2]d,"user_id":%[2]d.0,"year":2026.0,"hour":20260301093%[4]d,"paid":%[2]d,"latency_ms":%[2]d}`+"\n",
			1772357400000+i*1000, i*i*7, i%2*1772357400, i)
	}
	c, _ := initAndLoad(t, "t.jsonl", events.String())
	require.Equal(t, "ts_ms", c.TimeColumn)
	var sums []string
	for _, m := range c.Measures {
		if call := fmt.Sprint(m); strings.HasPrefix(call, "sum(") {
			sums = append(sums, call)
		}
	}
	require.Equal(t, []string{"sum(paid)", "sum(latency_ms)"}, sums)
}

func TestInitReadsCompactTimes(t *testing.T) {
	for number, format := range map[string]string{"2026030109": " %Y%m%d%H", "202603010900": " %Y%m%d%H%M", "20260301090000": " %Y%m%d%H%M%S", "1772355600": ""} {
		c, _ := initAndLoad(t, "t.csv", "k,ts\nx,"+number)
		require.Equal(t, "k string; ts timestamp"+format, formatColumnTypes(c))
		require.Equal(t, "2026-03-01T09:00:00Z", queryCSVRows(t, "select hour_start from t group by 1"))
	}
}

func TestInitOmitsTimestampColumnWhenUsingKafkaTime(t *testing.T) {
	enterTempDirectory(t, nil)
	topic := testbed.NewTopic(t, testbed.GetBrokers(t), 1)
	topic.ProduceRecords(0, []byte(`{"expires":"2026-03-01T09:30:00Z","v":1}`), []byte(`{"expires":"2026-03-01T09:30:00Z","v":2}`))
	c, _ := initCube(t, "--topic", topic.Name, "--brokers", topic.Brokers[0])
	require.Equal(t, "v int", formatColumnTypes(c))
}

func TestUnconvertedKylinFilterFailsValidation(t *testing.T) {
	for _, condition := range []string{"RIDER RLIKE", "ORIGIN / 2 > 0 AND RIDER <>", "substr(RIDER, 0, 2) <>"} {
		files := maps.Clone(kylinTrips)
		files["model.json"] = strings.Replace(files["model.json"], "RIDER <>", condition, 1)
		enterTempDirectory(t, files)
		converted := runStreamcube(t, "init", "cube.json", "--out", "cube.yaml")
		require.Equal(t, exitSuccess, converted.status, converted.stderr)
		require.Contains(t, converted.stderr, "not valid until you rewrite its `filter`")
		loaded := runStreamcube(t, "load", "cube.yaml", "DB.TRIPS.csv")
		require.NotEqual(t, exitSuccess, loaded.status)
		require.Contains(t, loaded.stderr, "filter")
	}
}

func TestInitKeepsVersionsAndCodesAsText(t *testing.T) {
	c, _ := initAndLoad(t, "t.csv", "version,code,v\n1.1,1E5,1\n1.10,100000,2\n")
	require.Equal(t, "version string; code string; v int", formatColumnTypes(c))
	require.Equal(t, "2", queryCSVRows(t, "select sum(v) from t where version = '1.10' and code = '100000'"))
}

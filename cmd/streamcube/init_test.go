package main

import (
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"streamcube/cube"
	"streamcube/test/testbed"
)

// initCube writes cube.yaml, and returns its cube and the notes.
func initCube(t *testing.T, args ...string) (*cube.Cube, string) {
	t.Helper()
	result := runStreamcube(t, append([]string{"init", "--out", "cube.yaml"}, args...)...)
	require.Equal(t, exitSuccess, result.status, result.stderr)
	text, err := os.ReadFile("cube.yaml")
	require.NoError(t, err)
	require.NoError(t, testbed.CheckSchema(t, text), "%s", text)
	return testbed.ParseCube(t, string(text)), result.stderr
}

// initAndLoad proposes a cube from a file, and requires that the file then loads without rejects.
func initAndLoad(t *testing.T, name, content string) (*cube.Cube, string) {
	t.Helper()
	enterTempDirectory(t, map[string]string{name: content})
	c, notes := initCube(t, name)
	require.NoDirExists(t, "streamcube-data")
	loaded := runStreamcube(t, "load", "cube.yaml", name)
	require.Equal(t, exitSuccess, loaded.status, loaded.stderr)
	require.NotContains(t, loaded.stderr, "No event had a value")
	return c, notes
}

func queryCSVRows(t *testing.T, sql string) string {
	t.Helper()
	result := runStreamcube(t, "query", "--format", "csv", sql)
	require.Equal(t, exitSuccess, result.status, result.stderr)
	_, rows, _ := strings.Cut(strings.ReplaceAll(result.stdout, "\r", ""), "\n")
	return strings.TrimSpace(rows)
}

func formatColumnTypes(c *cube.Cube) string {
	var types []string
	for _, column := range c.Columns {
		types = append(types, strings.TrimSpace(fmt.Sprint(column.Name, " ", column.Type, " ", column.Format)))
	}
	return strings.Join(types, "; ")
}

func TestInitAssignsFieldRoles(t *testing.T) {
	var events strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		city := random.IntN(40)
		fmt.Fprintf(&events, `{"event_id": "e%d", "ts": %d, "country": "c%d", "city": "t%d", "status": %d, "user": {"id": %d}, `+
			`"price": 1.5, "items": 2, "tags": [], "app": "shop", "lat": 1.%[1]d}`+"\n",
			i, 1772357400000+i*60_000, city/10, city, 200+random.IntN(2), i%500)
	}
	c, _ := initAndLoad(t, "shop-2026.jsonl", events.String())
	require.Equal(t, "ts timestamp; country string; city string; status int; user_id int; price decimal(18,6); items int", formatColumnTypes(c))
	require.Equal(t, []string{"day_start", "hour_start", "city", "country", "status"}, c.ListDimensionNames(c.GetBaseCuboid()))
	require.Len(t, c.GetLattice().Cuboids, 3*3*2)
	require.Equal(t, "2000,3000.000000,4000,500", queryCSVRows(t, "select count(*), sum(price), sum(items), count(distinct user_id) from shop_2026"))
	require.NotContains(t, runStreamcube(t, "plan", "cube.yaml", "shop-2026.jsonl").stdout, "Advice")
}

func TestInitLimitsCuboidCount(t *testing.T) {
	var events strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		event := map[string]string{}
		for key := range 80 {
			event[fmt.Sprint("f", key)] = fmt.Sprint("v", random.IntN(30))
		}
		require.NoError(t, json.NewEncoder(&events).Encode(event))
	}
	c, _ := initAndLoad(t, "wide.jsonl", events.String())
	require.Less(t, len(c.GetLattice().Cuboids), 256)
	require.NotContains(t, runStreamcube(t, "plan", "cube.yaml", "wide.jsonl").stdout, "Advice")
}

func TestInitReadsText(t *testing.T) {
	for _, c := range []struct{ name, content, types, note string }{
		{"a.csv", "k,d\nx,03/04/2026\ny,05/04/2026\n", "k string; d string", "day or the month first"},
		{"a.csv", "k,d\nx,03.04.2026 09:30\n", "k string; d string", "day or the month first"},
		{"a.csv", "k,d\nx,03/04/2026\ny,13/4/2026\n", "k string; d timestamp %d/%m/%Y", ""},
		{"a.csv", "k,d\nx,3/4/2026 9:30 AM\ny,4/13/2026 1:00 PM\n", "k string; d timestamp %m/%d/%Y %I:%M %p", ""},
		{"a.csv", "k,d\nx,13/04/2026\ny,04/13/2026\n", "k string; d string", ""},
		{"a.csv", "k,day\nx,20260301\n", "k string; day timestamp %Y%m%d", ""},
		{"a.csv", "\ufeffSales;;\r\n\r\nk;Unit Price;zip\r\nx;1.234,5;01234\r\ny;NA;99999\r\n", "k string; Unit_Price decimal(18,6); zip string", ""},
		{"a.csv", "k;v\nx;1,234\n", "k string; v string", "thousands or decimals"},
		{"a.csv", "k,price\nx,$12.50\ny,\"3,20 €\"\n", "k string; price string", "has a currency sign"},
		{"a.csv", "k,ts\nx,46109.045\n", "k string", "a spreadsheet's date"},
		{"a.csv", "k,k,,v,j\na,b,c,1,x\n", "v int; j string", ""},
		{"a.csv", "caf\xe9,v\n\xe9t\xe9,1\n", "café string; v int", "windows-1252"},
		{"a.txt", "x\t1\ny\t2\n", "column_1 string; column_2 int", "no header"},
		{"a.csv", "k\nx\n", "k string", ""},
		{"a.csv", "v\n1\n", "v int", "No field looks like a dimension"},
		{"a.json", `[{"k": true, "v": 1e3, "big": 99999999999999999999, "price": 3}]`, "k bool; v float; big string; price decimal(18,6)", ""},
		{"a.json", `{"k": "x", "v": 1, "m": 1}{"K": "y", "V": 0.123456, "m": {"n": 2}}`, "k string; v decimal(18,6); m_n int", ""},
		{"a.json", `{"k": "x", "at": "2026-03-01T09:30:00Z"}{"k": "y"}`, "k string", "at is not the event time"},
		{"a.csv", "v\n1\n2\n3\n4\n#REF!\n", "v string", `"#REF!", though most are numbers`},
		{"a.csv", "d\n2026-03-01\n2026-03-02\n2026-03-03\n2026-03-04\nsoon\n", "d string", `"soon", though most are timestamps`},
	} {
		actual, notes := initAndLoad(t, c.name, c.content)
		require.Equal(t, c.types, formatColumnTypes(actual), c.content)
		require.Contains(t, notes, c.note)
	}
}

func TestInitEscapesKeys(t *testing.T) {
	keys := []string{
		"order", "null", "a.b", "a_b", "day_start", "x\nfilter: 'false'", "x\u2028filter: 'false'", `") + sum("x`, "#", "{a: [b]}", "&x", "1",
		"\x1b[2J", "current_role", strings.Repeat("é", 40),
	}
	event := map[string]any{"k": "x", "list\nfilter: 'false'": []int{}, "": 1}
	for i, key := range keys {
		event[key] = i + 1
	}
	line, err := json.Marshal(event)
	require.NoError(t, err)
	c, notes := initAndLoad(t, "select.jsonl", string(line))
	require.NotContains(t, notes, "\x1b")
	require.Len(t, c.Measures, 1+len(keys))
	for _, column := range c.Columns {
		if column.Name != "k" {
			require.Equal(t, fmt.Sprint(event[column.Path[0]]), queryCSVRows(t, `select sum("`+column.Name+`") from select_events`))
		}
	}
}

func TestInitReadsTypedFiles(t *testing.T) {
	const types = "ts timestamp; zip string; v float; price decimal(18,6); user_id int"
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "ts", Type: arrow.FixedWidthTypes.Timestamp_ms}, {Name: "zip", Type: arrow.BinaryTypes.String},
		{Name: "v", Type: arrow.PrimitiveTypes.Float64}, {Name: "price", Type: &arrow.Decimal128Type{Precision: 12, Scale: 6}},
		{Name: "user", Type: arrow.StructOf(arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64})},
		{Name: "tags", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64)},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"ts": "2026-03-01 09:30:00", "zip": "123", "v": 2, "price": "0.25", "user": {"id": 7}, "tags": [1]}]`))
	require.NoError(t, err)

	var stream, parquetFile, container strings.Builder
	streamWriter := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	require.NoError(t, streamWriter.Write(record))
	require.NoError(t, streamWriter.Close())
	type row struct {
		Time  int64   `parquet:"ts,timestamp(millisecond)"`
		Zip   string  `parquet:"zip"`
		V     float64 `parquet:"v"`
		Price int64   `parquet:"price,decimal(6:12)"`
		User  struct {
			ID int64 `parquet:"id"`
		} `parquet:"user"`
		Tags []int64 `parquet:"tags,list"`
	}
	require.NoError(t, parquet.Write(&parquetFile, []row{{Time: 1772357400000, Zip: "123", V: 2, Price: 250_000, Tags: []int64{1}}}))
	containerWriter, err := ocf.NewWriter(&container, avro.MustParse(typedAvroSchema))
	require.NoError(t, err)
	require.NoError(t, containerWriter.Encode(typedAvroEvent))
	require.NoError(t, containerWriter.Close())

	for name, content := range map[string]string{"t.arrows": stream.String(), "t.parquet": parquetFile.String(), "t.avro": container.String()} {
		c, _ := initAndLoad(t, name, content)
		require.Equal(t, types, formatColumnTypes(c), name)
		require.Equal(t, "2026-03-01T09:00:00Z,123,0.250000,1", queryCSVRows(t, "select hour_start, zip, sum(price), count(distinct user_id) from t group by 1, 2"))
	}
}

const typedAvroSchema = `{"type": "record", "name": "Event", "fields": [
	{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "zip", "type": ["null", "string"]},
	{"name": "v", "type": "double"}, {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 6}},
	{"name": "user", "type": {"type": "record", "name": "User", "fields": [{"name": "id", "type": "long"}, {"name": "friend", "type": ["null", "User"]}]}},
	{"name": "tags", "type": {"type": "array", "items": "long"}}]}`

var typedAvroEvent = map[string]any{
	"ts": int64(1772357400000), "zip": "123", "v": 2.0, "price": big.NewRat(1, 4), "user": map[string]any{"id": int64(7), "friend": nil}, "tags": []int64{1},
}

func TestInitErrors(t *testing.T) {
	enterTempDirectory(t, map[string]string{"a.jsonl": `{"k": "x"}`, "mine.yaml": "mine", "empty.jsonl": "", "lists.jsonl": `{"a": []}`, "bad.jsonl": "{x", "a.bin": "\x01\x00"})
	for line, expected := range map[string]string{
		"a.jsonl --out mine.yaml": "exists", "empty.jsonl": "no event", "lists.jsonl": "no field", "bad.jsonl": "not valid JSON", "a.bin": "neither text",
		"": "either a file", "--topic t": "--brokers",
	} {
		result := runStreamcube(t, strings.Fields("init "+line)...)
		require.NotEqual(t, exitSuccess, result.status, line)
		require.Contains(t, result.stderr, expected)
		require.Empty(t, result.stdout)
	}
	existing, _ := os.ReadFile("mine.yaml")
	require.Equal(t, "mine", string(existing))
}

func TestInitSamplesATopic(t *testing.T) {
	for message, types := range map[string]string{`{"k": "x", "v": 2}`: "k string; v int", "x,2": "column_1 string; column_2 int"} {
		enterTempDirectory(t, nil)
		topic := testbed.NewTopic(t, testbed.GetBrokers(t), 3)
		topic.ProduceRecords(0, []byte(message), nil, []byte("{broken"))
		topic.ProduceRecords(2, []byte(message), []byte(message))
		c, notes := initCube(t, "--topic", topic.Name, "--brokers", topic.Brokers[0])
		require.Equal(t, types, formatColumnTypes(c))
		require.Contains(t, notes, "1 of the sample's records cannot be read")
		runResult := runStreamcube(t, "run", "cube.yaml", "--brokers", topic.Brokers[0], "--until-caught-up")
		require.Equal(t, exitSuccess, runResult.status, runResult.stderr)
		require.Equal(t, "3,6", queryCSVRows(t, fmt.Sprintf("select count(*), sum(%s) from %s", c.Columns[1].Name, c.Name)))
	}
}

package decode

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

func newCube(t testing.TB, text string) *cube.Cube {
	t.Helper()
	c, err := cubefile.Parse("t.yaml", []byte("name: t\n"+text))
	require.NoError(t, err)
	return c
}

// flushAsText returns the split's rows as text: dimensions, then inputs.
func flushAsText(d *Decoder) []string {
	c, rows, record := d.cube, make([]string, d.Len()), d.Flush()
	appendValue := func(row int, v *vector.Vector, i int) {
		text := string(v.FormatValue(nil, i, c.Zone))
		if v.IsNull(i) {
			text = "∅"
		}
		rows[row] += "|" + text
	}
	for row := range rows {
		for i, dimension := range c.Dimensions {
			column := vector.NewDictionaryColumnFromArrow(record.Column(i), dimension.Type)
			appendValue(row, column.Values, int(column.Codes[row]))
		}
		for i, input := range c.ListMeasureInputs() {
			appendValue(row, vector.NewVectorFromArrow(record.Column(len(c.Dimensions)+i), input.Type), row)
		}
		rows[row] = rows[row][1:]
	}
	return rows
}

const plainCube = `
columns: {d: string, id: {type: string, path: user.id}, dotted: {type: int, path: [a.b]}, v: int}
dimensions: [d, id, dotted]
measures: [sum(v)]`

func TestDecodeJSONRecords(t *testing.T) {
	d := New(newCube(t, plainCube))
	for record, expected := range map[string]string{
		`{}`:                                         "∅|∅|∅|∅",
		`{"d":"","v":null,"user":null}`:              "|∅|∅|∅",
		`{"d":7,"v":"12","user":{"id":true}}`:        "7|true|∅|12",
		`{"a.b":1,"a":{"b":2},"user":[{"id":1}]}`:    "∅|∅|1|∅",
		`{"D":"\u5317\n\ud83d\ude00","\u0076":3.0}`:  "北\n😀|∅|∅|3",
		`{"d":"exact","D":"other","V":1,"v":2}`:      "exact|∅|∅|2",
		`{"v":"bad","v":2,"d":"a","d":null}`:         "∅|∅|∅|2",
		`{"user":{"id":"a"},"user":{"name":"b"}}`:    "∅|∅|∅|∅",
		`{"x":{"d":"inner"},"y":"` + "\xff" + `"}`:   "∅|∅|∅|∅",
		"\ufeff {\r\n \"v\" : -1 ,\"d\":\"é\"\n}\n":  "é|∅|∅|-1",
		`[{"v":1}, {"v":2}]`:                         "∅|∅|∅|1 ∅|∅|∅|2",
		`{"v":1}{"d":"a"}` + "\n" + `[ {"v":3} ] []`: "∅|∅|∅|1 a|∅|∅|∅ ∅|∅|∅|3",
		`[]`: "",
	} {
		for range 2 { // the second iteration uses the cached layout
			events, err := d.DecodeRecord([]byte(record), time.Time{})
			require.NoError(t, err, record)
			require.EqualValues(t, d.Len(), events.Kept)
			require.Equal(t, expected, strings.Join(flushAsText(d), " "), record)
		}
	}
}

func TestRejectedRecordDoesNotChangeTheSplit(t *testing.T) {
	d := New(newCube(t, plainCube))
	_, err := d.DecodeRecord([]byte(`{"d":"a","v":1}`), time.Time{})
	require.NoError(t, err)
	size := d.GetMemorySize()
	for record, cause := range map[string]string{
		``:                             "no event",
		`null`:                         "must be a JSON object",
		`[{"d":"b"},5]`:                "must be a JSON object",
		`{"d":"b","v":1`:               "ends too soon",
		`{"d":"b","v":01}`:             "not valid JSON",
		`{"d":"b","v":1}x`:             "not valid JSON",
		`{"d":"b","v":1.5}`:            `column v: "1.5" is not a whole number`,
		`{"d":{},"v":1}`:               "column d: the value is an object",
		`{"d":"b\u4e","v":1}`:          "not valid JSON",
		"{\"d\":\"b\tc\",\"v\":1}":     "not valid JSON",
		"{\"d\":\"b\xe9\",\"v\":1}":    "not UTF-8",
		`[{"d":"b"},{"d":"c","v":[]}]`: "event 2 of 2: column v",

		`{"d":"` + strings.Repeat("x", scalar.MaxValueBytes+1) + `"}`: "64 KiB",
		`{"x":"` + strings.Repeat("x", MaxRecordBytes) + `"}`:         "16 MiB",
		`{"x":` + strings.Repeat("[", 1<<20):                          "10,000 levels",
		strings.Repeat(`{}`, MaxEventsInRecord+1):                     "more events",
	} {
		_, err := d.DecodeRecord([]byte(record), time.Time{})
		require.ErrorContains(t, err, cause)
		require.Less(t, len(err.Error()), 300)
	}
	require.Equal(t, size, d.GetMemorySize())
	require.Equal(t, []int64{0, 1, 1, 0}, d.TakeStatistics().MissingCounts)
	require.Equal(t, []string{"a|∅|∅|1"}, flushAsText(d))
}

func TestEventTime(t *testing.T) {
	d := New(newCube(t, "columns: {ts: timestamp}\ntime: {column: ts, zone: Asia/Kolkata}\ndimensions: [day_start, hour_start]"))
	d.Cutoff = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	events, err := d.DecodeRecord([]byte(`{"ts":"2024-01-31T18:45:00Z"} {"ts":"2023-12-31T23:59:59Z"}
		{"ts":"2024-01-31T18:15:00Z"} {"ts":"2024-02-01 00:59"}`), time.Time{})
	require.NoError(t, err)
	require.Equal(t, EventCounts{Kept: 3, Expired: 1}, events)
	require.Equal(t, []string{
		"2024-02-01T00:00:00+05:30|2024-02-01T00:00:00+05:30",
		"2024-01-31T00:00:00+05:30|2024-01-31T23:00:00+05:30",
		"2024-02-01T00:00:00+05:30|2024-02-01T00:00:00+05:30",
	}, flushAsText(d))
	_, err = d.DecodeRecord([]byte(`{"ts":null}`), time.Now())
	require.ErrorContains(t, err, "event time is missing")
}

func TestKafkaTimestampIsTheDefaultEventTime(t *testing.T) {
	d := New(newCube(t, "columns: {v: int}\ndimensions: [minute_start]"))
	for _, unusable := range []time.Time{{}, time.UnixMilli(-1), time.UnixMilli(1 << 62)} {
		_, err := d.DecodeRecord([]byte(`{}`), unusable)
		require.ErrorContains(t, err, "time.column")
	}
	_, err := d.DecodeRecord([]byte(`{}`), time.Unix(90, 0))
	require.NoError(t, err)
	require.Equal(t, []string{"1970-01-01T00:01:00Z"}, flushAsText(d))
}

const shopCube = `
columns: {ts: timestamp, country: string, channel: string, device: string, status: string, price: decimal(12,2), quantity: int}
time: {column: ts}
dimensions: [day_start, hour_start, country, channel, device, status]
measures: [sum(price), sum(quantity)]`

// generateOrders returns events of about 270 bytes, of whose 13 keys shopCube reads 7.
func generateOrders(n int) (records [][]byte) {
	random := newRandom()
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for i := range n {
		records = append(records, fmt.Appendf(nil, `{"ts":%q,"order_id":%d,"user_id":"u%07x","country":"country-%02d",`+
			`"channel":%q,"device":%q,"category":"category-%02d","brand":"brand-%03d","payment":%q,"status":%q,`+
			`"price":%.2f,"quantity":%d,"note":"standard delivery"}`,
			time.UnixMilli(1772323200000+120*int64(i)).UTC().Format("2006-01-02T15:04:05.000Z"), 1_000_000_000+i, random.IntN(1<<28),
			random.IntN(50), pick("web", "store", "app", "partner"), pick("android", "ios", "desktop"), random.IntN(40), random.IntN(500),
			pick("card", "voucher", "transfer"), pick("paid", "refunded", "cancelled"), random.ExpFloat64()*50, 1+random.IntN(5)))
	}
	return records
}

func TestDecodingDoesNotAllocatePerEvent(t *testing.T) {
	d, records := New(newCube(t, shopCube)), generateOrders(10_000)
	allocations := testing.AllocsPerRun(1, func() {
		for _, record := range records {
			_, _ = d.DecodeRecord(record, time.Time{})
		}
	})
	require.Equal(t, 2*len(records), d.Len()) // AllocsPerRun adds a warm-up run
	require.Less(t, allocations, 100.0)
}

func BenchmarkDecode(b *testing.B) {
	d, records := New(newCube(b, shopCube)), generateOrders(1<<16)
	b.SetBytes(int64(len(records[0])))
	for i := 0; b.Loop(); i++ {
		if _, err := d.DecodeRecord(records[i%len(records)], time.Time{}); err != nil {
			b.Fatal(err)
		}
		if d.Len() == 1<<18 {
			d.Flush()
		}
	}
}

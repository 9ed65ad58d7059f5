package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

// Parquet is decoded column by column, with a fallback to rows when a row is bad, expired or filtered.
func TestParquetLoadEqualsJSONLoad(t *testing.T) {
	const cube = `
columns: {ts: timestamp, city: string, shop: int, price: "decimal(4,2)", customer: string, never: int}
time: {column: ts, zone: Asia/Kolkata}
dimensions: [hour_start, city, shop]
measures: [sum(price), count(price), max(customer), count(distinct customer), sum(never)]
retention: 30d
`
	jsonLines, parquetFile := generateEdgeCaseEvents(t, 30_000)
	for _, filter := range []string{"", "filter: shop <> 1"} {
		enterTempDirectory(t, map[string]string{"t.yaml": "name: t" + cube + filter, "a.jsonl": jsonLines, "a.parquet": parquetFile})
		var outputs [2]string
		for i, file := range []string{"a.jsonl", "a.parquet"} {
			data := fmt.Sprint("--data=", i)
			loaded := runStreamcube(t, data, "load", "--skip-bad", "t.yaml", file)
			require.Contains(t, loaded.stderr, "bad records")
			require.Contains(t, loaded.stderr, "No event had a value for never")
			_, notes, _ := strings.Cut(loaded.stderr, "\n") // the first line contains the data directory's path
			outputs[i] = notes + runStreamcube(t, data, "query", "--format=csv", `select hour_start, city, city is null, shop, count(*),
				sum(price), count(price), max(customer), count(distinct customer) from t group by 1, 2, 3, 4 order by 1, 2, 3, 4`).stdout
		}
		require.Greater(t, strings.Count(outputs[0], "\n"), 20)
		require.Equal(t, outputs[0], outputs[1])
	}
}

// generateEdgeCaseEvents returns the same events as JSON Lines and as Parquet. Four are bad, and one is years old.
func generateEdgeCaseEvents(t *testing.T, eventCount int) (jsonLines, parquetFile string) {
	type event struct {
		Time     *int64   `json:"ts"       parquet:"ts,timestamp(millisecond)"`
		City     *string  `json:"city"     parquet:"city,dict"`
		Shop     *int32   `json:"shop"     parquet:"shop"`
		Price    *float64 `json:"price"    parquet:"price,dict"`
		Customer *string  `json:"customer" parquet:"customer"`
		Never    *int64   `json:"never"    parquet:"never"`
	}
	random, now := rand.New(rand.NewPCG(3, 4)), time.Now().UnixMilli()
	events := make([]event, eventCount)
	var text, file strings.Builder
	for i := range events {
		e := &events[i]
		e.Time, e.Price = new(now-random.Int64N(4*time.Hour.Milliseconds())), pickOrNil(random, 0.25, -7, 99.99)
		e.City, e.Shop = pickOrNil(random, "", "Oslo", "Malmö", "Llanfairpwllgwyngyll"), pickOrNil[int32](random, 0, 1)
		e.Customer = pickOrNil(random, fmt.Sprint("c", random.IntN(500)))
		switch i {
		case 3000:
			e.Time = nil
		case 8000:
			e.Time = new(int64(1500000000000))
		case 13000:
			e.Price = new(100.0)
		case 18000:
			e.City = new("NOT UTF-8")
		case 23000:
			e.City = new(strings.Repeat("x", 70_000))
		}
		require.NoError(t, json.NewEncoder(&text).Encode(e))
	}
	events[18000].City = new("NOT\xffUTF-8")
	require.NoError(t, parquet.Write(&file, events, parquet.MaxRowsPerRowGroup(11_000), parquet.PageBufferSize(8000)))
	return strings.Replace(text.String(), "NOT UTF-8", "NOT\xffUTF-8", 1), file.String()
}

func pickOrNil[T any](random *rand.Rand, choices ...T) *T {
	if i := random.IntN(len(choices) + 1); i < len(choices) {
		return &choices[i]
	}
	return nil
}

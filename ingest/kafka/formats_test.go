package kafka_test

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protowire"

	"streamcube/ingest"
	"streamcube/ingest/kafka"
	"streamcube/ingest/schema"
	"streamcube/internal/credentials"
	"streamcube/internal/memory"
	"streamcube/test/testbed"
)

const (
	benchmarkEventCount = 2_000_000
	benchmarkCube       = `{name: t, topics: [%s], format: %s, time: {column: ts},
		columns: {ts: timestamp, country: string, channel: string, device: string, status: string, price: decimal(12,2), quantity: int},
		dimensions: [day_start, hour_start, country, channel, device, status], measures: [sum(price), sum(quantity), max(price)]}`
)

var textFields = []string{"country", "channel", "device", "status", "user", "category", "brand", "payment", "note"}

// sale has a value for each of textFields.
type sale struct {
	timestamp time.Time
	cents     int
	quantity  int
	texts     []string
}

func newSale(i int, random *rand.Rand) sale {
	s := sale{timestamp: time.UnixMilli(1772323200000 + 10*int64(i)).UTC(), cents: random.IntN(50_000), quantity: 1 + random.IntN(5)}
	for field, cardinality := range []int{40, 4, 5, 3, 1_000_000, 20, 300, 4, 3} {
		s.texts = append(s.texts, fmt.Sprintf("%s-%d", textFields[field], random.IntN(cardinality)))
	}
	return s
}

func (s sale) encodeJSON() []byte {
	b := fmt.Appendf(nil, `{"ts":%q,"price":%.2f,"quantity":%d`, s.timestamp.Format("2006-01-02T15:04:05.000Z"), float64(s.cents)/100, s.quantity)
	for i, text := range s.texts {
		b = fmt.Appendf(b, `,%q:%q`, textFields[i], text)
	}
	return append(b, '}')
}

func (s sale) encodeAvro() []byte {
	b := binary.AppendVarint([]byte{0, 0, 0, 0, 1}, s.timestamp.UnixMilli())
	b = binary.BigEndian.AppendUint32(binary.AppendVarint(b, 4), uint32(s.cents))
	b = binary.AppendVarint(b, int64(s.quantity))
	for _, text := range s.texts {
		b = append(binary.AppendVarint(b, int64(len(text))), text...)
	}
	return b
}

func (s sale) encodeProtobuf() []byte {
	appendVarintField := func(b []byte, field protowire.Number, n int) []byte {
		return protowire.AppendVarint(protowire.AppendTag(b, field, protowire.VarintType), uint64(n))
	}
	b := protowire.AppendTag([]byte{0, 0, 0, 0, 2, 0}, 1, protowire.BytesType)
	b = protowire.AppendBytes(b, appendVarintField(appendVarintField(nil, 1, int(s.timestamp.Unix())), 2, s.timestamp.Nanosecond()))
	b = protowire.AppendFixed64(protowire.AppendTag(b, 2, protowire.Fixed64Type), math.Float64bits(float64(s.cents)/100))
	b = appendVarintField(b, 3, s.quantity)
	for i, text := range s.texts {
		b = protowire.AppendString(protowire.AppendTag(b, protowire.Number(4+i), protowire.BytesType), text)
	}
	return b
}

func newSaleRegistry(b *testing.B) *schema.Registry {
	avro := `{"type": "record", "name": "Sale", "fields": [{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}}, {"name": "quantity", "type": "int"}`
	proto := `syntax = "proto3"; message Sale { google.protobuf.Timestamp ts = 1; double price = 2; int32 quantity = 3;`
	for i, name := range textFields {
		avro, proto = avro+fmt.Sprintf(`, {"name": %q, "type": "string"}`, name), proto+fmt.Sprintf("string %s = %d;", name, 4+i)
	}
	server := srfake.New()
	b.Cleanup(server.Close)
	server.SeedSchema("avro", 1, 1, sr.Schema{Schema: avro + "]}"})
	server.SeedSchema("protobuf", 1, 2, sr.Schema{Schema: proto + "}", Type: sr.TypeProtobuf})
	registry, err := schema.NewRegistry(server.URL(), credentials.Credentials{})
	require.NoError(b, err)
	return registry
}

// BenchmarkFormats measures the ingestion of the same events in each format, including the commit.
func BenchmarkFormats(b *testing.B) {
	cluster := kafka.Cluster{Brokers: testbed.GetBrokers(b), Registry: newSaleRegistry(b)}
	for format, encode := range map[string]func(sale) []byte{"json": sale.encodeJSON, "avro": sale.encodeAvro, "protobuf": sale.encodeProtobuf} {
		b.Run(format, func(b *testing.B) {
			topic, random := testbed.NewTopic(b, cluster.Brokers, 4), rand.New(rand.NewPCG(1, 2))
			producer := topic.NewClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()))
			for i := range benchmarkEventCount {
				producer.Produce(b.Context(), &kgo.Record{Partition: int32(i % 4), Value: encode(newSale(i, random))}, nil)
			}
			require.NoError(b, producer.Flush(b.Context()))
			for b.Loop() {
				catalog := testbed.OpenCatalog(b, b.TempDir())
				definition := testbed.DefineCubeFile(b, catalog, fmt.Sprintf(benchmarkCube, topic.Name, format))
				pipeline := &ingest.Pipeline{Catalog: catalog, Definition: definition, Memory: memory.NewPool(1 << 30)}
				require.NoError(b, (&kafka.Consumer{Cluster: cluster, Pipeline: pipeline, Log: slog.Default()}).CatchUp(b.Context()))
				require.EqualValues(b, benchmarkEventCount, testbed.GetStatus(b, catalog, "t").Kept)
			}
			b.ReportMetric(float64(b.N)*benchmarkEventCount/b.Elapsed().Seconds(), "events/s")
		})
	}
}

package main

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

// eventSet is count orders, spread evenly over the week from 1 June 2026. Indexes above count continue past that
// week.
type eventSet struct {
	count int64
	seed  uint64
}

var (
	firstDay = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

	countries  = generateNames("country", 50)
	categories = generateNames("category", 25)
	brands     = generateNames("brand", 500)
	channels   = []string{"web", "app", "phone", "reseller"}
	devices    = []string{"phone", "laptop", "tablet", "kiosk", "watch"}
	payments   = []string{"debit", "credit", "invoice", "gift", "cash", "points"}
	statuses   = []string{"placed", "delivered", "returned"}
)

func generateNames(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%03d", prefix, i))
	}
	return names
}

// appendEvent appends the JSON of the event at index: about 270 bytes, including fields that no cube reads. The
// million customers and all other value lists are skewed towards their first entries. A brand is in three
// categories. One event in 200 is up to two days late, one in 100 has no device, and one in 50 has escapes.
func (e eventSet) appendEvent(b []byte, index int64) []byte {
	var random rand.PCG
	random.Seed(uint64(index)*0x9e3779b97f4a7c15, uint64(index)<<8|e.seed)
	uniform := func() float64 { return float64(random.Uint64()>>11) / (1 << 53) }
	skewed := func(n int) int { u := uniform(); return int(u * u * u * float64(n)) }
	pick := func(choices []string) string { return choices[skewed(len(choices))] }
	appendField := func(key, value string) {
		b = append(append(append(append(append(b, `,"`...), key...), `":"`...), value...), '"')
	}

	days := 7 * float64(index) / float64(e.count)
	if uniform() < 1.0/200 {
		days -= 2 * uniform()
	}
	timestamp := firstDay.Add(time.Duration(days * float64(24*time.Hour)))
	b = timestamp.AppendFormat(append(b, `{"ts":"`...), "2006-01-02T15:04:05.000Z")
	b = strconv.AppendInt(append(b, `","order":`...), 5e9+index, 10)
	// An odd factor scatters the customers, so that their names do not sort by popularity.
	b = strconv.AppendInt(append(b, `,"customer":"c`...), 1<<24|int64(skewed(1e6))*0x9e3779&(1<<24-1), 16)
	b = append(b, '"')
	appendField("country", pick(countries))
	appendField("channel", pick(channels))
	if uniform() >= 1.0/100 {
		appendField("device", pick(devices))
	}
	brand := skewed(len(brands))
	appendField("category", categories[(brand+int(3*uniform()))%len(categories)])
	appendField("brand", brands[brand])
	appendField("payment", pick(payments))
	appendField("status", pick(statuses))
	cents := int64(99 + skewed(50_000))
	b = strconv.AppendInt(append(b, `,"price":`...), cents/100, 10)
	b = append(b, '.', byte('0'+cents/10%10), byte('0'+cents%10))
	b = strconv.AppendInt(append(b, `,"quantity":`...), int64(1+skewed(10)), 10)
	if uniform() < 1.0/50 {
		appendField("remark", `for \"Se\u00f1or Müller\"\nat the back`)
	} else {
		appendField("remark", "no instructions")
	}
	return append(b, '}')
}

// writeJSONLines writes the events with indexes in [from, to).
func (e eventSet) writeJSONLines(w io.Writer, from, to int64) error {
	buffer := bufio.NewWriterSize(w, 1<<20)
	for index := from; index < to; index++ {
		if _, err := buffer.Write(append(e.appendEvent(buffer.AvailableBuffer(), index), '\n')); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// getCacheKey includes a checksum of the first events, so that a change to the generator invalidates the cache.
func (e eventSet) getCacheKey() string {
	sum := crc32.NewIEEE()
	abortOnError(e.writeJSONLines(sum, 0, 1000))
	return fmt.Sprintf("events-%d-%08x", e.count, sum.Sum32())
}

func (b *bench) scaleCount(n int64) int64 { return int64(float64(n) * b.Scale) }

func (b *bench) getEventSet(w workload) eventSet { return eventSet{count: b.scaleCount(w.eventCount)} }

func (b *bench) ensureEventFile(e eventSet) string {
	return b.ensureCached(e.getCacheKey()+".jsonl", func(path string) {
		file := must(os.Create(path))
		abortOnError(e.writeJSONLines(file, 0, e.count))
		abortOnError(file.Close())
	})
}

package shop

import (
	"fmt"
	"strings"
	"time"
)

// FormatCubeFile returns the file of a cube named shop, of 48 cuboids, that reads orders from a topic.
func FormatCubeFile(topic string, interval time.Duration, extraMeasures ...string) string {
	var file strings.Builder
	fmt.Fprintf(&file, `name: shop
topics: [%s]
batch: {interval: %s}
columns:
  ts: timestamp
  customer: string
  country: string
  channel: string
  device: string
  status: string
  price: decimal(12,2)
  quantity: int
time: {column: ts}
dimensions: [day_start, hour_start, country, channel, device, status]
measures:
  - sum(price)
  - sum(quantity)
  - min(price)
  - max(price)
`, topic, interval)
	for _, measure := range extraMeasures {
		file.WriteString("  - " + measure + "\n")
	}
	return file.String()
}

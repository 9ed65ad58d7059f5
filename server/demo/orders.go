package demo

import (
	"bytes"
	"context"
	"math"
	"time"

	"streamcube/server/demo/shop"
)

const (
	backfillHours        = 48
	invalidOrderInterval = 3 * time.Second
)

// sendOrders backfills orders for each of the last backfillHours, so that time charts have data, and then sends
// ordersPerSecond until ctx ends.
func sendOrders(ctx context.Context, producer *shop.Producer) {
	for hoursAgo := backfillHours; hoursAgo > 0 && ctx.Err() == nil; hoursAgo-- {
		at := time.Now().Add(-time.Duration(hoursAgo) * time.Hour)
		dailyCycle := -math.Cos(2 * math.Pi * float64(at.Hour()-3) / 24)
		producer.SendOrders(int64(1200+800*dailyCycle), at)
	}
	producer.Run(ctx, ordersPerSecond)
}

// orderCorruptions are substitutions that each make an order's JSON invalid for the cube.
var orderCorruptions = [...]struct{ original, replacement string }{
	{`"price":`, `"price":"free","list_price":`},
	{`"ts":`, `"timestamp":`},
	{`"quantity":`, `"quantity":0.`},
	{`false}`, ``},
}

// sendInvalidOrders sends one invalid record every invalidOrderInterval, until ctx ends.
func sendInvalidOrders(ctx context.Context, producer *shop.Producer) {
	for n, ticks := 0, time.Tick(invalidOrderInterval); ; n++ {
		m := orderCorruptions[n%len(orderCorruptions)]
		producer.SendRaw(bytes.Replace(shop.NewOrder(int64(n), time.Now()).EncodeJSON(), []byte(m.original), []byte(m.replacement), 1))
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Package shop generates the orders of a web shop, for the demo and for load tests.
package shop

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// CustomerCount is the number of distinct customers.
const CustomerCount = 200_000

var (
	countries = []string{
		"Brazil", "India", "Germany", "Japan", "Nigeria", "Canada", "France", "Mexico", "Indonesia", "Spain",
		"Kenya", "Poland", "Australia", "Italy", "Sweden", "Chile", "Vietnam", "Egypt", "Norway", "Portugal",
		"Turkey", "Peru", "Ireland", "Ghana", "Thailand", "Greece", "Finland", "Morocco", "Austria", "Colombia",
		"Belgium", "Denmark", "Malaysia", "Hungary", "Uruguay", "Czechia", "Senegal", "Romania", "Iceland", "Jordan",
		"Estonia", "Nepal", "Croatia", "Bolivia", "Tunisia", "Latvia", "Panama", "Rwanda", "Malta", "Fiji",
	}
	channels = []string{"web", "app", "phone", "reseller"}
	devices  = []string{"phone", "laptop", "tablet", "kiosk", "watch"}
	statuses = []string{"placed", "delivered", "returned"}
	products = []string{"kettle", "desk lamp", "rain jacket", "headphones", "notebook", "chess set", "water bottle"}
)

// Order is one event.
type Order struct {
	Number                                    int64
	Time                                      time.Time
	Customer                                  int
	Country, Channel, Device, Status, Product string
	Cents, Quantity                           int64
}

// NewOrder returns an order whose fields, except Time, are determined by number.
func NewOrder(number int64, timestamp time.Time) Order {
	var random rand.PCG
	random.Seed(uint64(number), uint64(number))
	// Squaring skews the distribution toward low indexes.
	drawSkewed := func(n int) int { u := random.Uint64() >> 44; return int(u * u * uint64(n) >> 40) }
	pick := func(choices []string) string { return choices[drawSkewed(len(choices))] }
	return Order{
		Number: number, Time: timestamp, Customer: drawSkewed(CustomerCount),
		Country: pick(countries), Channel: pick(channels), Device: pick(devices), Status: pick(statuses), Product: pick(products),
		Cents: int64(199 + drawSkewed(20_000)), Quantity: int64(1 + drawSkewed(6)),
	}
}

// EncodeJSON returns the order as an event of about 270 bytes, some of which no cube reads.
func (o Order) EncodeJSON() []byte {
	b := append(make([]byte, 0, 320), `{"ts":"`...)
	b = o.Time.UTC().AppendFormat(b, time.RFC3339Nano)
	b = strconv.AppendInt(append(b, `","order":`...), o.Number, 10)
	b = strconv.AppendInt(append(b, `,"customer":"c`...), int64(o.Customer), 10)
	for _, field := range [...][2]string{
		{"country", o.Country}, {"channel", o.Channel}, {"device", o.Device}, {"status", o.Status}, {"product", o.Product},
	} {
		b = append(append(append(append(b, `","`...), field[0]...), `":"`...), field[1]...)
	}
	b = strconv.AppendFloat(append(b, `","price":`...), float64(o.Cents)/100, 'f', 2, 64)
	b = strconv.AppendInt(append(b, `,"quantity":`...), o.Quantity, 10)
	return append(b, `,"currency":"EUR","warehouse":"north-2","gift_wrap":false}`...)
}

package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Event maps each column and time grain to its value. NULL values are absent.
type Event map[string]*Value

// Value is a value that is not NULL.
type Value struct {
	Text   string   // as the product prints it
	number *big.Rat // used for ordering and arithmetic; nil for text
	kind   string
}

func (v *Value) compareTo(other *Value) int {
	if v.number == nil {
		return strings.Compare(v.Text, other.Text)
	}
	return v.number.Cmp(other.number)
}

func (v *Value) isQuoted() bool {
	return v.kind == "string" || v.kind == "date" || v.kind == "timestamp"
}

func (v *Value) formatSQL() string {
	if v.isQuoted() {
		return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
	}
	return v.Text
}

func newNumber(kind string, n *big.Rat) *Value {
	v := &Value{Text: n.FloatString(0), number: n, kind: kind}
	if kind == "float" {
		exact, _ := n.Float64()
		v.Text = strconv.FormatFloat(exact, 'f', -1, 64)
	} else if kind != "int" {
		v.Text = n.FloatString(2)
	}
	return v
}

func newInstant(kind, layout string, t time.Time) *Value {
	return &Value{t.Format(layout), big.NewRat(t.UnixMicro(), 1), kind}
}

var (
	edgeCaseStrings = []string{"", "null", "it's", "北京", "😀", "～", `"\`, "A", "a "}
	edgeCaseInts    = []int64{0, math.MaxInt64, -1, math.MinInt64, 1 << 32}
)

// getNthValue returns the nth value of a type. Floats are multiples of 0.25, so their sums are exact in any order.
func (c *Cube) getNthValue(kind string, n int) *Value {
	signed := int64(n * (1 - n%2*2))
	switch kind {
	case "string":
		if n < len(edgeCaseStrings) {
			return &Value{Text: edgeCaseStrings[n], kind: kind}
		}
		return &Value{Text: fmt.Sprintf("%x", n*7919), kind: kind}
	case "int":
		if n < len(edgeCaseInts) {
			signed = edgeCaseInts[n]
		}
		return newNumber(kind, big.NewRat(signed, 1))
	case "float":
		return newNumber(kind, big.NewRat(signed, 4))
	case "bool":
		return &Value{strconv.FormatBool(n%2 == 1), big.NewRat(int64(n%2), 1), kind}
	case "date":
		return newInstant(kind, time.DateOnly, c.start.AddDate(0, 0, int(signed)*20))
	case "timestamp":
		return newInstant(kind, time.RFC3339Nano, c.start.Add(time.Duration(signed)*time.Hour+time.Duration(n)*time.Microsecond).In(c.zone))
	}
	return newNumber(kind, big.NewRat(signed*37, 100))
}

// DrawEvents generates n events with skewed values.
func (c *Cube) DrawEvents(n int) []Event {
	events := make([]Event, n)
	for i := range events {
		events[i] = c.newEventAt(c.start.Add(time.Duration(c.random.Int64N(int64(c.timeSpan)))).Truncate(time.Millisecond).In(c.zone))
		if c.shouldDrawExtreme() {
			events[i] = c.newEventAt(c.drawExtremeTime())
		}
		for _, column := range c.columns {
			if column.nullInterval == 0 || c.random.IntN(column.nullInterval) > 0 {
				events[i][column.name] = c.getNthValue(column.kind, c.random.IntN(1+c.random.IntN(column.cardinality)))
				if c.shouldDrawExtreme() {
					events[i][column.name] = cmp.Or(c.drawExtreme(column), events[i][column.name])
				}
			}
		}
	}
	return events
}

func (c *Cube) newEventAt(eventTime time.Time) Event {
	offsetInHour := time.Duration(eventTime.Minute()*60+eventTime.Second())*time.Second + time.Duration(eventTime.Nanosecond())
	event := Event{}
	for name, t := range map[string]time.Time{
		"ts":          eventTime,
		"hour_start":  eventTime.Add(-offsetInHour),
		"day_start":   time.Date(eventTime.Year(), eventTime.Month(), eventTime.Day(), 0, 0, 0, 0, c.zone),
		"month_start": time.Date(eventTime.Year(), eventTime.Month(), 1, 0, 0, 0, 0, c.zone),
	} {
		event[name] = newTimestamp(t)
	}
	return event
}

// EncodeJSON returns the event as a JSON record.
func (e Event) EncodeJSON() []byte {
	fields := map[string]any{}
	for name, v := range e {
		switch {
		case strings.HasSuffix(name, "_start"):
		case v.isQuoted():
			fields[name] = v.Text
		default:
			fields[name] = json.RawMessage(v.Text)
		}
	}
	record, _ := json.Marshal(fields) // every value is valid JSON
	return record
}

// EncodeJSONLines returns events as JSON Lines.
func EncodeJSONLines(events []Event) (lines []byte) {
	for _, event := range events {
		lines = append(append(lines, event.EncodeJSON()...), '\n')
	}
	return lines
}

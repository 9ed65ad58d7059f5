package decode

import (
	"math"
	"strings"
	"time"

	"github.com/twmb/avro"

	"streamcube/ingest/scalar"
)

var avroTimeUnits = map[string]time.Duration{
	"timestamp-millis": time.Millisecond, "timestamp-micros": time.Microsecond, "timestamp-nanos": time.Nanosecond,
}

func newAvroSetter(s *avro.SchemaNode, setter *Setter) func(*scalar.Cell, avroValue) {
	logical := s.LogicalType
	timestamp, local := strings.CutPrefix(logical, "local-")
	switch unit := avroTimeUnits[timestamp]; {
	case s.Type == "long" && unit != 0:
		return func(c *scalar.Cell, v avroValue) { setter.SetTimestamp(c, v.long, unit, local) }
	case s.Type == "int" && logical == "date":
		return func(c *scalar.Cell, v avroValue) { setter.SetDate(c, v.long) }
	case s.Type == "int" && logical == "time-millis":
		return func(c *scalar.Cell, v avroValue) { setter.SetTimeOfDay(c, v.long, time.Millisecond) }
	case s.Type == "long" && logical == "time-micros":
		return func(c *scalar.Cell, v avroValue) { setter.SetTimeOfDay(c, v.long, time.Microsecond) }
	case s.Type == "int", s.Type == "long":
		return func(c *scalar.Cell, v avroValue) { setter.SetDecimal(c, v.long, 0) }
	case s.Type == "float", s.Type == "double":
		return func(c *scalar.Cell, v avroValue) { setter.SetFloat(c, v.decodeFloat(), 8*len(v.bytes)) }
	case s.Type == "boolean":
		return func(c *scalar.Cell, v avroValue) { setter.SetBool(c, v.bytes[0] != 0) }
	case s.Type == "enum" && len(s.Symbols) > 0:
		return func(c *scalar.Cell, v avroValue) { c.SetString(s.Symbols[v.long]) }
	case (s.Type == "bytes" || s.Type == "fixed") && logical == "decimal":
		return func(c *scalar.Cell, v avroValue) { setter.SetWideDecimal(c, v.bytes, s.Scale) }
	case (s.Type == "bytes" || s.Type == "fixed") && logical == avroInvalidDecimal && !setter.IsText():
		// As text, the byte 0x31 would be read as 1.
		return func(c *scalar.Cell, _ avroValue) { c.SetInvalid("the Avro decimal has an invalid precision or scale") }
	case s.Type == "bytes" && logical == "big-decimal":
		return func(c *scalar.Cell, v avroValue) { setter.setBigDecimal(c, v.bytes) }
	case s.Type == "fixed" && logical == "duration" && s.Size == 12:
		return func(c *scalar.Cell, v avroValue) { c.SetPackedInterval(v.bytes) }
	case s.Type == "fixed" && logical == "uuid" && s.Size == 16:
		return func(c *scalar.Cell, v avroValue) { c.SetUUID(v.bytes) }
	case s.Type == "string", s.Type == "bytes", s.Type == "fixed":
		return func(c *scalar.Cell, v avroValue) { c.SetText(v.bytes) }
	}
	return func(c *scalar.Cell, _ avroValue) { c.Form = scalar.Nested }
}

// setBigDecimal decodes Avro's big-decimal: the unscaled value as Avro bytes, then the scale as an Avro int.
func (s *Setter) setBigDecimal(c *scalar.Cell, data []byte) {
	r := avroReader{data: data}
	unscaled := r.readBytes(r.readLong())
	if scale := r.readLong(); r.err != nil || len(r.data) > 0 || scale < math.MinInt32 || scale > math.MaxInt32 {
		c.SetInvalid("the Avro big-decimal is malformed")
	} else {
		s.SetWideDecimal(c, unscaled, int(scale))
	}
}

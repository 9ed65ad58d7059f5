package decode

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// Setter stores the values of a typed format in a column's cell. A value that the column's type represents
// exactly becomes a word. Any other becomes text, and is converted as in JSON.
type Setter struct {
	column       cube.Column
	zone         *time.Location
	decimalLimit int64 // exclusive limit on the magnitude of a decimal's word
}

// NewSetter returns the setter of one of a cube's columns.
func NewSetter(c *cube.Cube, column int) *Setter {
	return &Setter{c.Columns[column], c.Zone, int64(math.Pow10(int(c.Columns[column].Type.Precision)))}
}

// IsText reports whether the column is a string.
func (s *Setter) IsText() bool { return s.column.Type.IsText() }

// SetBool sets true or false.
func (s *Setter) SetBool(c *scalar.Cell, b bool) {
	switch {
	case s.column.Type.Kind != vector.Bool:
		c.SetBool(b)
	case b:
		c.SetWord(1)
	default:
		c.SetWord(0)
	}
}

// SetUnsigned sets an unsigned integer.
func (s *Setter) SetUnsigned(c *scalar.Cell, n uint64) {
	if n > math.MaxInt64 {
		c.SetUnsigned(n)
	} else {
		s.SetDecimal(c, int64(n), 0)
	}
}

// SetDecimal sets the number unscaled / 10^scale.
func (s *Setter) SetDecimal(c *scalar.Cell, unscaled int64, scale int) {
	switch t := s.column.Type; {
	case t.Kind == vector.Int && scale == 0,
		t.Kind == vector.Decimal && scale == int(t.Scale) && -s.decimalLimit < unscaled && unscaled < s.decimalLimit:
		c.SetWord(unscaled)
	default:
		setScaledDecimal(c, strconv.AppendInt(c.Buffer[:0], unscaled, 10), scale)
	}
}

// SetWideDecimal is SetDecimal for a big-endian two's complement number of any length.
func (s *Setter) SetWideDecimal(c *scalar.Cell, unscaled []byte, scale int) {
	const maxBytes = 64
	for len(unscaled) > 8 && unscaled[0] == byte(int8(unscaled[1])>>7) {
		unscaled = unscaled[1:] // sign extension
	}
	switch {
	case len(unscaled) > maxBytes:
		c.SetInvalid("the decimal is longer than 64 bytes")
	case len(unscaled) > 8:
		n := new(big.Int).SetBytes(unscaled)
		if int8(unscaled[0]) < 0 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		setScaledDecimal(c, n.Append(c.Buffer[:0], 10), scale)
	default:
		var n int64
		for _, b := range unscaled {
			n = n<<8 | int64(b)
		}
		unusedBits := 64 - 8*len(unscaled)
		s.SetDecimal(c, n<<unusedBits>>unusedBits, scale)
	}
}

func setScaledDecimal(c *scalar.Cell, digits []byte, scale int) {
	if -2*vector.WidePrecision <= scale && scale < 0 {
		if digits[0] != '0' {
			digits = append(digits, strings.Repeat("0", -scale)...)
		}
		c.SetOwnedText(digits)
	} else if scale < 0 || scale > 2*vector.WidePrecision {
		c.SetOwnedText(strconv.AppendInt(append(digits, 'e'), int64(-scale), 10))
	} else {
		c.SetOwnedText(vector.InsertDecimalPoint(digits, 0, scale))
	}
}

// SetFloat sets the shortest decimal number that round-trips to f as a float of bitSize bits.
func (s *Setter) SetFloat(c *scalar.Cell, f float64, bitSize int) {
	const exactDigits = 1e15
	t := s.column.Type
	power := math.Pow10(int(t.Scale))
	switch scaled := math.RoundToEven(f * power); {
	case bitSize == 64 && t.Kind == vector.Float && !math.IsNaN(f) && !math.IsInf(f, 0):
		c.SetWord(vector.EncodeFloat(f))
	case bitSize == 64 && t.Kind != vector.Float && math.Abs(scaled) < exactDigits && scaled/power == f:
		s.SetDecimal(c, int64(scaled), int(t.Scale))
	default:
		c.SetOwnedText(strconv.AppendFloat(c.Buffer[:0], f, 'f', -1, bitSize)) // its conversion sets c.Rounded
	}
}

// SetFloat16 sets an IEEE 754 half-precision number. Arrow's float16 package converts subnormal ones incorrectly.
func (s *Setter) SetFloat16(c *scalar.Cell, half uint16) {
	var f float64
	switch exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if half>>15 != 0 {
		f = -f
	}
	s.SetFloat(c, f, 64)
}

// SetDate sets a number of days since 1970.
func (s *Setter) SetDate(c *scalar.Cell, days int64) {
	switch {
	case !vector.IsValidEpoch(days, vector.Day):
		c.SetInvalid(timeOutOfRange)
	case s.column.Type.Kind == vector.Date:
		c.SetWord(days)
	default:
		s.setTime(c, time.UnixMicro(days*vector.Day).UTC(), time.DateOnly)
	}
}

const timeOutOfRange = "the date or timestamp is outside the years 1 to 9999"

// SetTimestamp sets n units since 1970: an instant or, if isLocal, a wall-clock time.
func (s *Setter) SetTimestamp(c *scalar.Cell, n int64, unit time.Duration, isLocal bool) {
	overflow, size := bits.Mul64(uint64(max(n, -n)), uint64(unit/time.Microsecond))
	micros := n * int64(unit/time.Microsecond)
	if unit == time.Nanosecond {
		micros = vector.FloorDiv(n, 1000)
	}
	switch {
	case overflow != 0 || size > math.MaxInt64 || !vector.IsValidEpoch(micros, 1):
		c.SetInvalid(timeOutOfRange)
	case s.column.Type.Kind == vector.Timestamp && (!isLocal || s.zone == time.UTC):
		c.SetWord(micros)
	case isLocal:
		s.setTime(c, time.UnixMicro(micros).UTC(), "2006-01-02T15:04:05.999999")
	default:
		s.setTime(c, time.UnixMicro(micros).In(s.zone), time.RFC3339Nano)
	}
}

// setTime bypasses the column's format, which applies only to sources that store the time as text.
func (s *Setter) setTime(c *scalar.Cell, t time.Time, layout string) {
	c.SetOwnedText(t.AppendFormat(c.Buffer[:0], layout))
	if s.column.Format != "" {
		if word, err := (vector.Parser{Type: s.column.Type, Zone: s.zone}).ParseWord(c.Text); err == nil {
			c.SetWord(word)
		}
	}
}

// SetTimeOfDay sets a number of units since midnight: that number in a numeric column, and HH:MM:SS in any other.
func (s *Setter) SetTimeOfDay(c *scalar.Cell, n int64, unit time.Duration) {
	switch unitsPerDay := int64(24 * time.Hour / unit); {
	case n < 0 || n > unitsPerDay:
		c.SetInvalid("the time of day is outside 00:00:00 to 24:00:00")
	case s.column.Type.IsNumber():
		s.SetDecimal(c, n, 0)
	case n == unitsPerDay: // valid in PostgreSQL and DuckDB
		c.SetString("24:00:00")
	default:
		c.SetOwnedText(time.Unix(0, n*int64(unit)).UTC().AppendFormat(c.Buffer[:0], "15:04:05.999999999"))
	}
}

// SetDuration sets a number of units as seconds. Its text does not depend on the unit.
func (s *Setter) SetDuration(c *scalar.Cell, n int64, unit time.Duration) {
	scale := 0
	for ; unit < time.Second; unit *= 10 {
		if scale == 0 && n%10 == 0 {
			n /= 10
		} else {
			scale++
		}
	}
	s.SetDecimal(c, n, scale)
}

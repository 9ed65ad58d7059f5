package vector

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"
)

// FormatValue appends value i to dst as text: numbers with all their digits, and timestamps
// as RFC 3339 in zone (nil is UTC). It appends nothing for NULL.
func (v *Vector) FormatValue(dst []byte, i int, zone *time.Location) []byte {
	switch {
	case v.IsNull(i):
		return dst
	case v.Type.IsText():
		return append(dst, v.GetText(i)...)
	case len(v.High) > 0:
		return InsertDecimalPoint(v.GetBigInt(i).Append(dst, 10), len(dst), int(v.Type.Scale))
	}
	return v.Type.FormatWord(dst, v.Words[i], zone)
}

// FormatWord appends a word of this type to dst, as Vector.FormatValue does.
func (t Type) FormatWord(dst []byte, word int64, zone *time.Location) []byte {
	switch t.Kind {
	case Float:
		return appendFloat(dst, DecodeFloat(word))
	case Bool:
		return strconv.AppendBool(dst, word != 0)
	case Date:
		return time.UnixMicro(word*Day).UTC().AppendFormat(dst, time.DateOnly)
	case Timestamp:
		return appendTimestamp(dst, word, cmp.Or(zone, time.UTC))
	default:
		return InsertDecimalPoint(strconv.AppendInt(dst, word, 10), len(dst), int(t.Scale))
	}
}

// InsertDecimalPoint divides the integer in text[start:] by 10^scale.
func InsertDecimalPoint(text []byte, start, scale int) []byte {
	if scale == 0 {
		return text
	}
	if text[start] == '-' {
		start++
	}
	for len(text)-start <= scale {
		text = slices.Insert(text, start, '0')
	}
	return slices.Insert(text, len(text)-scale, '.')
}

// appendFloat formats infinities, which sums can produce, as PostgreSQL does.
func appendFloat(dst []byte, f float64) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func appendTimestamp(dst []byte, micros int64, zone *time.Location) []byte {
	if GetZoneOffset(micros, zone)%Minute != 0 {
		zone = time.UTC // RFC 3339 cannot represent an offset with seconds, such as a local mean time
	}
	return time.UnixMicro(micros).In(zone).AppendFormat(dst, time.RFC3339Nano)
}

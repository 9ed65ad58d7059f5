package vector

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TypeNames lists the type names of a cube file.
var TypeNames = []string{"string", "int", "float", "bool", "decimal(p,s)", "date", "timestamp"}

// ErrUnknownType is returned by ParseType for an unknown type name.
var ErrUnknownType = errors.New("unknown type")

var decimalSyntax = regexp.MustCompile(`^decimal\s*\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\)$`)

// ParseType is the inverse of Type.String.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(name, "decimal") {
		return parseDecimalType(name)
	}
	kind := slices.Index(kindNames[:JSON], name)
	if kind < 0 {
		return Type{}, fmt.Errorf("%w %q", ErrUnknownType, text)
	}
	return Type{Kind: Kind(kind)}, nil
}

func parseDecimalType(name string) (Type, error) {
	parts := decimalSyntax.FindStringSubmatch(name)
	if parts == nil {
		return Type{}, errors.New("a decimal type requires a precision and a scale, as in decimal(12,2)")
	}
	precision, _ := strconv.Atoi(parts[1])
	scale, _ := strconv.Atoi(parts[2]) // 0 if omitted
	switch {
	case precision < 1 || precision > MaxPrecision:
		return Type{}, fmt.Errorf("a decimal has 1 to %d digits, not %d (its sums have %d)", MaxPrecision, precision, WidePrecision)
	case scale > precision:
		return Type{}, fmt.Errorf("the scale of %s exceeds its precision, which counts all digits", name)
	}
	return Type{Kind: Decimal, Precision: uint8(precision), Scale: uint8(scale)}, nil
}

// Parser configures the conversion of text to the words of a type other than String.
type Parser struct {
	Type
	Zone   *time.Location // for times without an offset; nil is UTC
	Unit   string         // for numeric times: one of EpochUnits, or "" to infer it from the magnitude
	Format string         // a strptime format for times; "" selects the default layouts
	// Rounded, if not nil, is set to true when a decimal conversion drops non-zero digits. It is never reset.
	Rounded *bool
}

// Conversion converts text to a word. Its error quotes the text and states the cause.
type Conversion func(text []byte) (int64, error)

// ParseWord converts one text. To convert many, reuse the result of NewConversion.
func (p Parser) ParseWord(text []byte) (int64, error) { return p.NewConversion()(text) }

// NewConversion returns a Conversion that caches state between calls. It is not safe for concurrent use.
func (p Parser) NewConversion() Conversion {
	switch p.Kind {
	case Int:
		return parseInt
	case Float:
		return parseFloat
	case Bool:
		return parseBool
	case Decimal:
		return newDecimalConversion(p.Type, p.Rounded)
	case Date:
		return newTimeParser(p).parseDate
	case Timestamp:
		return newTimeParser(p).parseTimestamp
	default:
		return func(text []byte) (int64, error) {
			return 0, newConversionError(text, "cannot be converted: a text type has no int64 representation")
		}
	}
}

func parseBool(text []byte) (int64, error) {
	var lower [len("false")]byte
	if word := bytes.TrimSpace(text); len(word) <= len(lower) {
		for i, c := range word {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			lower[i] = c
		}
		switch string(lower[:len(word)]) {
		case "true", "t", "yes", "y", "on", "1":
			return 1, nil
		case "false", "f", "no", "n", "off", "0":
			return 0, nil
		}
	}
	return 0, newConversionError(text, "is not true or false")
}

func newConversionError(text []byte, problem string) error {
	return fmt.Errorf("%s %s", QuotePrefix(text), problem)
}

// QuotePrefix quotes the first 60 bytes of untrusted text, so that it is safe to print.
func QuotePrefix(text []byte) string {
	const maxQuotedBytes = 60
	if len(text) > maxQuotedBytes {
		return strconv.Quote(string(text[:maxQuotedBytes])) + "…"
	}
	return strconv.Quote(string(text))
}

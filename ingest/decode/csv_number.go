package decode

import (
	"bytes"
	"fmt"
	"slices"

	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

// thousandsSeparators lists the digit group separators of common locales.
var thousandsSeparators = []string{",", ".", " ", "\u00a0", "\u202f", "'", "’"}

// inferDecimalMark returns the decimal mark that a value of type t implies, or 0. An int has no fraction, so
// 1,234 implies a point, and 1.234 between semicolons a comma. 1.000 implies neither.
func (c *CSVLayout) inferDecimalMark(text []byte, t vector.Type) byte {
	if !t.IsNumber() {
		return 0
	}
	if mark := detectUnambiguousMark(text); mark != 0 || t.Kind != vector.Int || bytes.HasSuffix(text, []byte("000")) {
		return mark
	}
	switch _, isNumber := appendNormalizedNumber(nil, text, '.'); {
	case isNumber && c.Separator != ';' && bytes.IndexByte(text, ',') >= 0:
		return '.'
	case isNumber && c.Separator == ';' && bytes.IndexByte(text, '.') >= 0:
		return ','
	}
	return 0
}

// detectUnambiguousMark returns the only decimal mark with which text is a valid number, or 0.
func detectUnambiguousMark(text []byte) byte {
	_, asPoint := appendNormalizedNumber(nil, text, '.')
	_, asComma := appendNormalizedNumber(nil, text, ',')
	switch {
	case asPoint == asComma:
		return 0
	case asPoint:
		return '.'
	}
	return ','
}

// NormalizeNumber returns text as a decimal column would parse it, or an error if it is ambiguous.
func (c *CSVLayout) NormalizeNumber(text []byte) ([]byte, error) {
	var cell scalar.Cell
	err := c.setNumber(&cell, text, vector.Type{Kind: vector.Decimal}, c.DecimalMark)
	return cell.Text, err
}

// setNumber parses a locale-formatted number, such as 1.234,50. mark is the decimal mark of its field.
func (c *CSVLayout) setNumber(cell *scalar.Cell, text []byte, t vector.Type, mark byte) error {
	if findDigitsEnd(text, 0) == len(text) {
		cell.SetText(text)
		return nil
	}
	if mark != '.' && mark != ',' {
		switch ownMark := c.inferDecimalMark(text, t); {
		case ownMark == 0:
			return c.setAmbiguousNumber(cell, text, mark != mixedMarks && c.defaultsToPoint(t))
		case ownMark == ',' && mark == assumedPoint:
			return fmt.Errorf("%s has a decimal comma, but numbers such as 1.234 in the first rows were read with a decimal point: "+
				"save the numbers without thousands separators", vector.QuotePrefix(text))
		default:
			mark = ownMark
		}
	}
	normalized, ok := appendNormalizedNumber(cell.Buffer[:0], text, mark)
	if !ok {
		normalized, ok = appendNormalizedNumber(normalized[:0], text, '.'+','-mark)
	}
	if !ok {
		normalized = append(normalized[:0], text...) // the conversion rejects it
	}
	cell.SetOwnedText(normalized)
	return nil
}

// defaultsToPoint reports whether a point is the decimal mark of type t when no number determines one.
func (c *CSVLayout) defaultsToPoint(t vector.Type) bool {
	return c.Separator != ';' && t.Kind != vector.Int
}

// setAmbiguousNumber handles text that is a valid number with both decimal marks, or with neither.
func (c *CSVLayout) setAmbiguousNumber(cell *scalar.Cell, text []byte, defaultsToPoint bool) error {
	switch normalized, ok := appendNormalizedNumber(cell.Buffer[:0], text, '.'); {
	case !ok:
		cell.SetText(text)
	case !bytes.ContainsAny(text, ".,"), defaultsToPoint && bytes.IndexByte(text, ',') < 0:
		cell.SetOwnedText(normalized)
	default:
		return fmt.Errorf("%s is ambiguous: it may have thousands or decimals, and no other number in the first rows shows which: "+
			"save the numbers without thousands separators, or with another number of decimal places", vector.QuotePrefix(text))
	}
	return nil
}

// appendNormalizedNumber appends text, whose decimal mark is mark, with a point and no thousands separators.
func appendNormalizedNumber(dst, text []byte, mark byte) (_ []byte, ok bool) {
	if rest, negative := bytes.CutPrefix(text, []byte("−")); negative {
		dst, text = append(dst, '-'), rest
	} else if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		dst, text = append(dst, text[0]), text[1:]
	}
	leadingDigitCount := findDigitsEnd(text, 0)
	groupable := leadingDigitCount > 0 && leadingDigitCount <= 3 && text[0] != '0'
	dst, text = append(dst, text[:leadingDigitCount]...), text[leadingDigitCount:]
	if groupable && len(text) > 0 && text[0] != mark {
		if dst, text, ok = appendDigitGroups(dst, text); !ok {
			return dst, false
		}
	}
	if len(text) > 0 && text[0] == mark {
		end := findDigitsEnd(text, 1)
		dst, text = append(append(dst, '.'), text[1:end]...), text[end:]
	}
	return append(dst, text...), len(text) == 0 || text[0]|0x20 == 'e'
}

// appendDigitGroups consumes groups of three digits, and the Indian system's groups of two before the last.
func appendDigitGroups(dst, text []byte) (_, rest []byte, ok bool) {
	i := slices.IndexFunc(thousandsSeparators, func(mark string) bool { return bytes.HasPrefix(text, []byte(mark)) })
	digitCount := 3
	for i >= 0 && (digitCount == 3 || digitCount == 2 && i == 0) && bytes.HasPrefix(text, []byte(thousandsSeparators[i])) {
		text = text[len(thousandsSeparators[i]):]
		digitCount = findDigitsEnd(text, 0)
		dst, text = append(dst, text[:digitCount]...), text[digitCount:]
	}
	return dst, text, digitCount == 3
}

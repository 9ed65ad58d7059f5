package decode

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"streamcube/ingest/scalar"
)

// Masks for testing all eight bytes of a word at once.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// readWithCachedLayout fills the cells from a record that is one object made of cached layout steps. It
// compares keys and punctuation instead of parsing them, which is several times as fast. It reports false for
// any other record, valid or not, which the library must then parse.
func (r *jsonReader) readWithCachedLayout(record []byte) bool {
	r.beginObject()
	candidates := r.layout.first.successors
	for offset := 0; len(candidates) > 0; {
		s := candidates[0]
		if candidates = candidates[1:]; !s.matchesPrefix(record[offset:]) {
			continue
		}
		start := offset + len(s.gap)
		if s.isFinal {
			return r.markKeysSeen(s.keys) && (start == len(record) || len(bytes.TrimLeft(record[start:], whitespace)) == 0)
		}
		if start == len(record) {
			return false
		}
		var end int
		if record[start] == '"' {
			if end = findUnescapedStringEnd(record, start+1); end > 0 && s.field != nil {
				r.setCells(s.field, scalar.Text, record[start+1:end-1])
			}
		} else if end = findSimpleNumberEnd(record, start); end > 0 && s.field != nil {
			r.setCells(s.field, scalar.Text, record[start:end])
		}
		if end == 0 {
			if end = r.readValueWithParser(s.field, record, start); end == 0 {
				continue // a step with a longer gap may match
			}
		}
		if !r.markKeysSeen(s.keys) {
			return false
		}
		offset, candidates = end, s.successors
	}
	return false
}

func (s *layoutStep) matchesPrefix(text []byte) bool {
	if len(text) < scalar.ShortTextBytes || len(s.gap) > scalar.ShortTextBytes {
		return len(text) >= len(s.gap) && string(text[:len(s.gap)]) == s.gap
	}
	prefix := scalar.LoadPrefix(text)
	return (prefix.Low&s.prefixMask.Low^s.gapPrefix.Low)|(prefix.High&s.prefixMask.High^s.gapPrefix.High) == 0
}

// markKeysSeen reports false if one of keys has already occurred in the current object.
func (r *jsonReader) markKeysSeen(keys []*pathNode) bool {
	for _, f := range keys {
		if f.lastObjectNumber == r.objectNumber {
			return false
		}
		f.lastObjectNumber = r.objectNumber
	}
	return true
}

// readValueWithParser parses a value that has no fast path. It returns its end offset, or 0 on failure.
func (r *jsonReader) readValueWithParser(f *pathNode, record []byte, start int) (end int) {
	if c := record[start]; c <= ' ' || c == '{' && f != nil {
		return 0
	}
	r.parser.ResetBytes(record[start:])
	text, err := r.parser.Raw()
	if err != nil {
		if length := matchNonFinite(record[start:]); length > 0 && f == nil {
			return start + length
		}
		return 0
	}
	if f != nil {
		r.setCellsFromJSON(f, text)
	}
	return start + len(text)
}

// findUnescapedStringEnd returns the offset after the closing quote, or 0 if the string has an escape or is invalid.
func findUnescapedStringEnd(text []byte, offset int) int {
	for ; offset+8 <= len(text); offset += 8 {
		// Flipping bit 1 turns the quote into a space, and keeps control characters below it.
		word := binary.LittleEndian.Uint64(text[offset:])
		if terminatorBits := ((word ^ 0x02*lowBits - 0x21*lowBits) | (word ^ '\\'*lowBits - lowBits)) &^ word & highBits; terminatorBits != 0 {
			offset += bits.TrailingZeros64(terminatorBits) / 8
			break
		}
	}
	for ; offset < len(text); offset++ {
		if c := text[offset]; c == '"' {
			return offset + 1
		} else if c < ' ' || c == '\\' {
			break
		}
	}
	return 0
}

// findSimpleNumberEnd returns the offset after a number, or 0 if it has an exponent or is invalid.
func findSimpleNumberEnd(text []byte, offset int) int {
	if text[offset] == '-' {
		offset++
	}
	end := findDigitsEnd(text, offset)
	if end == offset || end == len(text) || text[offset] == '0' && end > offset+1 {
		return 0
	}
	if text[end] == '.' {
		offset = end + 1
		if end = findDigitsEnd(text, offset); end == offset || end == len(text) {
			return 0
		}
	}
	if text[end]|0x20 == 'e' {
		return 0
	}
	return end
}

func findDigitsEnd(text []byte, offset int) int {
	for ; offset+8 <= len(text); offset += 8 {
		word := binary.LittleEndian.Uint64(text[offset:]) ^ '0'*lowBits
		if terminatorBits := ((word + 0x76*lowBits) | word) & highBits; terminatorBits != 0 {
			return offset + bits.TrailingZeros64(terminatorBits)/8
		}
	}
	for offset < len(text) && text[offset]-'0' <= 9 {
		offset++
	}
	return offset
}

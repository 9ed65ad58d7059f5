package scalar

import (
	"encoding/binary"
	"unicode/utf8"
)

// ShortText is a text of up to 15 bytes, padded with zeros. Its last byte is the length plus one.
// Most dimension values are that short, and as two words they are validated, hashed and compared
// with no branch on their length, which the processor cannot predict.
// The zero ShortText represents any longer text.
type ShortText struct{ Low, High uint64 }

// ShortTextBytes is the size of a ShortText.
const ShortTextBytes = 16

// prefixMasks is indexed by length, and has all bits of that many leading bytes set.
var prefixMasks = func() (masks [ShortTextBytes + 1]ShortText) {
	var ones [ShortTextBytes]byte
	for i := range ones {
		ones[i] = 0xff
		masks[i+1] = LoadPrefix(ones[:])
	}
	return masks
}()

// GetPrefixMask returns the mask that selects the first length bytes, for a length of up to ShortTextBytes.
func GetPrefixMask(length int) ShortText { return prefixMasks[length] }

// LoadPrefix returns the first ShortTextBytes bytes of text, with no padding or length byte.
func LoadPrefix(text []byte) ShortText {
	return ShortText{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])}
}

// NewShortText packs text. It may read, and ignore, the bytes between its length and its capacity.
func NewShortText(text []byte) ShortText {
	if len(text) >= ShortTextBytes {
		return ShortText{}
	}
	var s ShortText
	if cap(text) >= ShortTextBytes {
		s = LoadPrefix(text[:ShortTextBytes])
	} else {
		s = loadWithinLength(text)
	}
	mask := prefixMasks[len(text)]
	return ShortText{s.Low & mask.Low, s.High&mask.High | uint64(len(text)+1)<<56}
}

// loadWithinLength is LoadPrefix for a text of less than ShortTextBytes. Its loads overlap.
func loadWithinLength(text []byte) ShortText {
	switch n := len(text); {
	case n >= 8:
		return ShortText{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[n-8:]) >> (8 * (ShortTextBytes - n))}
	case n >= 4:
		return ShortText{Low: uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<(8*(n-4))}
	case n > 0:
		return ShortText{Low: uint64(text[0]) | uint64(text[n/2])<<(8*(n/2)) | uint64(text[n-1])<<(8*(n-1))}
	}
	return ShortText{}
}

// IsUTF8 reports whether text, from which s was packed, is valid UTF-8.
func (s ShortText) IsUTF8(text []byte) bool {
	const nonASCIIBits = 0x8080808080808080
	return s.High != 0 && (s.Low|s.High)&nonASCIIBits == 0 || utf8.Valid(text)
}

package cuboid

import (
	"math/bits"
	"slices"

	"streamcube/internal/vector"
)

// Layout locates each dimension's code in a packed key. Comparing keys word by word is equivalent to comparing
// their codes dimension by dimension. Codes fill a word from high bits to low, ending at bit 0. A code that does
// not fit starts the next word.
type Layout struct {
	fields []bitField
	widths []int // the number of bits used in each word; never empty
}

type bitField struct{ word, shift, width int }

func (f bitField) getMask() uint64 { return 1<<f.width - 1 }

// NewLayout returns the layout for dimensions with these cardinalities.
func NewLayout(cardinalities []int) Layout {
	l := Layout{fields: make([]bitField, len(cardinalities)), widths: []int{0}}
	for d, cardinality := range cardinalities {
		width := bits.Len(uint(max(cardinality, 1) - 1))
		if l.widths[len(l.widths)-1]+width > 64 {
			l.widths = append(l.widths, 0)
		}
		word := len(l.widths) - 1
		l.widths[word] += width
		l.fields[d] = bitField{word: word, shift: -l.widths[word], width: width}
	}
	for d, f := range l.fields {
		l.fields[d].shift += l.widths[f.word]
	}
	return l
}

func newDictionaryLayout(dictionaries []*vector.Vector) Layout {
	cardinalities := make([]int, len(dictionaries))
	for d, dictionary := range dictionaries {
		cardinalities[d] = dictionary.Len()
	}
	return NewLayout(cardinalities)
}

// GetWordCount returns the number of words in a key.
func (l Layout) GetWordCount() int { return len(l.widths) }

// Keys stores one key per row, indexed by word and then by row.
type Keys [][]uint64

// Len returns the number of rows.
func (k Keys) Len() int { return len(k[0]) }

// Key is one row's key. Keys are ordered by slices.Compare.
type Key []uint64

// GetKey returns a row's key.
func (k Keys) GetKey(row int) Key {
	key := make(Key, len(k))
	for w, words := range k {
		key[w] = words[row]
	}
	return key
}

// ResizeKeys returns keys with unspecified content. It reuses k's memory if the capacity suffices.
func (k Keys) ResizeKeys(wordCount, rowCount int) Keys {
	k = append(k[:cap(k)], make(Keys, max(wordCount-cap(k), 0))...)[:wordCount]
	for w := range k {
		k[w] = vector.ResizeSlice(k[w], rowCount)
	}
	return k
}

// GetCode returns a dimension's code in a key.
func (l Layout) GetCode(key Key, dimension int) uint32 {
	f := l.fields[dimension]
	return uint32(key[f.word] >> f.shift & f.getMask())
}

// countSortedDimensions returns the number of leading dimensions that stay sorted after a projection to retained:
// those before the first dropped dimension that has more than one value.
func (l Layout) countSortedDimensions(retained []int) int {
	for d, f := range l.fields {
		if len(retained) > 0 && retained[0] == d {
			retained = retained[1:]
		} else if f.width > 0 {
			return d
		}
	}
	return len(l.fields)
}

// TruncateKey returns the minimum key that equals key in the dimensions that stay sorted after a projection to
// retained. A roll-up never combines rows across that boundary. It returns nil for a nil key.
func (l Layout) TruncateKey(key Key, retained []int) Key {
	floor := slices.Clone(key)
	for _, f := range l.fields[l.countSortedDimensions(retained):] {
		if floor != nil {
			floor[f.word] &^= f.getMask() << f.shift
		}
	}
	return floor
}

// UnpackCodes returns a dimension's code in each key. It reuses buffer if the capacity suffices.
func (l Layout) UnpackCodes(buffer []uint32, keys Keys, dimension int) []uint32 {
	f := l.fields[dimension]
	codes, shift, mask := vector.ResizeSlice(buffer, keys.Len()), f.shift&63, f.getMask()
	for row, word := range keys[f.word] {
		codes[row] = uint32(word >> shift & mask)
	}
	return codes
}

// packCodes writes a dimension's codes into the keys, starting at firstRow.
func (l Layout) packCodes(keys Keys, firstRow, dimension int, codes []uint32) {
	f := l.fields[dimension]
	words, shift := keys[f.word][firstRow:firstRow+len(codes)], f.shift&63
	for row, code := range codes {
		words[row] |= uint64(code) << shift
	}
}

// bitCopy copies adjacent bits between keys of two layouts.
type bitCopy struct{ from, to bitField }

// planBitCopies returns the copies that project the given dimensions of a key of l to a key of target. Fields that
// are adjacent in both layouts share one copy.
func (l Layout) planBitCopies(dimensions []int, target Layout) []bitCopy {
	var copies []bitCopy
	for d, source := range dimensions {
		m := bitCopy{l.fields[source], target.fields[d]}
		if m.from.width == 0 {
			continue
		}
		if n := len(copies) - 1; n >= 0 && copies[n].from.isAdjacentTo(m.from) && copies[n].to.isAdjacentTo(m.to) {
			m.from.width += copies[n].from.width
			m.to.width, copies = m.from.width, copies[:n]
		}
		copies = append(copies, m)
	}
	return copies
}

// isAdjacentTo reports whether next occupies the bits immediately below f.
func (f bitField) isAdjacentTo(next bitField) bool {
	return f.word == next.word && f.shift == next.shift+next.width
}

func (m bitCopy) copyBits(to, from Keys) {
	source := from[m.from.word]
	target, rightShift, mask, leftShift := to[m.to.word][:len(source)], m.from.shift&63, m.from.getMask(), m.to.shift&63
	for row, word := range source {
		target[row] |= word >> rightShift & mask << leftShift
	}
}

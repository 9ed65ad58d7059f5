package segment

import (
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/bitpack"
	"streamcube/segment/cuboid"
	"streamcube/segment/format"
)

const maxBlockRows = 4096

// block is a range of consecutive rows of a cuboid. It has one section for the keys and one per measure, so that a
// scan reads only the measures it needs. fields is its entry in the cuboid's block index: the row count, the first
// key, the last key, then the sections.
type block struct {
	fields       []int64
	keyWordCount int
}

func countBlockFields(keyWordCount, measureCount int) int {
	return 1 + 2*keyWordCount + format.SectionFieldCount*(1+measureCount)
}

func parseBlockIndex(index []int64, keyWordCount, measureCount int) (blocks []block) {
	for fields := range slices.Chunk(index, countBlockFields(keyWordCount, measureCount)) {
		blocks = append(blocks, block{fields, keyWordCount})
	}
	return blocks
}

func (b block) getRowCount() int        { return int(b.fields[0]) }
func (b block) getFirstKey() cuboid.Key { return b.getKeyAt(1) }
func (b block) getLastKey() cuboid.Key  { return b.getKeyAt(1 + b.keyWordCount) }

func (b block) getKeyAt(fieldIndex int) cuboid.Key {
	key := make(cuboid.Key, b.keyWordCount)
	for w := range key {
		key[w] = uint64(b.fields[fieldIndex+w])
	}
	return key
}

func (b block) getSection(i int) format.Section {
	return format.ParseSection(b.fields[1+2*b.keyWordCount+i*format.SectionFieldCount:])
}

// readKeys decodes the block's keys. It reuses the memory of keys and buffer, and returns both.
func (b block) readKeys(file *format.SectionReader, keys cuboid.Keys, buffer []byte) (cuboid.Keys, []byte, error) {
	buffer, err := file.ReadSection(buffer, b.getSection(0))
	if err != nil {
		return nil, nil, err
	}
	keys, data := keys.ResizeKeys(b.keyWordCount, b.getRowCount()), buffer
	for _, words := range keys {
		if data, err = bitpack.Read(data, words); err != nil {
			return nil, nil, file.WrapDamage(err)
		}
	}
	word := uint64(b.fields[1])
	for i, delta := range keys[0] {
		word += delta
		keys[0][i] = word
	}
	return keys, buffer, nil
}

// readMeasure appends the selected cells of a measure to column. It returns buffer for reuse.
func (b block) readMeasure(file *format.SectionReader, measureIndex int, column aggregate.Column, selection []uint32, buffer []byte) ([]byte, error) {
	buffer, err := file.ReadSection(buffer, b.getSection(1+measureIndex))
	if err == nil {
		_, err = column.DecodeCells(buffer, b.getRowCount(), selection)
		err = file.WrapDamage(err)
	}
	return buffer, err
}

// mayContain reports whether the block's key range contains a key whose codes are all allowed. allowedCodes has a
// sorted list for each dimension of layout, or nil to allow every code.
func (b block) mayContain(layout cuboid.Layout, allowedCodes [][]uint32) bool {
	// Track whether an allowed key prefix can still equal the prefix of firstKey, or of lastKey.
	matchesFirst, matchesLast, hasDiverged := true, true, false
	firstKey, lastKey := b.getFirstKey(), b.getLastKey()
	for d, codes := range allowedCodes {
		first, last := int(layout.GetCode(firstKey, d)), int(layout.GetCode(lastKey, d))
		if !hasDiverged && matchesFirst && hasAllowedCode(codes, first+1, last-1) ||
			hasDiverged && (matchesFirst && hasAllowedCode(codes, first+1, 1<<32) || matchesLast && hasAllowedCode(codes, 0, last-1)) {
			return true
		}
		matchesFirst, matchesLast = matchesFirst && hasAllowedCode(codes, first, first), matchesLast && hasAllowedCode(codes, last, last)
		hasDiverged = hasDiverged || first != last
	}
	return matchesFirst || matchesLast
}

func hasAllowedCode(codes []uint32, first, last int) bool {
	if codes == nil || first > last {
		return first <= last
	}
	i, _ := slices.BinarySearch(codes, uint32(first))
	return i < len(codes) && int(codes[i]) <= last
}

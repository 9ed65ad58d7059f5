package dict

import (
	"bytes"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"streamcube/internal/bitpack"
	"streamcube/internal/rank"
	"streamcube/internal/vector"
)

// A page ends at the first change of hash after it reaches either target.
const targetPageValues, targetPageBytes = 256, 16 << 10

// hashKey defines the order of a chunk's values. It is part of the storage format.
func hashKey(key []byte) uint32 { return uint32(xxh3.Hash(key) >> 32) }

// hashedIndex packs a value's hash (upper 32 bits) and its index in a vector (lower 32 bits).
type hashedIndex uint64

func (h hashedIndex) getHash() uint32 { return uint32(h >> 32) }
func (h hashedIndex) getIndex() int   { return int(uint32(h)) }

// maxComparisonSortValues is the size up to which a comparison sort is faster than allocating a Ranker's buffers.
const maxComparisonSortValues = 4096

// sortByHash lists a vector's values in the order of their hashes.
func sortByHash(values *vector.Vector) []hashedIndex {
	keys, sorted := make([]uint64, values.Len()), make([]hashedIndex, values.Len())
	var key []byte
	for i := range keys {
		key = values.AppendBytes(key[:0], i)
		keys[i] = uint64(hashKey(key))<<32 | uint64(i)
		sorted[i] = hashedIndex(keys[i])
	}
	if len(keys) <= maxComparisonSortValues {
		slices.Sort(sorted)
		return sorted
	}
	ranks := make([]uint32, len(keys))
	new(rank.Ranker).RankKeys(keys, 64, ranks)
	for i, rank := range ranks {
		sorted[rank] = hashedIndex(keys[i])
	}
	return sorted
}

// page is a list of serialized values and their IDs, sorted by hash.
type page struct {
	keys vector.Vector
	ids  []uint32
}

func (p *page) addEntry(key []byte, id uint32) {
	p.keys.AppendText(key)
	p.ids = append(p.ids, id)
}

func (p *page) isFull() bool {
	return len(p.ids) >= targetPageValues || len(p.keys.Text) >= targetPageBytes
}

func (p *page) clearEntries() {
	p.keys.TruncateRows(0)
	p.ids = p.ids[:0]
}

func (p *page) encodeEntries(dst []byte) []byte {
	return bitpack.Append(p.keys.EncodeRange(dst, 0, len(p.ids)), p.ids)
}

func (p *page) decodeEntries(src []byte, valueCount int) (err error) {
	if src, err = p.keys.Decode(src, valueCount); err != nil {
		return err
	}
	p.ids = vector.ResizeSlice(p.ids, valueCount)
	_, err = bitpack.Read(src, p.ids)
	return err
}

func (p *page) findID(key []byte, hash uint32) uint32 {
	i := sort.Search(len(p.ids), func(i int) bool { return hashKey(p.keys.GetText(i)) >= hash })
	for ; i < len(p.ids); i++ {
		if found := p.keys.GetText(i); bytes.Equal(found, key) {
			return p.ids[i]
		} else if hashKey(found) != hash {
			break
		}
	}
	return NoID
}

// pageSource fills a page with the next values of a sequence, or leaves it empty at the end.
type pageSource func(*page) error

// newVectorPageSource returns a source of values, in which value i has the ID firstID+i.
func newVectorPageSource(values *vector.Vector, firstID uint32) pageSource {
	remaining := sortByHash(values)
	var key []byte
	return func(p *page) error {
		for p.clearEntries(); len(remaining) > 0 && !p.isFull(); remaining = remaining[1:] {
			key = values.AppendBytes(key[:0], remaining[0].getIndex())
			p.addEntry(key, firstID+uint32(remaining[0].getIndex()))
		}
		return nil
	}
}

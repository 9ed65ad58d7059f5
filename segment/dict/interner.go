// Package dict encodes values as small integers: in insertion order (Interner), in sort order within a segment
// (SortedBuilder), or permanently within a cube (Global).
package dict

import (
	"bytes"
	"hash/maphash"
	"math"
	"runtime"

	"streamcube/internal/vector"
)

const (
	// NoID marks a missing code or ID. It is never assigned to a value.
	NoID = math.MaxUint32

	initialSlotBits = 6
	// probeBatchSize is how many slots are fetched together, so that their cache misses overlap.
	probeBatchSize = 128
)

// seed is random, which prevents hash flooding.
var seed = maphash.MakeSeed()

// Interner assigns codes to values in insertion order, starting at 0.
type Interner struct {
	values vector.Vector
	// A slot is the upper 32 bits of a hash, then the code plus one. The leading bits of the hash select the slot,
	// so growing the table does not rehash values.
	slots    []uint64
	shift    uint
	nullCode uint32
}

// NewInterner returns an empty interner for values of a type.
func NewInterner(t vector.Type) *Interner {
	return &Interner{values: vector.Vector{Type: t}, slots: make([]uint64, 1<<initialSlotBits), shift: 64 - initialSlotBits, nullCode: NoID}
}

// Len returns the number of values, which is the next code.
func (in *Interner) Len() int { return in.values.Len() }

// GetMemorySize returns the bytes used by the values and the hash table.
func (in *Interner) GetMemorySize() int { return in.values.GetByteSize() + 8*len(in.slots) }

// GetValues returns the values by code. It grows with the interner.
func (in *Interner) GetValues() *vector.Vector { return &in.values }

// InternNull returns the code of NULL.
func (in *Interner) InternNull() uint32 {
	if in.nullCode == NoID {
		in.nullCode = uint32(in.Len())
		in.values.AppendNull()
	}
	return in.nullCode
}

// InternText returns the code of a text, which it copies.
func (in *Interner) InternText(text []byte) uint32 {
	return in.internHashedText(text, maphash.Bytes(seed, text))
}

// InternWord returns the code of a value that is not text.
func (in *Interner) InternWord(word int64) uint32 {
	return in.internHashedWord(word, maphash.Comparable(seed, word))
}

// InternValue returns the code of value i of a vector.
func (in *Interner) InternValue(v *vector.Vector, i int) uint32 {
	if v.IsNull(i) {
		return in.InternNull()
	}
	return in.internHashedValue(v, i, hashValue(v, i))
}

// InternVector calls set with the index and code of each non-NULL value. With many distinct values it is several
// times faster than calling InternValue for each.
func (in *Interner) InternVector(v *vector.Vector, set func(i int, code uint32)) {
	in.InternPartition(v, 0, 1, set)
}

// InternPartition is InternVector for the values in one of partitionCount hash partitions.
func (in *Interner) InternPartition(v *vector.Vector, partition, partitionCount int, set func(i int, code uint32)) {
	var hashes [probeBatchSize]uint64
	var rows [probeBatchSize]int
	for next := 0; next < v.Len(); {
		n := 0
		for ; n < probeBatchSize && next < v.Len(); next++ {
			hash := hashValue(v, next)
			// Partition by the lower 32 bits of the hash, which the slots do not use.
			if hashes[n], rows[n] = hash, next; uint64(uint32(hash))*uint64(partitionCount)>>32 == uint64(partition) {
				n++
			}
		}
		in.prefetchSlots(hashes[:n])
		for i, row := range rows[:n] {
			if !v.IsNull(row) {
				set(row, in.internHashedValue(v, row, hashes[i]))
			}
		}
	}
}

// prefetchSlots loads the memory that probing for hashes is likely to read. No branch in its loops depends on a
// load.
func (in *Interner) prefetchSlots(hashes []uint64) {
	if in.Len() == 0 {
		return
	}
	var found [probeBatchSize]int64
	for i, hash := range hashes {
		found[i] = int64(max(uint32(in.slots[hash>>in.shift]), 1) - 1)
	}
	for i := range hashes {
		found[i] = in.values.Words[found[i]]
	}
	var sum byte
	if text := in.values.Text; len(text) > 0 {
		for _, end := range found[:len(hashes)] {
			sum += text[max(end, 1)-1]
		}
	}
	runtime.KeepAlive(sum)
}

func hashValue(v *vector.Vector, i int) uint64 {
	if v.Type.IsText() {
		return maphash.Bytes(seed, v.GetText(i))
	}
	return maphash.Comparable(seed, v.Words[i])
}

func (in *Interner) internHashedValue(v *vector.Vector, i int, hash uint64) uint32 {
	if v.Type.IsText() {
		return in.internHashedText(v.GetText(i), hash)
	}
	return in.internHashedWord(v.Words[i], hash)
}

func (in *Interner) internHashedText(text []byte, hash uint64) uint32 {
	for slotIndex := hash >> in.shift; ; slotIndex = in.getNextSlot(slotIndex) {
		slot := in.slots[slotIndex]
		if slot == 0 {
			in.values.AppendText(text)
			return in.occupySlot(slotIndex, hash)
		}
		if code := uint32(slot) - 1; slot>>32 == hash>>32 && bytes.Equal(in.values.GetText(int(code)), text) {
			return code
		}
	}
}

func (in *Interner) internHashedWord(word int64, hash uint64) uint32 {
	for slotIndex := hash >> in.shift; ; slotIndex = in.getNextSlot(slotIndex) {
		slot := in.slots[slotIndex]
		if slot == 0 {
			in.values.AppendWord(word)
			return in.occupySlot(slotIndex, hash)
		}
		if code := uint32(slot) - 1; slot>>32 == hash>>32 && in.values.Words[code] == word {
			return code
		}
	}
}

func (in *Interner) getNextSlot(slotIndex uint64) uint64 {
	return (slotIndex + 1) & uint64(len(in.slots)-1)
}

// occupySlot assigns an empty slot to the last appended value, and returns its code.
func (in *Interner) occupySlot(slotIndex, hash uint64) uint32 {
	in.slots[slotIndex] = hash>>32<<32 | uint64(in.Len())
	if 2*in.Len() > len(in.slots) {
		in.growSlots()
	}
	return uint32(in.Len() - 1)
}

func (in *Interner) growSlots() {
	oldSlots := in.slots
	in.values.ReserveCapacity(len(oldSlots)+1, 2*len(in.values.Text))
	in.slots, in.shift = make([]uint64, 2*len(oldSlots)), in.shift-1
	for _, slot := range oldSlots {
		if slot != 0 {
			slotIndex := slot >> in.shift
			for in.slots[slotIndex] != 0 {
				slotIndex = in.getNextSlot(slotIndex)
			}
			in.slots[slotIndex] = slot
		}
	}
}

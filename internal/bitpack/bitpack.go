// Package bitpack encodes integers with frame-of-reference bit packing.
//
// A frame has up to 128 values. It consists of its minimum as a signed varint, one byte with a bit width, and each
// value minus the minimum in that many bits, least significant first.
package bitpack

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Integer is a type that can be packed.
type Integer interface {
	uint8 | uint32 | uint64 | int64
}

const (
	valuesPerFrame = 128
	// maxUnalignedWidth is the widest value that one 64-bit access covers at any bit offset.
	// Wider ones take all 64 bits.
	maxUnalignedWidth = 56
	// paddingBytes is the maximum overrun of a 64-bit access past the end of a frame.
	paddingBytes = 8
)

// GetMaxValueCount returns the maximum number of values that size bytes can encode. Readers check a stored count
// against it before they allocate.
func GetMaxValueCount(size int) int { return size / 2 * valuesPerFrame }

// Append appends the packed values to dst. Their number is not stored.
func Append[T Integer](dst []byte, values []T) []byte {
	for frame := range slices.Chunk(values, valuesPerFrame) {
		minValue, maxValue := findMinMax(frame)
		width := uint(bits.Len64(uint64(maxValue) - uint64(minValue)))
		if width > maxUnalignedWidth {
			width = 64
		}
		dst = append(binary.AppendVarint(dst, int64(minValue)), byte(width))
		size := computePackedSize(len(frame), width)
		dst = slices.Grow(dst, size+paddingBytes)
		packFrame(dst[len(dst):len(dst)+size+paddingBytes], frame, minValue, width)
		dst = dst[:len(dst)+size]
	}
	return dst
}

func computePackedSize(valueCount int, width uint) int { return (valueCount*int(width) + 7) / 8 }

func findMinMax[T Integer](frame []T) (minValue, maxValue T) {
	minValue, maxValue = frame[0], frame[0]
	for ; len(frame) >= 4; frame = frame[4:] {
		minValue = min(minValue, min(min(frame[0], frame[1]), min(frame[2], frame[3])))
		maxValue = max(maxValue, max(max(frame[0], frame[1]), max(frame[2], frame[3])))
	}
	for _, v := range frame {
		minValue, maxValue = min(minValue, v), max(maxValue, v)
	}
	return minValue, maxValue
}

func packFrame[T Integer](dst []byte, frame []T, minValue T, width uint) {
	if width == 0 {
		return
	}
	var pending uint64 // the bits of the last, unfinished byte
	var bitOffset uint
	if 2*width <= maxUnalignedWidth {
		for ; len(frame) >= 2; frame = frame[2:] {
			pair := uint64(frame[0]-minValue) | uint64(frame[1]-minValue)<<(width&63)
			pending, bitOffset = putBits(dst, pending, bitOffset, pair, 2*width)
		}
	}
	for _, v := range frame {
		if width == 64 {
			pending = 0
		}
		pending, bitOffset = putBits(dst, pending, bitOffset, uint64(v-minValue), width)
	}
}

// putBits writes v at bitOffset, and returns the new pending bits and bit offset.
func putBits(dst []byte, pending uint64, bitOffset uint, v uint64, width uint) (uint64, uint) {
	pending |= v << (bitOffset & 7)
	binary.LittleEndian.PutUint64(dst[bitOffset>>3:], pending)
	return pending >> ((bitOffset&7 + width) & 56), bitOffset + width
}

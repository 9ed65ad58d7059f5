package segment

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/format"
)

const (
	// sketchPrecision gives a standard error of 1.6%.
	sketchPrecision = 12
	// sketchBytes is the size of a stored sketch: its cuboid's id, a header, then its registers.
	sketchBytes = 8 + 8 + 1<<sketchPrecision
	// sketchesPerSection limits the section size, so that writing or merging does not copy all sketches at once.
	sketchesPerSection = 256
)

// Sketches estimates the row count of each cuboid with a HyperLogLog of its keys. It hashes values, not codes, so
// the sketches of segments with the same dimensions can be merged.
type Sketches map[cube.CuboidID]*hyperloglog.Sketch

// NewSketch returns an empty dense sketch. The sparse form gives different estimates, so using it would make a
// merged sketch depend on the merge order.
func NewSketch() *hyperloglog.Sketch {
	sketch, _ := hyperloglog.NewSketch(sketchPrecision, false) // fails only for an invalid precision
	return sketch
}

// HashValues returns the hash term of each value of a dimension. A key's hash is derived from the sum of its
// terms. Seeding with the dimension name distinguishes (x, y) from (y, x).
func HashValues(dimension string, values *vector.Vector) []uint64 {
	seed, hashes := xxh3.HashString(dimension), make([]uint64, values.Len())
	var text []byte
	for i := range hashes {
		if hashes[i] = seed; !values.IsNull(i) {
			text = values.AppendBytes(text[:0], i)
			hashes[i] = xxh3.HashSeed(text, seed)
		}
	}
	return hashes
}

// Registers is the register array of a sketch. Inserting into it is several times faster than into a
// hyperloglog.Sketch.
type Registers [1 << sketchPrecision]uint8

// AddKeys adds keys, each given as the sum of its values' terms.
func (r *Registers) AddKeys(sums []uint64) {
	for _, sum := range sums {
		hash := (sum ^ sum>>32) * 0x9e3779b97f4a7c15 // keys share terms, so their sums are correlated until mixed
		rank, remainingBits := &r[hash>>(64-sketchPrecision)], hash<<sketchPrecision|1<<(sketchPrecision-1)
		if remainingBits <= math.MaxUint64>>(*rank&63) { // rare once the registers are populated
			*rank = uint8(bits.LeadingZeros64(remainingBits) + 1)
		}
	}
}

// AddToSketch adds the keys to a sketch.
func (r *Registers) AddToSketch(sketch *hyperloglog.Sketch) { aggregate.InsertRegisters(sketch, r[:]) }

// EstimateCardinality returns the approximate number of distinct keys added.
func (r *Registers) EstimateCardinality() uint64 {
	sketch := NewSketch()
	r.AddToSketch(sketch)
	return sketch.Estimate()
}

// writeSections writes the sketches, up to sketchesPerSection per section.
func (s Sketches) writeSections(file *format.SectionWriter) (sections []format.Section, err error) {
	var data, compressed []byte
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s)), sketchesPerSection) {
		data = slices.Grow(data[:0], len(ids)*sketchBytes)
		for _, id := range ids {
			if data, err = s[id].AppendBinary(binary.LittleEndian.AppendUint64(data, uint64(id))); err != nil {
				return nil, err
			}
		}
		compressed = s2.Encode(compressed[:cap(compressed)], data) //nolint:staticcheck // its successor writes another format
		sections = append(sections, file.AddSection(compressed))
	}
	return sections, nil
}

// mergeSection merges the sketches of section into s. It returns buffer for reuse.
func (s Sketches) mergeSection(section, buffer []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(section); err != nil {
		return nil, fmt.Errorf("invalid sketch section: %w", err)
	} else if size%sketchBytes != 0 || size > sketchesPerSection*sketchBytes {
		return nil, fmt.Errorf("invalid sketch section: %d bytes, expected a multiple of %d up to %d", size, sketchBytes, sketchesPerSection*sketchBytes)
	}
	buffer, err := s2.Decode(buffer, section)
	for data := buffer; len(data) > 0 && err == nil; data = data[sketchBytes:] {
		id, sketch := cube.CuboidID(binary.LittleEndian.Uint64(data)), new(hyperloglog.Sketch)
		if err = sketch.UnmarshalBinary(data[8:sketchBytes]); s[id] == nil {
			s[id] = sketch
		} else if err == nil {
			err = s[id].Merge(sketch)
		}
	}
	return buffer, err
}

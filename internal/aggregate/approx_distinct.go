package aggregate

import (
	"math/bits"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"streamcube/internal/bitpack"
	"streamcube/internal/vector"
)

const (
	minPrecision, defaultPrecision, maxPrecision = 4, 14, 18

	// A token is a 32-bit summary of a hash, which determines its register and rank at any precision: the leading
	// prefixBits, then the rank of the remaining bits.
	prefixBits, rankBits = 26, 6
)

var approxDistinctFunction = functionSpec{
	parseDefinition: func(m *Measure, parameters []float64) (err error) {
		m.Size, err = parseIntParameter(m, parameters, "a precision", minPrecision, defaultPrecision, maxPrecision)
		return err
	},
	// A query may specify the minimum precision that it accepts.
	parseRequest: func(m *Measure, parameters []float64) (err error) {
		m.Size, err = parseIntParameter(m, parameters, "a precision", minPrecision, 0, maxPrecision)
		return err
	},
	newColumn: newSketchColumn, getResultType: returnFixedType(intType), isZeroWhenEmpty: true, bytesPerValue: 4,
}

// sketchColumn stores a HyperLogLog per cell: as a set of tokens while that is smaller, then as registers. The
// representation depends only on the content, so the order of combining never affects an estimate.
type sketchColumn struct {
	precision int
	tokens    *SetColumn
	registers [][]uint8 // by cell; nil while the cell has tokens; immutable after CombineGroups
}

func newSketchColumn(m Measure, eventCount int, arguments []*vector.Vector) Column {
	values := arguments[0]
	var text []byte
	tokens := newSingletonSets(values, func(event int) uint32 {
		text = values.AppendBytes(text[:0], event)
		hash := xxh3.Hash(text)
		rank := bits.LeadingZeros64(hash<<prefixBits|1<<(prefixBits-1)) + 1
		return uint32(hash>>(64-prefixBits))<<rankBits | uint32(rank)
	})
	return &sketchColumn{precision: m.Size, tokens: tokens, registers: make([][]uint8, eventCount)}
}

func (s *sketchColumn) Len() int { return len(s.registers) }

func (s *sketchColumn) NewEmpty(cellCapacity int) Column {
	return &sketchColumn{precision: s.precision, tokens: newSetColumn(cellCapacity), registers: make([][]uint8, 0, cellCapacity)}
}

func (s *sketchColumn) GetMemorySize(from, to int) int {
	size := s.tokens.GetMemorySize(from, to) + 24*(to-from)
	for _, registers := range s.registers[from:to] {
		size += len(registers)
	}
	return size
}

func (s *sketchColumn) AppendCells(from Column) {
	other := from.(*sketchColumn)
	s.tokens.AppendCells(other.tokens)
	s.registers = append(s.registers, other.registers...)
}

func (s *sketchColumn) CombineGroups(from Column, groups *Groups) {
	cells := from.(*sketchColumn)
	s.tokens.CombineGroups(cells.tokens, groups)
	s.registers = vector.ResizeZeroed(s.registers, groups.Count)
	for cell, registers := range cells.registers {
		if registers != nil {
			merged := s.ensureRegisters(int(groups.GroupByCell[cell]))
			for i, rank := range registers {
				merged[i] = max(merged[i], rank)
			}
		}
	}
	s.convertTokensToRegisters()
}

func (s *sketchColumn) ensureRegisters(cell int) []uint8 {
	if s.registers[cell] == nil {
		s.registers[cell] = make([]uint8, 1<<s.precision)
	}
	return s.registers[cell]
}

// convertTokensToRegisters converts the tokens of each cell that already has registers, or whose tokens are larger
// than registers.
func (s *sketchColumn) convertTokensToRegisters() {
	all := s.tokens.ids
	s.tokens.ids = all[:0]
	var start int64
	for cell, end := range s.tokens.ends {
		if tokens := all[start:end]; s.registers[cell] != nil || len(tokens) > 1<<s.precision/4 {
			s.applyTokens(s.ensureRegisters(cell), tokens)
		} else {
			s.tokens.ids = append(s.tokens.ids, tokens...)
		}
		s.tokens.ends[cell], start = int64(len(s.tokens.ids)), end
	}
}

func (s *sketchColumn) applyTokens(registers []uint8, tokens []uint32) {
	for _, token := range tokens {
		rank := prefixBits - s.precision + int(token%(1<<rankBits))
		if middle := token >> rankBits << (rankBits + s.precision); middle != 0 {
			rank = bits.LeadingZeros32(middle) + 1
		}
		register := &registers[token>>(32-s.precision)]
		*register = max(*register, uint8(rank))
	}
}

// EncodeRange writes the tokens as a SetColumn, a packed flag per cell that is 1 if it has registers, then the
// packed registers of those cells.
func (s *sketchColumn) EncodeRange(dst []byte, from, to int) []byte {
	denseFlags := make([]uint8, to-from)
	for i, registers := range s.registers[from:to] {
		denseFlags[i] = uint8(min(len(registers), 1))
	}
	dst = bitpack.Append(s.tokens.EncodeRange(dst, from, to), denseFlags)
	for _, registers := range s.registers[from:to] {
		dst = bitpack.Append(dst, registers)
	}
	return dst
}

func (s *sketchColumn) DecodeCells(src []byte, cellCount int, selection []uint32) ([]byte, error) {
	denseFlags := make([]uint8, cellCount)
	src, err := s.tokens.DecodeCells(src, cellCount, selection)
	if err == nil {
		src, err = bitpack.Read(src, denseFlags)
	}
	forEachCell(cellCount, selection, func(cell int, isSelected bool) {
		var registers []uint8
		if denseFlags[cell] != 0 && err == nil {
			packed := bitpack.NewReader[uint8](src, 1<<s.precision)
			if isSelected {
				registers = make([]uint8, 1<<s.precision)
				packed.Read(registers)
			}
			src, err = packed.SkipRemaining()
		}
		if isSelected {
			s.registers = append(s.registers, registers)
		}
	})
	return src, err
}

// ComputeResults counts tokens, whose collisions are negligible, or estimates from registers.
func (s *sketchColumn) ComputeResults() (*vector.Vector, error) {
	results, err := s.tokens.ComputeResults()
	for cell, registers := range s.registers {
		if registers != nil && err == nil {
			results.Words[cell], err = s.estimateCardinality(registers)
		}
	}
	return results, err
}

func (s *sketchColumn) estimateCardinality(registers []uint8) (int64, error) {
	sketch, err := hyperloglog.NewSketch(uint8(s.precision), false)
	if err != nil {
		return 0, err
	}
	InsertRegisters(sketch, registers)
	return int64(sketch.Estimate()), nil
}

// InsertRegisters merges registers into a sketch of the same precision, by inserting one equivalent hash per
// register.
func InsertRegisters(sketch *hyperloglog.Sketch, registers []uint8) {
	remainingBits := 64 - bits.TrailingZeros(uint(len(registers)))
	for i, rank := range registers {
		if rank > 0 {
			sketch.InsertHash(uint64(i)<<remainingBits | 1<<remainingBits>>rank)
		}
	}
}

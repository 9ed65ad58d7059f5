package vector

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// ToArrow returns the vector in the flat table's representation, without copying: text as
// large_string, and any other type as its int64 words.
func (v *Vector) ToArrow() arrow.Array { return array.MakeFromData(v.toArrowData()) }

func (v *Vector) toArrowData() *array.Data {
	valid, nullCount := v.buildValidityBitmap()
	if v.Type.IsText() {
		offsets := arrow.Int64Traits.CastToBytes(append([]int64{0}, v.Words...))
		buffers := []*memory.Buffer{valid, memory.NewBufferBytes(offsets), memory.NewBufferBytes(v.Text)}
		return array.NewData(arrow.BinaryTypes.LargeString, v.Len(), buffers, nil, nullCount, 0)
	}
	buffers := []*memory.Buffer{valid, memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(v.Words))}
	return array.NewData(arrow.PrimitiveTypes.Int64, v.Len(), buffers, nil, nullCount, 0)
}

func (v *Vector) buildValidityBitmap() (bitmap *memory.Buffer, nullCount int) {
	if len(v.Nulls) == 0 {
		return nil, 0
	}
	valid := make([]byte, bitutil.BytesForBits(int64(v.Len())))
	bitutil.SetBitsTo(valid, 0, int64(v.Len()), true)
	for i, null := range v.Nulls {
		if null {
			bitutil.ClearBit(valid, i)
			nullCount++
		}
	}
	return memory.NewBufferBytes(valid), nullCount
}

// ToArrow returns the column as a dictionary array, without copying. NULL is a dictionary value.
func (c DictionaryColumn) ToArrow() arrow.Array {
	values := c.Values.toArrowData()
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: values.DataType()}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Uint32Traits.CastToBytes(c.Codes))}
	return array.MakeFromData(array.NewDataWithDictionary(kind, len(c.Codes), buffers, 0, 0, values))
}

// NewVectorFromArrow is the inverse of Vector.ToArrow.
func NewVectorFromArrow(column arrow.Array, t Type) *Vector {
	v := &Vector{Type: t}
	if text, ok := column.(*array.LargeString); ok {
		v.Words, v.Text = text.ValueOffsets()[1:], text.Data().Buffers()[2].Bytes()
	} else {
		v.Words = column.(*array.Int64).Int64Values()
	}
	if column.NullN() > 0 {
		v.Nulls = make([]bool, v.Len())
		valid := column.NullBitmapBytes()
		for i := range v.Nulls {
			v.Nulls[i] = bitutil.BitIsNotSet(valid, i)
		}
	}
	return v
}

// NewDictionaryColumnFromArrow is the inverse of DictionaryColumn.ToArrow.
func NewDictionaryColumnFromArrow(column arrow.Array, t Type) DictionaryColumn {
	coded := column.(*array.Dictionary)
	return DictionaryColumn{Codes: coded.Indices().(*array.Uint32).Uint32Values(), Values: NewVectorFromArrow(coded.Dictionary(), t)}
}

package aggregate

import "streamcube/internal/vector"

// compositeColumn is a column whose state consists of several parallel columns.
type compositeColumn []StoredColumn

func (c compositeColumn) getParts() compositeColumn { return c }

func asCompositeColumn(c Column) compositeColumn {
	return c.(interface{ getParts() compositeColumn }).getParts()
}

func (c compositeColumn) Len() int { return c[0].Len() }

func (c compositeColumn) NewEmpty(cellCapacity int) Column {
	empty := make(compositeColumn, len(c))
	for i, part := range c {
		empty[i] = newStoredLike(part, cellCapacity)
	}
	return empty
}

func (c compositeColumn) GetMemorySize(from, to int) (size int) {
	for _, part := range c {
		size += part.GetMemorySize(from, to)
	}
	return size
}

func (c compositeColumn) AppendCells(from Column) {
	for i, part := range asCompositeColumn(from) {
		c[i].AppendCells(part)
	}
}

func (c compositeColumn) CombineGroups(from Column, groups *Groups) {
	for i, part := range asCompositeColumn(from) {
		c[i].CombineGroups(part, groups)
	}
}

func (c compositeColumn) EncodeRange(dst []byte, from, to int) []byte {
	for _, part := range c {
		dst = part.EncodeRange(dst, from, to)
	}
	return dst
}

func (c compositeColumn) DecodeCells(src []byte, cellCount int, selection []uint32) (_ []byte, err error) {
	for i := 0; i < len(c) && err == nil; i++ {
		src, err = c[i].DecodeCells(src, cellCount, selection)
	}
	return src, err
}

// ComputeResults returns the results of the first part.
func (c compositeColumn) ComputeResults() (*vector.Vector, error) { return c[0].ComputeResults() }

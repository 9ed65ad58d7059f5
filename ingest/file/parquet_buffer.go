package file

import (
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"streamcube/ingest/decode"
	"streamcube/ingest/scalar"
)

// columnBuffer holds a chunk's rows of a Parquet column, and retains their pages until release.
type columnBuffer struct {
	// converted is valid if isConverted: every value is already of the cube column's type.
	converted   decode.Column
	isConverted bool

	ranges  []pageRange
	indexes [maxColumnarChunkRows]int32 // of each row's value in its range's values, or nullIndex
	nulls   [maxColumnarChunkRows]bool
	words   [maxColumnarChunkRows]int64
	texts   [maxColumnarChunkRows][]byte
}

// pageRange is the rows of a columnBuffer that come from one page.
type pageRange struct {
	page       parquet.Page // nil if the rows are NULL
	values     parquetValues
	start, end int
}

var columnBufferPool = sync.Pool{New: func() any { return new(columnBuffer) }}

// readRows takes the next rowCount rows of column, or NULLs if column is nil. isText describes the cube's column.
func (b *columnBuffer) readRows(column *parquetColumn, rowCount int, isText bool) error {
	if column == nil {
		for row := range rowCount {
			b.indexes[row] = nullIndex
		}
		b.ranges = append(b.ranges, pageRange{values: nullValues, end: rowCount})
	}
	for row := 0; column != nil && row < rowCount; {
		n, err := column.readIndexes(b.indexes[row:rowCount])
		if err != nil {
			return err
		}
		parquet.Retain(column.page)
		b.ranges, row = append(b.ranges, pageRange{column.page, column.values, row, row + n}), row+n
	}
	if column != nil && column.remainingRowCount == 0 {
		column.close()
	}
	if isText {
		b.converted, b.isConverted = decode.Column{Texts: b.texts[:rowCount]}, b.convertTexts()
	} else {
		b.converted, b.isConverted = decode.Column{Words: b.words[:rowCount]}, b.convertWords()
	}
	if slices.Contains(b.indexes[:rowCount], nullIndex) {
		for row, index := range b.indexes[:rowCount] {
			b.nulls[row] = index == nullIndex
		}
		b.converted.Nulls = b.nulls[:rowCount]
	}
	return nil
}

// convertTexts fills b.texts, and reports whether the values are strings that need no conversion.
func (b *columnBuffer) convertTexts() bool {
	for _, r := range b.ranges {
		if !r.values.isRawBytes {
			return false
		}
		texts, data, offsets := b.texts[r.start:r.end], r.values.data, r.values.offsets
		for row, index := range b.indexes[r.start:r.end] {
			if index == nullIndex {
				texts[row] = nil
			} else {
				texts[row] = data[offsets[index]:offsets[index+1]]
			}
		}
	}
	return true
}

// convertWords fills b.words, and reports whether every value converted exactly. The row path handles any other.
func (b *columnBuffer) convertWords() bool {
	var cell scalar.Cell
	for _, r := range b.ranges {
		words := b.words[r.start:r.end]
		for row, index := range b.indexes[r.start:r.end] {
			if index == nullIndex {
				words[row] = 0
			} else if r.values.getCell(&cell, int(index)); cell.Form == scalar.Word {
				words[row] = cell.Word
			} else {
				return false
			}
		}
	}
	return true
}

// getCell is a cellGetter.
func (b *columnBuffer) getCell(cell *scalar.Cell, row int) {
	switch index := b.indexes[row]; {
	case b.isConverted:
		b.converted.ReadCell(cell, row)
	case index == nullIndex:
		cell.Form = scalar.Null
	default:
		i := 0
		for b.ranges[i].end <= row {
			i++
		}
		b.ranges[i].values.getCell(cell, int(index))
	}
}

func (b *columnBuffer) releasePages() {
	for _, r := range b.ranges {
		parquet.Release(r.page)
	}
	clear(b.ranges)
	b.ranges = b.ranges[:0]
	columnBufferPool.Put(b)
}

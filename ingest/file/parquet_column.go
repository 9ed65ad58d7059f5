package file

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"streamcube/ingest/decode"
)

// maxPageValues bounds the memory of a decoded page, since run-length encoding can hold any count in a few bytes.
const maxPageValues = maxBlockBytes / 4

// nullIndex is the value index of a row that is NULL.
const nullIndex = -1

// parquetColumn is a cursor over the rows of a column chunk that is not repeated.
type parquetColumn struct {
	leaf   parquetLeaf
	setter *decode.Setter
	pages  parquet.Pages
	// memorySize estimates the bytes that the cursor holds: the dictionary and the largest page.
	memorySize        int64
	remainingRowCount int64
	// emptyPages holds, by index, the row count of each version 2 data page that has only NULLs and no value bytes.
	emptyPages    map[int]int
	nextPageIndex int

	page              parquet.Page
	values            parquetValues // of the page, or of its dictionary
	levels            []byte        // of the page's remaining rows; empty if it has no NULL
	dictionaryIndexes []int32       // nil unless the page is dictionary-encoded
	pageRowCount      int           // remaining
	nextValue         int32
}

func openParquetColumn(file *parquet.File, groupIndex int, leaf parquetLeaf, setter *decode.Setter) (*parquetColumn, error) {
	// The library assigns the null type to a column whose physical type it does not know.
	if _, isNull := leaf.logical.(*parquetformat.NullType); isNull && leaf.element.LogicalType.Value == nil {
		return nil, newCorruptionError(fmt.Sprintf("column %q has an invalid physical type", leaf.Name()))
	}
	group := &file.Metadata().RowGroups[groupIndex]
	c := &parquetColumn{leaf: leaf, setter: setter, remainingRowCount: group.NumRows, emptyPages: map[int]int{}}
	if err := c.scanPageHeaders(file, &group.Columns[leaf.Index()].MetaData); err != nil {
		return nil, err
	}
	c.pages = file.RowGroups()[groupIndex].ColumnChunks()[leaf.Index()].Pages()
	return c, nil
}

// scanPageHeaders checks that the pages of chunk are within the size limits, which the library does not
// enforce, and hold one value for each row. It sets c.memorySize and c.emptyPages.
func (c *parquetColumn) scanPageHeaders(file *parquet.File, chunk *parquetformat.ColumnMetaData) error {
	section := io.NewSectionReader(file, cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset), chunk.TotalCompressedSize)
	buffered := bufio.NewReaderSize(section, 512)
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered))
	var valueCount, dictionarySize, pageSize int64
	rowCount, pageIndex := c.remainingRowCount, 0
	for valueCount < rowCount {
		var header parquetformat.PageHeader
		if err := decoder.Decode(&header); err != nil {
			return newCorruptionError(fmt.Errorf("reading a page header after %d of %d rows: %w", valueCount, rowCount, err))
		}
		count := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues))
		size := max(header.CompressedPageSize, header.UncompressedPageSize)
		switch {
		case header.CompressedPageSize < 0:
			return newCorruptionError(fmt.Sprintf("a page has the negative size %d", header.CompressedPageSize))
		case size > maxBlockBytes || count > maxPageValues:
			return errLargeBlock
		case header.Type == parquetformat.DictionaryPage:
			dictionarySize = int64(size) + 4*count
		default:
			if v2 := header.DataPageHeaderV2; v2.Valid && int64(v2.V.NumNulls) == count && (count == 0 || c.leaf.MaxDefinitionLevel() > 0) &&
				header.CompressedPageSize == v2.V.DefinitionLevelsByteLength+v2.V.RepetitionLevelsByteLength {
				c.emptyPages[pageIndex] = int(count)
			}
			valueCount, pageSize, pageIndex = valueCount+count, max(pageSize, int64(size)+4*count), pageIndex+1
		}
		if skipped := int(header.CompressedPageSize); skipped <= buffered.Buffered() {
			_, _ = buffered.Discard(skipped) // buffered bytes cannot fail
		} else {
			_, _ = section.Seek(int64(skipped-buffered.Buffered()), io.SeekCurrent) // nor can a forward seek
			buffered.Reset(section)
		}
	}
	if valueCount != rowCount {
		return newCorruptionError(fmt.Sprintf("a column has %d values in a row group of %d rows", valueCount, rowCount))
	}
	c.memorySize = dictionarySize + pageSize
	return nil
}

// readIndexes advances by up to len(indexes) rows, all in c.page, and returns how many. It sets the index of each
// row's value in c.values, or nullIndex. Those values are valid until the next call, unless c.page is retained.
func (c *parquetColumn) readIndexes(indexes []int32) (rowCount int, err error) {
	for c.pageRowCount == 0 {
		if err := c.readPage(); err != nil {
			return 0, newCorruptionError(err)
		}
	}
	indexes = indexes[:min(len(indexes), c.pageRowCount)]
	next, definedLevel := c.nextValue, byte(c.leaf.MaxDefinitionLevel())
	if len(c.levels) == 0 && c.dictionaryIndexes != nil {
		next += int32(copy(indexes, c.dictionaryIndexes[next:][:len(indexes)]))
	} else {
		for row := range indexes {
			switch {
			case len(c.levels) > 0 && c.levels[row] != definedLevel:
				indexes[row] = nullIndex
				continue
			case c.dictionaryIndexes != nil:
				indexes[row] = c.dictionaryIndexes[next]
			default:
				indexes[row] = next
			}
			next++
		}
		c.levels = c.levels[min(len(indexes), len(c.levels)):]
	}
	c.nextValue, c.pageRowCount, c.remainingRowCount = next, c.pageRowCount-len(indexes), c.remainingRowCount-int64(len(indexes))
	return len(indexes), nil
}

// readPage returns an error if the page's checksum does not match.
func (c *parquetColumn) readPage() (err error) {
	parquet.Release(c.page)
	nullCount, isEmpty := c.emptyPages[c.nextPageIndex]
	c.page, err = c.pages.ReadPage()
	if c.nextPageIndex++; err != nil && isEmpty && !errors.Is(err, parquet.ErrCorrupted) {
		// The library consumed the page, and then failed to decompress its zero bytes.
		c.pageRowCount, c.levels, c.values = nullCount, make([]byte, nullCount), nullValues
		return nil
	} else if err != nil {
		return err
	}
	data := c.page.Data()
	c.pageRowCount, c.nextValue, c.levels, c.dictionaryIndexes = int(c.page.NumValues()), 0, nil, nil
	if c.page.NumNulls() > 0 {
		c.levels = c.page.DefinitionLevels()
	}
	if dictionary := c.page.Dictionary(); dictionary != nil {
		c.dictionaryIndexes, data = data.Int32(), dictionary.Page().Data()
	}
	c.values = c.leaf.bindValues(data, c.setter)
	return nil
}

// close returns the cursor's memory to the library's pools. Retained pages stay valid.
func (c *parquetColumn) close() {
	parquet.Release(c.page)
	c.page = nil
	_ = c.pages.Close() // it only releases memory
}

package dict

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"streamcube/internal/bitpack"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment/format"
)

// A chunk's file is a section per page, then an index of them, then a footer in JSON.
var chunkFormat = format.Format{Magic: [4]byte{'S', 'C', 'G', 'D'}, MinVersion: 1, Version: 1}

type chunkFooter struct {
	FirstID, ValueCount, PageCount int64
	Index                          format.Section
}

// storedChunkFooter is the stored form of a chunkFooter. Its keys are the storage format.
type storedChunkFooter struct {
	FirstID int64                `json:"FirstID"`
	Values  int64                `json:"Values"`
	Pages   int64                `json:"Pages"`
	Index   format.StoredSection `json:"Index"`
}

func encodeChunkFooter(f chunkFooter) ([]byte, error) {
	return json.Marshal(storedChunkFooter{FirstID: f.FirstID, Values: f.ValueCount, Pages: f.PageCount, Index: format.EncodeSection(f.Index)})
}

func decodeChunkFooter(data []byte) (chunkFooter, error) {
	var s storedChunkFooter
	err := json.Unmarshal(data, &s)
	return chunkFooter{FirstID: s.FirstID, ValueCount: s.Values, PageCount: s.Pages, Index: s.Index.Decode()}, err
}

// pageFieldCount is the number of integers that encode a page in the index: its first hash, its value count and
// its section.
const pageFieldCount = 2 + format.SectionFieldCount

// entryCursor is a position in the entries of a pageSource.
type entryCursor struct {
	source pageSource
	page   page
	index  int
	hash   uint32 // of the current entry
}

// advanceEntry moves to the next entry, and reports whether there is one.
func (c *entryCursor) advanceEntry() (bool, error) {
	if c.index++; c.index >= len(c.page.ids) {
		c.index = 0
		if err := c.source(&c.page); err != nil || len(c.page.ids) == 0 {
			return false, err
		}
	}
	c.hash = hashKey(c.page.keys.GetText(c.index))
	return true, nil
}

// mergeByHash visits the entries of all the sources in the order of their hashes.
func mergeByHash(sources []pageSource, visit func(*entryCursor)) error {
	var cursors []*entryCursor
	for _, source := range sources {
		c := &entryCursor{source: source}
		if ok, err := c.advanceEntry(); err != nil {
			return err
		} else if ok {
			cursors = append(cursors, c)
		}
	}
	for len(cursors) > 0 {
		minIndex := 0
		for i, c := range cursors {
			if c.hash < cursors[minIndex].hash {
				minIndex = i
			}
		}
		visit(cursors[minIndex])
		if ok, err := cursors[minIndex].advanceEntry(); err != nil {
			return err
		} else if !ok {
			cursors = slices.Delete(cursors, minIndex, minIndex+1)
		}
	}
	return nil
}

func writeChunk(w io.Writer, firstID, valueCount int64, sources []pageSource) error {
	file := format.NewSectionWriter(w)
	var p page
	var index []int64
	var data []byte
	var lastHash uint32
	endPage := func() {
		data = p.encodeEntries(data[:0])
		index = file.AddSection(data).AppendTo(append(index, int64(hashKey(p.keys.GetText(0))), int64(len(p.ids))))
		p.clearEntries()
	}
	err := mergeByHash(sources, func(c *entryCursor) {
		if p.isFull() && c.hash != lastHash {
			endPage()
		}
		p.addEntry(c.page.keys.GetText(c.index), c.page.ids[c.index])
		lastHash = c.hash
	})
	if err != nil {
		return err
	}
	if len(p.ids) > 0 {
		endPage()
	}
	footer, err := encodeChunkFooter(chunkFooter{firstID, valueCount, int64(len(index) / pageFieldCount), file.AddSection(bitpack.Append(nil, index))})
	if err == nil {
		_, err = file.FinishFile(chunkFormat, footer)
	}
	return err
}

type chunkReader struct {
	chunkFooter
	file  *format.SectionReader
	index []int64
}

func openChunk(ctx context.Context, store storage.Store, chunk Chunk, firstID int64) (*chunkReader, error) {
	file, footer, err := format.OpenSections(ctx, store, chunk.Name, chunkFormat)
	if err != nil {
		return nil, err
	}
	r := &chunkReader{file: file}
	r.chunkFooter, err = decodeChunkFooter(footer)
	if err = file.WrapDamage(err); err == nil && (r.FirstID != firstID || r.ValueCount != chunk.ValueCount) {
		err = file.WrapDamage(fmt.Errorf("the chunk has %d values from ID %d, expected %d values from ID %d as in the catalog", r.ValueCount, r.FirstID, chunk.ValueCount, firstID))
	}
	if err == nil {
		r.index, err = file.ReadIntegers(r.Index, r.PageCount, pageFieldCount)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (r *chunkReader) getFirstHash(page int) int64 { return r.index[page*pageFieldCount] }

// readPage decodes page i into p. It reuses *buffer, and may grow it.
func (r *chunkReader) readPage(p *page, i int, buffer *[]byte) (err error) {
	fields := r.index[i*pageFieldCount:]
	if *buffer, err = r.file.ReadSection(*buffer, format.ParseSection(fields[2:])); err != nil {
		return err
	}
	return r.file.WrapDamage(p.decodeEntries(*buffer, int(fields[1])))
}

// findIDs sets ids for the requested values, to NoID for those not in the chunk. requested must be sorted by hash.
func (r *chunkReader) findIDs(values *vector.Vector, requested []hashedIndex, ids []uint32) error {
	var p page
	var buffer, key []byte
	next := 0 // the page after p
	for _, h := range requested {
		if hash := int64(h.getHash()); next < int(r.PageCount) && r.getFirstHash(next) <= hash {
			next += sort.Search(int(r.PageCount)-next, func(i int) bool { return r.getFirstHash(next+i) > hash })
			if err := r.readPage(&p, next-1, &buffer); err != nil {
				return err
			}
		}
		key = values.AppendBytes(key[:0], h.getIndex())
		ids[h.getIndex()] = p.findID(key, h.getHash())
	}
	return nil
}

func (r *chunkReader) newPageSource() pageSource {
	var buffer []byte
	next := 0
	return func(p *page) error {
		if p.clearEntries(); next == int(r.PageCount) {
			return nil
		}
		next++
		return r.readPage(p, next-1, &buffer)
	}
}

func (r *chunkReader) verifyIDs() error {
	seen, distinctCount, entryCount := make([]bool, r.ValueCount), int64(0), int64(0)
	err := mergeByHash([]pageSource{r.newPageSource()}, func(c *entryCursor) {
		entryCount++
		if i := int64(c.page.ids[c.index]) - r.FirstID; i >= 0 && i < r.ValueCount && !seen[i] {
			seen[i] = true
			distinctCount++
		}
	})
	if err == nil && (distinctCount != r.ValueCount || entryCount != r.ValueCount) {
		return r.file.WrapDamage(fmt.Errorf("the chunk has %d entries with %d distinct valid IDs, expected %d of each", entryCount, distinctCount, r.ValueCount))
	}
	return err
}

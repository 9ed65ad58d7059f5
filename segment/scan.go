package segment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
)

const (
	// targetPartBytes is the approximate memory size of one yielded part.
	targetPartBytes = 4 << 20
	// minBytesPerWorker is the size of stored measures that justifies one more goroutine.
	minBytesPerWorker = 256 << 10
)

// ScanRequest selects the rows and columns to read from Cuboid, which must have every dimension named here.
type ScanRequest struct {
	Cuboid     *Cuboid
	Dimensions []string
	Measures   []aggregate.Measure // at least one
	// AllowedCodes has a mask by code for each filtered dimension. Blocks with no allowed row are skipped.
	AllowedCodes map[string][]bool
	// RowFilter, if set, sets keep to false for the rows to exclude. codes has their codes in FilterDimensions.
	RowFilter        func(codes [][]uint32, selection []bool) error
	FilterDimensions []string
	// IDMapper, if set, makes the IDs in distinct sets comparable across segments.
	IDMapper *GlobalIDMapper
	// Parallel lets a large scan without a RowFilter use up to one goroutine per shard. yield is then called
	// concurrently.
	Parallel bool
}

// ScanStats counts the blocks and rows of a scan.
type ScanStats struct {
	BlockCount, BlocksRead int
	RowsRead, RowsSelected int64
}

// ScanCuboid passes the selected rows to yield in non-empty parts, which yield may retain. The Values of their
// dimensions are the segment's dictionaries.
func (r *Reader) ScanCuboid(ctx context.Context, request ScanRequest, yield func(cuboid.Part) error) (ScanStats, error) {
	s, err := r.newScanner(request)
	if err != nil {
		return ScanStats{}, err
	}
	blocks, err := r.readBlockIndex(request.Cuboid, s.layout.GetWordCount())
	if err != nil {
		return ScanStats{}, err
	}
	stats := ScanStats{BlockCount: len(blocks)}
	blocks = s.pruneBlocks(blocks)
	stats.BlocksRead = len(blocks)
	var measureBytes int64
	for _, b := range blocks {
		stats.RowsRead += int64(b.getRowCount())
		for _, m := range s.measureIndexes {
			measureBytes += b.getSection(1 + m).Size
		}
	}

	workerCount := 1
	if request.Parallel && request.RowFilter == nil {
		workerCount = min(1+int(measureBytes/minBytesPerWorker), r.Report.Shards.Count, runtime.GOMAXPROCS(0))
	}
	var selectedRowCount atomic.Int64
	var workers errgroup.Group
	for worker := 1; worker < workerCount; worker++ {
		workerScanner := &scanner{scanPlan: s.scanPlan}
		workers.Go(func() error {
			return workerScanner.scanBlocks(ctx, blocks[worker*len(blocks)/workerCount:(worker+1)*len(blocks)/workerCount], &selectedRowCount, yield)
		})
	}
	err = cmp.Or(s.scanBlocks(ctx, blocks[:len(blocks)/workerCount], &selectedRowCount, yield), workers.Wait())
	stats.RowsSelected = selectedRowCount.Load()
	return stats, err
}

// pruneBlocks removes the blocks that cannot contain an allowed row.
func (s *scanner) pruneBlocks(blocks []block) []block {
	allowedCodes := make([][]uint32, len(s.allowedCodeMasks))
	for d, mask := range s.allowedCodeMasks {
		if mask != nil {
			allowedCodes[d] = listTrueIndexes([]uint32{}, mask)
		}
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return !b.mayContain(s.layout, allowedCodes) })
}

// scanBlocks yields the selected rows of blocks, and adds their number to selectedRowCount.
func (s *scanner) scanBlocks(ctx context.Context, blocks []block, selectedRowCount *atomic.Int64, yield func(cuboid.Part) error) error {
	s.codes = make([][]uint32, len(s.dictionaries))
	s.startPart()
	var partBytes int64
	for i, b := range blocks {
		previousRowCount := s.part.Len()
		if err := cmp.Or(ctx.Err(), s.readBlock(b)); err != nil {
			return err
		}
		partBytes += s.part.GetMemorySizeFrom(previousRowCount)
		if partBytes >= targetPartBytes || i == len(blocks)-1 && partBytes > 0 {
			selectedRowCount.Add(int64(s.part.Len()))
			if err := s.yieldPart(yield); err != nil {
				return err
			}
			partBytes = 0
		}
	}
	return nil
}

// scanPlan is a ScanRequest with its dimensions resolved to key column indexes.
type scanPlan struct {
	ScanRequest
	reader                       *Reader
	layout                       cuboid.Layout
	dictionaries                 []*vector.Vector // nil if not used
	allowedCodeMasks             [][]bool
	outputIndexes, filterIndexes []int
	measureIndexes               []int // the index of each of Measures in the segment
}

// scanner is the state of one goroutine of a scan.
type scanner struct {
	scanPlan
	part cuboid.Part

	// Buffers that are reused for each block.
	buffer    []byte
	keys      cuboid.Keys
	codes     [][]uint32
	rowMask   []bool
	selection []uint32
}

func (r *Reader) newScanner(request ScanRequest) (*scanner, error) {
	names, layout := r.getKeyColumns(request.Cuboid)
	s := &scanner{scanPlan: scanPlan{
		ScanRequest: request, reader: r, layout: layout,
		dictionaries: make([]*vector.Vector, len(names)), allowedCodeMasks: make([][]bool, len(names)),
	}}
	var errs [3]error
	var filtered []int
	s.outputIndexes, errs[0] = s.resolveDimensions(names, request.Dimensions)
	s.filterIndexes, errs[1] = s.resolveDimensions(names, request.FilterDimensions)
	filtered, errs[2] = s.resolveDimensions(names, slices.Collect(maps.Keys(request.AllowedCodes)))
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	for _, d := range filtered {
		s.allowedCodeMasks[d] = request.AllowedCodes[names[d]]
		if shardBy := r.Report.Shards.By; shardBy != 0 && slices.Contains(r.GetDimensionNames(&Cuboid{ID: shardBy}), names[d]) {
			s.allowedCodeMasks[ShardColumn] = r.Report.Shards.findAllowedShards(s.allowedCodeMasks[d], s.dictionaries[d].Len())
		}
	}
	for _, m := range request.Measures {
		measureIndex := slices.Index(r.Measures, m.WithoutRequest())
		if measureIndex < 0 {
			return nil, fmt.Errorf("%s has no measure %s", r.file.Name, m)
		}
		s.measureIndexes = append(s.measureIndexes, measureIndex)
	}
	return s, nil
}

// resolveDimensions returns the indexes of requestedNames in keyNames, and loads their dictionaries.
func (s *scanner) resolveDimensions(keyNames, requestedNames []string) (indexes []int, err error) {
	for _, name := range requestedNames {
		d := slices.Index(keyNames, name)
		if d < 0 {
			return nil, fmt.Errorf("cuboid %d of %s has no dimension %s", s.Cuboid.ID, s.reader.file.Name, name)
		}
		if s.dictionaries[d], err = s.reader.ReadDictionary(name); err != nil {
			return nil, err
		}
		indexes = append(indexes, d)
	}
	return indexes, nil
}

func (s *scanner) startPart() {
	s.part = cuboid.Part{}
	for _, d := range s.outputIndexes {
		s.part.Dimensions = append(s.part.Dimensions, vector.DictionaryColumn{Values: s.dictionaries[d]})
	}
	for _, m := range s.Measures {
		s.part.Measures = append(s.part.Measures, m.NewColumn())
	}
}

// readBlock appends the selected rows of b to s.part.
func (s *scanner) readBlock(b block) error {
	if err := s.readCodes(b); err != nil {
		return err
	}
	selection, err := s.selectRows(b.getRowCount())
	if err != nil || selection != nil && len(selection) == 0 {
		return err
	}
	for i, d := range s.outputIndexes {
		codes := s.codes[d]
		if selection != nil {
			codes = vector.GatherItems(codes, selection)
		}
		s.part.Dimensions[i].Codes = append(s.part.Dimensions[i].Codes, codes...)
	}
	for m := 0; m < len(s.Measures) && err == nil; m++ {
		s.buffer, err = b.readMeasure(s.reader.file, s.measureIndexes[m], s.part.Measures[m], selection, s.buffer)
	}
	return err
}

func (s *scanner) readCodes(b block) (err error) {
	file := s.reader.file
	if s.keys, s.buffer, err = b.readKeys(file, s.keys, s.buffer); err != nil {
		return err
	}
	for d, dictionary := range s.dictionaries {
		if dictionary == nil {
			continue
		}
		s.codes[d] = s.layout.UnpackCodes(s.codes[d], s.keys, d)
		if maxCode := int(slices.Max(s.codes[d])); maxCode >= dictionary.Len() {
			return file.WrapDamage(fmt.Errorf("key column %d has code %d, but its dictionary has %d values", d, maxCode, dictionary.Len()))
		}
	}
	return nil
}

// selectRows returns the indexes of the block's rows that pass the filters, or nil if all do.
func (s *scanner) selectRows(rowCount int) ([]uint32, error) {
	if len(s.AllowedCodes) == 0 && s.RowFilter == nil {
		return nil, nil
	}
	s.rowMask = vector.ResizeSlice(s.rowMask, rowCount)
	for row := range s.rowMask {
		s.rowMask[row] = true
	}
	for d, allowedCodes := range s.allowedCodeMasks {
		if allowedCodes != nil && s.dictionaries[d] != nil {
			for row, code := range s.codes[d] {
				ok := allowedCodes[code]
				s.rowMask[row] = s.rowMask[row] && ok
			}
		}
	}
	if s.RowFilter != nil {
		codes := make([][]uint32, len(s.filterIndexes))
		for i, d := range s.filterIndexes {
			codes[i] = s.codes[d]
		}
		if err := s.RowFilter(codes, s.rowMask); err != nil {
			return nil, err
		}
	}
	if s.selection = listTrueIndexes(s.selection, s.rowMask); len(s.selection) == rowCount {
		return nil, nil
	}
	return s.selection, nil
}

func listTrueIndexes(buffer []uint32, mask []bool) []uint32 {
	indexes, n := vector.ResizeSlice(buffer, len(mask)), 0
	for i, isSelected := range mask {
		if indexes[n] = uint32(i); isSelected {
			n++
		}
	}
	return indexes[:n]
}

// yieldPart yields s.part and starts a new one. With an IDMapper, it first maps local IDs to global IDs.
func (s *scanner) yieldPart(yield func(cuboid.Part) error) error {
	for i, m := range s.Measures {
		if _, hasLocalIDs := s.reader.footer.LocalIDValues[m.Column]; hasLocalIDs && m.UsesIDs() && s.IDMapper != nil {
			ids, err := s.IDMapper.getIDMap(s.reader, m)
			if err != nil {
				return err
			}
			s.part.Measures[i].(aggregate.IDColumn).RemapIDs(*ids)
		}
	}
	part := s.part
	s.startPart()
	return yield(part)
}

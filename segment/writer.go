package segment

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"streamcube/cube"
	"streamcube/internal/bitpack"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
	"streamcube/segment/format"
)

// Writer writes a segment. Its Add methods may be called concurrently and in any order, before FinishFile.
type Writer struct {
	cube *cube.Cube
	file *format.SectionWriter

	mu      sync.Mutex
	footer  footer
	cuboids []Cuboid
	summary Summary
}

// NewWriter starts a segment of a cube.
func NewWriter(w io.Writer, c *cube.Cube) *Writer {
	return &Writer{cube: c, file: format.NewSectionWriter(w), footer: footer{Measures: c.Measures, LocalIDValues: map[string]vectorSection{}}}
}

// AddDictionaries stores the dictionary of each of the cube's dimensions.
func (w *Writer) AddDictionaries(dictionaries []*vector.Vector) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for d, dimension := range w.cube.Dimensions {
		w.footer.Dimensions = append(w.footer.Dimensions, Dimension{dimension.Name, dimension.Type})
		w.footer.Dictionaries = append(w.footer.Dictionaries, w.addValues(dictionaries[d]))
		w.summary.Ranges = append(w.summary.Ranges, computeRange(dimension.Name, dictionaries[d]))
	}
}

// AddLocalIDValues stores the values of a column, indexed by segment-local ID. Without this call, the column's IDs
// are global IDs.
func (w *Writer) AddLocalIDValues(column string, values *vector.Vector) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.footer.LocalIDValues[column], w.summary.HasLocalIDs = w.addValues(values), true
}

func (w *Writer) addValues(values *vector.Vector) vectorSection {
	w.summary.BaseMemory += int64(values.GetByteSize())
	return vectorSection{values.Len(), w.file.AddSection(values.EncodeRange(nil, 0, values.Len()))}
}

// CuboidWriter stores one cuboid.
type CuboidWriter struct {
	segment                *Writer
	id, parent             cube.CuboidID
	blocks                 blockWriter
	eventCount, memorySize int64 // set for the base cuboid only
}

// AddCuboid starts a cuboid. Its rows must have the key columns that ShardScheme.GetKeyColumns returns.
func (w *Writer) AddCuboid(id, parent cube.CuboidID) *CuboidWriter {
	return &CuboidWriter{segment: w, id: id, parent: parent, blocks: blockWriter{file: w.file}}
}

// AppendRows writes rows whose keys are greater than all previous keys.
func (c *CuboidWriter) AppendRows(t *cuboid.Table) error {
	if c.id == c.segment.cube.GetBaseCuboid() {
		c.eventCount += cuboid.Part{Measures: t.Measures}.CountEvents()
		c.memorySize += t.GetMemorySize(0, t.Len())
	}
	return c.blocks.appendRows(t)
}

// Close writes the block index, and adds the cuboid to the directory.
func (c *CuboidWriter) Close() error {
	w, b := c.segment, &c.blocks
	index := w.file.AddSection(bitpack.Append(nil, b.index))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuboids = append(w.cuboids, Cuboid{c.id, c.parent, b.rowCount, b.byteCount, int64(len(b.blockMemorySizes)), index})
	w.summary.CellCount += b.rowCount
	if c.id == w.cube.GetBaseCuboid() {
		w.summary.EventCount, w.summary.BaseCellCount = c.eventCount, b.rowCount
		w.summary.BaseMemory += c.memorySize
	}
	return w.file.GetError()
}

// FinishFile writes the sketches, the directory and the footer.
func (w *Writer) FinishFile(sketches Sketches, report BuildReport) (Summary, error) {
	slices.SortFunc(w.cuboids, func(a, b Cuboid) int { return cmp.Compare(b.ID, a.ID) })
	var directory []int64
	for _, c := range w.cuboids {
		directory = c.appendTo(directory)
	}
	statistics, err := sketches.writeSections(w.file)
	if err != nil {
		return Summary{}, err
	}
	w.footer.Report, w.footer.Statistics = report, statistics
	w.footer.CuboidCount, w.footer.Directory = len(w.cuboids), w.file.AddSection(bitpack.Append(nil, directory))
	footerJSON, err := encodeFooter(w.footer)
	if err != nil {
		return Summary{}, err
	}
	w.summary.CuboidCount, w.summary.Steps = len(w.cuboids), report.Steps
	w.summary.ByteCount, err = w.file.FinishFile(fileFormat, footerJSON)
	return w.summary, err
}

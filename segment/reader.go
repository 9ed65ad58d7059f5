package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/bitpack"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment/cuboid"
	"streamcube/segment/format"
)

// Reader reads a segment, and is safe for concurrent use. It verifies each section that it reads, and reports
// corruption as a format.ErrDamaged that names the file.
type Reader struct {
	Dimensions []Dimension
	Measures   []aggregate.Measure
	Cuboids    []Cuboid // by descending id: the base is first
	Report     BuildReport

	file         *format.SectionReader
	footer       footer
	dictionaries []cachedResult[vector.Vector]
}

// Open reads a segment's footer and its list of cuboids.
func Open(ctx context.Context, store storage.Store, name string) (*Reader, error) {
	file, footerJSON, err := format.OpenSections(ctx, store, name, fileFormat)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file}
	if err = file.WrapDamage(r.footer.decodeAndValidate(footerJSON)); err == nil {
		err = r.readDirectory()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.Dimensions, r.Measures, r.Report = r.footer.Dimensions, r.footer.Measures, r.footer.Report
	r.dictionaries = make([]cachedResult[vector.Vector], len(r.Dimensions))
	return r, nil
}

// cachedResult caches the first successful result of a load. Errors are not cached, because they may be transient.
type cachedResult[T any] struct {
	mu     sync.Mutex
	result *T
}

func (r *cachedResult[T]) getOrLoad(load func() (*T, error)) (*T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.result == nil {
		result, err := load()
		if err != nil {
			return nil, err
		}
		r.result = result
	}
	return r.result, nil
}

func (f *footer) decodeAndValidate(footerJSON []byte) (err error) {
	switch *f, err = decodeFooter(footerJSON); {
	case err != nil:
		return err
	case len(f.Dimensions) > cube.MaxDimensions:
		return fmt.Errorf("invalid footer: %d dimensions, expected at most %d", len(f.Dimensions), cube.MaxDimensions)
	case len(f.Dictionaries) != len(f.Dimensions):
		return fmt.Errorf("invalid footer: %d dictionaries for %d dimensions", len(f.Dictionaries), len(f.Dimensions))
	case len(f.Measures) == 0:
		return errors.New("invalid footer: 0 measures, expected at least 1")
	case f.CuboidCount < 1:
		return fmt.Errorf("invalid footer: %d cuboids, expected at least 1", f.CuboidCount)
	case f.CuboidCount > cube.MaxCuboids:
		return fmt.Errorf("invalid footer: %d cuboids, expected at most %d", f.CuboidCount, cube.MaxCuboids)
	case f.Report.Shards.Count < 1:
		return fmt.Errorf("invalid footer: %d shards, expected at least 1", f.Report.Shards.Count)
	case f.Report.Shards.Count > MaxShards:
		return fmt.Errorf("invalid footer: %d shards, expected at most %d", f.Report.Shards.Count, MaxShards)
	}
	for _, m := range f.Measures {
		if err := m.ValidateDefinition(); err != nil {
			return fmt.Errorf("invalid footer: %w", err)
		}
	}
	return nil
}

func (r *Reader) readDirectory() error {
	directory, err := r.file.ReadIntegers(r.footer.Directory, int64(r.footer.CuboidCount), cuboidFieldCount)
	for fields := range slices.Chunk(directory, cuboidFieldCount) {
		r.Cuboids = append(r.Cuboids, parseCuboid(fields))
	}
	if baseID := cube.CuboidID(1)<<len(r.footer.Dimensions) - 1; err == nil && r.Cuboids[0].ID != baseID {
		return r.file.WrapDamage(fmt.Errorf("invalid directory: the first cuboid is %d, expected the base cuboid %d", r.Cuboids[0].ID, baseID))
	}
	return err
}

func (r *Reader) readValues(section vectorSection, t vector.Type) (*vector.Vector, error) {
	data, err := r.file.ReadSection(nil, section.Section)
	if err != nil {
		return nil, err
	}
	values := &vector.Vector{Type: t}
	if _, err := values.Decode(data, section.Count); err != nil {
		return nil, r.file.WrapDamage(err)
	}
	return values, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

func (r *Reader) findDimensionIndex(name string) (int, error) {
	if d := slices.IndexFunc(r.Dimensions, func(d Dimension) bool { return d.Name == name }); d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%s has no dimension %s", r.file.Name, name)
}

// ReadDictionary returns a dimension's values by code: sorted, with NULL last. Callers must not modify it.
func (r *Reader) ReadDictionary(dimension string) (*vector.Vector, error) {
	d, err := r.findDimensionIndex(dimension)
	if err != nil {
		return nil, err
	}
	return r.dictionaries[d].getOrLoad(func() (*vector.Vector, error) { return r.readValues(r.footer.Dictionaries[d], r.Dimensions[d].Type) })
}

// ReadSketches returns the cardinality sketch of each cuboid.
func (r *Reader) ReadSketches() (Sketches, error) {
	sketches := Sketches{}
	return sketches, r.MergeSketchesInto(sketches)
}

// MergeSketchesInto merges the segment's sketches into merged, which must come from segments with the same
// cuboids.
func (r *Reader) MergeSketchesInto(merged Sketches) (err error) {
	var data, buffer []byte
	for _, section := range r.footer.Statistics {
		if data, err = r.file.ReadSection(data, section); err != nil {
			return err
		}
		if buffer, err = merged.mergeSection(data, buffer); err != nil {
			return r.file.WrapDamage(err)
		}
	}
	return nil
}

// FindCoveringCuboid returns the cuboid with the fewest rows that has all of dimensions, or nil if the segment
// lacks one of them.
func (r *Reader) FindCoveringCuboid(dimensions []string) *Cuboid {
	var required cube.CuboidID
	for _, name := range dimensions {
		d, err := r.findDimensionIndex(name)
		if err != nil {
			return nil
		}
		required |= cube.GetDimensionBit(d, len(r.Dimensions))
	}
	smallest := &r.Cuboids[0]
	for i := range r.Cuboids {
		if c := &r.Cuboids[i]; c.ID.ContainsAll(required) && c.RowCount <= smallest.RowCount {
			smallest = c
		}
	}
	return smallest
}

// GetDimensionNames returns the names of a cuboid's dimensions, in row-key order.
func (r *Reader) GetDimensionNames(c *Cuboid) []string {
	names := []string{}
	for _, d := range c.ID.ListDimensions(len(r.Dimensions)) {
		names = append(names, r.Dimensions[d].Name)
	}
	return names
}

// getKeyColumns returns the names and the layout of a cuboid's key columns. The shard column's name is empty.
func (r *Reader) getKeyColumns(c *Cuboid) (names []string, layout cuboid.Layout) {
	var cardinalities []int
	for _, column := range r.Report.Shards.GetKeyColumns(c.ID, len(r.Dimensions)) {
		name, cardinality := "", r.Report.Shards.getKeyCardinality()
		if column != ShardColumn {
			name, cardinality = r.Dimensions[column-1].Name, int(uint32(r.footer.Dictionaries[column-1].Count))
		}
		names, cardinalities = append(names, name), append(cardinalities, cardinality)
	}
	return names, cuboid.NewLayout(cardinalities)
}

func (r *Reader) readBlockIndex(c *Cuboid, keyWordCount int) ([]block, error) {
	index, err := r.file.ReadIntegers(c.blockIndex, c.blockCount, countBlockFields(keyWordCount, len(r.Measures)))
	blocks := parseBlockIndex(index, keyWordCount, len(r.Measures))
	for i, b := range blocks {
		if rowCount := b.getRowCount(); rowCount < 1 || rowCount > maxBlockRows {
			return nil, r.file.WrapDamage(fmt.Errorf("%w: block %d of cuboid %d has %d rows, expected 1 to %d", bitpack.ErrMalformed, i, c.ID, rowCount, maxBlockRows))
		}
	}
	return blocks, err
}

// VerifyFile decodes the entire file, and checks that all cuboids have the same event count.
func (r *Reader) VerifyFile(ctx context.Context) error {
	for _, m := range r.Measures {
		if section, ok := r.footer.LocalIDValues[m.Column]; ok && m.UsesIDs() {
			if _, err := r.readValues(section, m.Type); err != nil {
				return err
			}
		}
	}
	var expectedCount int64
	for i := range r.Cuboids {
		eventCount, err := r.countEvents(ctx, &r.Cuboids[i])
		if err != nil {
			return err
		}
		if i > 0 && eventCount != expectedCount {
			return r.file.WrapDamage(fmt.Errorf("cuboid %d has %d events, expected %d as in the base cuboid", r.Cuboids[i].ID, eventCount, expectedCount))
		}
		expectedCount = eventCount
	}
	_, err := r.ReadSketches()
	return err
}

func (r *Reader) countEvents(ctx context.Context, c *Cuboid) (eventCount int64, err error) {
	_, err = r.ScanCuboid(ctx, ScanRequest{Cuboid: c, Dimensions: r.GetDimensionNames(c), Measures: r.Measures}, func(part cuboid.Part) error {
		eventCount += part.CountEvents()
		return nil
	})
	return eventCount, err
}

package dict

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"streamcube/internal/storage"
	"streamcube/internal/vector"
)

// finalChunkValueCount is the size at which a chunk is no longer rewritten. It limits the duration of the slowest
// append, at the cost of one more chunk to probe per finalChunkValueCount values.
const finalChunkValueCount = 8 << 20

// ErrFull reports a global dictionary that has no ids left.
var ErrFull = fmt.Errorf("the global dictionary has reached its limit of %d values", int64(NoID))

// Chunk is one file of a global dictionary. Its IDs continue from those of the previous chunk.
type Chunk struct {
	Name                  string
	ValueCount, ByteCount int64
}

// Global is one version of a global dictionary, which assigns permanent IDs to a column's values. Only the chunks'
// page indexes are in memory. It is safe for concurrent use. The zero Global is empty.
type Global struct {
	chunks     []*chunkReader
	valueCount int64
}

// OpenGlobal opens the dictionary made of these chunks, oldest first.
func OpenGlobal(ctx context.Context, store storage.Store, chunks []Chunk) (*Global, error) {
	g := new(Global)
	for _, chunk := range chunks {
		reader, err := openChunk(ctx, store, chunk, g.valueCount)
		if err != nil {
			return nil, errors.Join(err, g.Close())
		}
		g.chunks, g.valueCount = append(g.chunks, reader), g.valueCount+chunk.ValueCount
	}
	return g, nil
}

// Close closes the chunk files.
func (g *Global) Close() (err error) {
	for _, chunk := range g.chunks {
		err = errors.Join(err, chunk.file.Close())
	}
	return err
}

// Len returns the number of values, which is the next id.
func (g *Global) Len() int64 { return g.valueCount }

// CheckCapacity returns ErrFull if fewer than valueCount IDs are free.
func (g *Global) CheckCapacity(valueCount int) error {
	if g.valueCount+int64(valueCount) > NoID {
		return ErrFull
	}
	return nil
}

// FindIDs returns the ID of each value, or NoID. It reads at most one page per value and chunk.
func (g *Global) FindIDs(values *vector.Vector) ([]uint32, error) {
	ids := slices.Repeat([]uint32{NoID}, values.Len())
	if len(g.chunks) == 0 {
		return ids, nil
	}
	unresolved := sortByHash(values)
	for _, chunk := range g.chunks {
		if err := chunk.findIDs(values, unresolved, ids); err != nil {
			return nil, err
		}
		unresolved = slices.DeleteFunc(unresolved, func(h hashedIndex) bool { return ids[h.getIndex()] != NoID })
	}
	return ids, nil
}

// AppendValues writes a chunk that assigns the next IDs to values, which must be distinct and new. The chunk also
// replaces each trailing chunk that is at most twice its accumulated size. This keeps the chunk count low, and
// rewrites a value about once per doubling.
func (g *Global) AppendValues(values *vector.Vector, w io.Writer) (replacedChunkCount int, err error) {
	if err := g.CheckCapacity(values.Len()); err != nil {
		return 0, err
	}
	sources := []pageSource{newVectorPageSource(values, uint32(g.valueCount))}
	valueCount := int64(values.Len())
	for _, chunk := range slices.Backward(g.chunks) {
		if chunk.ValueCount >= finalChunkValueCount || chunk.ValueCount > 2*valueCount {
			break
		}
		sources, valueCount = append(sources, chunk.newPageSource()), valueCount+chunk.ValueCount
	}
	firstID := g.valueCount + int64(values.Len()) - valueCount
	return len(sources) - 1, writeChunk(w, firstID, valueCount, sources)
}

// VerifyChunks reads every chunk, and checks that it has each of its ids once.
func (g *Global) VerifyChunks() error {
	for _, chunk := range g.chunks {
		if err := chunk.verifyIDs(); err != nil {
			return err
		}
	}
	return nil
}

package decode

import (
	"streamcube/cube"
	"streamcube/internal/vector"
)

// NewVectorDecoder returns a decoder that appends each event to the returned vectors, one for each column of
// c. c must have no dimensions or measures, and the decoder must not be flushed.
func NewVectorDecoder(c *cube.Cube) (*Decoder, []*vector.Vector) {
	d, vectors := New(c), make([]*vector.Vector, len(c.Columns))
	for i, column := range c.Columns {
		vectors[i] = &vector.Vector{Type: column.Type}
		d.inputs = append(d.inputs, inputColumn{column: i, values: vectors[i]})
	}
	return d, vectors
}

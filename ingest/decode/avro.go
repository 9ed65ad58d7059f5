package decode

import (
	"encoding/binary"
	"errors"
	"math"

	"streamcube/ingest/scalar"
)

const (
	maxAvroDepth = 10_000
	// maxAvroItemsPerByte limits the time spent on a few bytes that declare millions of nulls.
	maxAvroItemsPerByte = 256
)

var (
	errAvroMalformed     = errors.New("the data does not match its Avro schema")
	errAvroLimitExceeded = errors.New("the Avro record exceeds the limit on nesting depth (10,000 levels) or on item count (256 per byte)")
)

// ReadRecord fills cells from the record at the start of data, and returns the remaining bytes. It parses the
// bytes directly, since a library would allocate values for each event.
func (a *AvroDecoder) ReadRecord(data []byte, cells []scalar.Cell) (rest []byte, err error) {
	for i := range cells {
		cells[i].Form = scalar.Null
	}
	r := avroReader{data: data, cells: cells, remainingItemCount: min(MaxRecordBytes, maxAvroItemsPerByte*(len(data)+1))}
	r.readNode(a.root)
	return r.data, r.err
}

// avroReader records the first error. Every read after it returns zero.
type avroReader struct {
	data               []byte
	cells              []scalar.Cell
	depth              int
	remainingItemCount int // some items take no bytes, so the length of data does not limit them
	err                error
}

func (r *avroReader) readNode(n *avroNode) {
	var v avroValue
	switch n.kind {
	case avroNull:
		return
	case avroUnion:
		if branch := r.readLong(); uint64(branch) < uint64(len(n.children)) {
			r.readNode(n.children[branch])
		} else {
			r.setError(errAvroMalformed)
		}
		return
	case avroLong:
		if v.long = r.readLong(); n.size > 0 && uint64(v.long) >= uint64(n.size) {
			r.setError(errAvroMalformed)
		}
	case avroBytes:
		v.bytes = r.readBytes(r.readLong())
	case avroFixed:
		v.bytes = r.readBytes(int64(n.size))
	case avroRecord:
		r.readChildren(n.children, 1)
	case avroList:
		r.skipList(n)
	}
	if r.err == nil {
		for _, target := range n.targets {
			target.set(&r.cells[target.column], v)
		}
	}
}

func (r *avroReader) readChildren(nodes []*avroNode, repeatCount int64) {
	r.depth++
	for ; repeatCount > 0 && r.err == nil; repeatCount-- {
		if r.remainingItemCount -= 1 + len(nodes); r.remainingItemCount < 0 || r.depth > maxAvroDepth {
			r.setError(errAvroLimitExceeded)
			break
		}
		r.readNodes(nodes)
	}
	r.depth--
}

// readNodes has a fast path for the most common field: a string with a one-byte length.
func (r *avroReader) readNodes(nodes []*avroNode) {
	data := r.data
	for _, n := range nodes {
		if n.kind == avroBytes && len(data) > 0 && data[0]&0x81 == 0 && int(data[0]>>1) < len(data) {
			end := 1 + int(data[0]>>1)
			for _, target := range n.targets {
				target.set(&r.cells[target.column], avroValue{bytes: data[1:end]})
			}
			data = data[end:]
		} else {
			r.data = data
			r.readNode(n)
			data = r.data
		}
	}
	r.data = data
}

// skipList skips an array or a map. A negative block count is followed by the block's size in bytes.
func (r *avroReader) skipList(n *avroNode) {
	for count := r.readLong(); count != 0; count = r.readLong() {
		if count < 0 {
			r.readBytes(r.readLong())
		} else {
			r.readChildren(n.children, count)
		}
	}
}

func (r *avroReader) readLong() int64 {
	n, length := binary.Varint(r.data)
	if length <= 0 {
		r.setError(errAvroMalformed)
		return 0
	}
	r.data = r.data[length:]
	return n
}

func (r *avroReader) readBytes(n int64) []byte {
	if uint64(n) > uint64(len(r.data)) {
		r.setError(errAvroMalformed)
		return nil
	}
	value := r.data[:n]
	r.data = r.data[n:]
	return value
}

func (r *avroReader) setError(err error) {
	if r.data = nil; r.err == nil {
		r.err = err
	}
}

// avroValue is a scalar in its encoded form.
type avroValue struct {
	long  int64
	bytes []byte
}

func (v avroValue) decodeFloat() float64 {
	if len(v.bytes) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v.bytes)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(v.bytes))
}

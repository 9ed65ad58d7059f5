package reject

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"streamcube/internal/storage"
	"streamcube/segment/format"
)

var fileFormat = format.Format{Magic: [4]byte{'S', 'C', 'R', 'J'}, MinVersion: 1, Version: 1}

var errTruncated = errors.New("a reject extends past the end of the data")

// NewWriter returns a function that writes a file of rejects.
func NewWriter(rejects []Reject) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := format.NewSectionWriter(w).FinishFile(fileFormat, zstd.EncodeTo(nil, encodeRejects(rejects)))
		return err
	}
}

// ReadFile returns the rejects of a file, without their IDs.
func ReadFile(ctx context.Context, store storage.Store, name string) ([]Reject, error) {
	file, compressed, err := format.OpenSections(ctx, store, name, fileFormat)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		return nil, file.WrapDamage(err)
	}
	rejects, err := decodeRejects(data)
	return rejects, file.WrapDamage(err)
}

func encodeRejects(rejects []Reject) []byte {
	var size int64
	for _, r := range rejects {
		size += r.GetMemorySize()
	}
	data := make([]byte, 0, size)
	for _, r := range rejects {
		for _, n := range []int64{int64(r.Partition), r.Offset, r.Time.UnixMilli(), int64(len(r.Headers))} {
			data = binary.AppendVarint(data, n)
		}
		for _, field := range [][]byte{[]byte(r.Origin), []byte(r.Cause), []byte(r.Format), r.Value, r.Key} {
			data = appendBytes(data, field)
		}
		for _, header := range r.Headers {
			data = appendBytes(appendBytes(data, []byte(header.Key)), header.Value)
		}
	}
	return data
}

func appendBytes(data, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(data, -1)
	}
	return append(binary.AppendVarint(data, int64(len(field))), field...)
}

func decodeRejects(data []byte) (rejects []Reject, err error) {
	d := decoder{data: data}
	for len(d.data) > 0 {
		r := Reject{Partition: int32(d.readInt()), Offset: d.readInt(), Time: time.UnixMilli(d.readInt()).UTC()}
		headerCount := d.readInt()
		r.Origin, r.Cause, r.Format, r.Value, r.Key = string(d.readBytes()), string(d.readBytes()), string(d.readBytes()), d.readBytes(), d.readBytes()
		for ; headerCount > 0 && d.err == nil; headerCount-- {
			r.Headers = append(r.Headers, Header{Key: string(d.readBytes()), Value: d.readBytes()})
		}
		rejects = append(rejects, r)
	}
	return rejects, d.err
}

// decoder returns zero values after its first error.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) readInt() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.data, d.err = nil, errTruncated
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) readBytes() (field []byte) {
	switch length := d.readInt(); {
	case length > int64(len(d.data)):
		d.data, d.err = nil, errTruncated
	case length >= 0:
		field, d.data = d.data[:length:length], d.data[length:]
	}
	return field
}

package file

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// An avroCodec decompresses block. The result is valid until the next use of d.
type avroCodec func(d *avroDecompressor, block []byte) ([]byte, error)

var avroCodecs = map[string]avroCodec{
	"": (*avroDecompressor).readUncompressed, "null": (*avroDecompressor).readUncompressed,
	"deflate": (*avroDecompressor).decompressDeflate, "snappy": (*avroDecompressor).decompressSnappy, "zstandard": (*avroDecompressor).decompressZstandard,
	"bzip2": (*avroDecompressor).decompressBzip2, "xz": (*avroDecompressor).decompressXZ,
}

// avroDecompressor reuses its buffers between blocks, unlike the Avro library's codecs.
type avroDecompressor struct {
	output   bytes.Buffer
	inflater io.Reader
	zstd     *zstd.Decoder
}

var avroDecompressorPool = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes)) // valid options
	return &avroDecompressor{inflater: flate.NewReader(nil), zstd: decoder}
}}

func (d *avroDecompressor) readUncompressed(block []byte) ([]byte, error) { return block, nil }

func (d *avroDecompressor) decompressDeflate(block []byte) ([]byte, error) {
	return d.readAll(d.inflater, d.inflater.(flate.Resetter).Reset(bytes.NewReader(block), nil))
}

func (d *avroDecompressor) decompressZstandard(block []byte) ([]byte, error) {
	return d.readAll(d.zstd, d.zstd.Reset(bytes.NewReader(block)))
}

func (d *avroDecompressor) decompressBzip2(block []byte) ([]byte, error) {
	return d.readAll(bzip2.NewReader(bytes.NewReader(block)), nil)
}

func (d *avroDecompressor) decompressXZ(block []byte) ([]byte, error) {
	return d.readAll(xz.NewReader(bytes.NewReader(block)))
}

func (d *avroDecompressor) readAll(r io.Reader, err error) ([]byte, error) {
	if d.output.Reset(); err == nil {
		_, err = d.output.ReadFrom(io.LimitReader(r, maxBlockBytes+1))
	}
	switch {
	case err != nil:
		return nil, errAvroBlock
	case d.output.Len() > maxBlockBytes:
		return nil, errLargeBlock
	}
	return d.output.Bytes(), nil
}

// decompressSnappy also verifies the CRC-32 of the decompressed data, which ends the block.
func (d *avroDecompressor) decompressSnappy(block []byte) ([]byte, error) {
	end := len(block) - crc32.Size
	size, err := snappy.DecodedLen(block[:max(end, 0)])
	if err != nil {
		return nil, errAvroBlock
	} else if size > maxBlockBytes {
		return nil, errLargeBlock
	}
	d.output.Reset()
	d.output.Grow(size)
	data, err := snappy.Decode(d.output.AvailableBuffer()[:size], block[:end])
	if err != nil || crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		return nil, errAvroBlock
	}
	return data, nil
}

package file

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"hash/crc32"
	"io"
)

// These constants are part of every stored prefixIndex.
const (
	// indexedLineCount is the number of leading non-empty lines of the first block that each get a checksum.
	indexedLineCount = 100
	// sampleDivisor spaces the later checksums: each is offset/sampleDivisor past the previous one.
	sampleDivisor = 16
	// sampleLength is how many bytes before such a checksum it covers, besides the hashes of all
	// earlier blocks. Hashing the whole content a second time would slow down a load.
	sampleLength = 4 << 10

	indexOfAllLines byte = 1
	indexOfSamples  byte = 2
)

// prefixIndex is the stored catalog.LoadedFile.PrefixHashes: indexOfAllLines or indexOfSamples, then the
// checksums of ever longer prefixes of the content. The offsets depend only on the bytes before them,
// so the checksums of a prefix of a file are a prefix of that file's checksums.
type prefixIndex []byte

// isPrefixOf reports whether the index has checksums, and other starts with all of them.
func (p prefixIndex) isPrefixOf(other prefixIndex) bool {
	return len(p) > 1 && len(other) > 1 && bytes.HasPrefix(other[1:], p[1:])
}

// dropLastChecksum returns the index of the content before its last indexed line.
func (p prefixIndex) dropLastChecksum() prefixIndex { return p[:max(0, len(p)-crc32.Size)] }

// coversAllLines is false if a possibly truncated line, or up to 1/sampleDivisor of the content, follows the last checksum.
func (p prefixIndex) coversAllLines() bool { return len(p) > 0 && p[0] == indexOfAllLines }

var (
	castagnoli       = crc32.MakeTable(crc32.Castagnoli)
	avroMagic        = []byte("Obj\x01")
	arrowStreamMagic = []byte("\xff\xff\xff\xff")
	arrowEndOfStream = []byte("\xff\xff\xff\xff\x00\x00\x00\x00")
)

const avroSyncLength = 16

// prefixHasher builds the prefixIndex of content from its blocks.
type prefixHasher struct {
	checksums []byte
	checksum  uint32 // of what was hashed before offset
	offset    int64

	remainingLineCount int  // while it is positive, checksums are at line ends
	isInLine           bool // the byte before offset is not a line terminator
	isInJSONValue      bool // that line ends inside a JSON value
	nextSampleOffset   int64

	isJSON, isAvro, isArrowStream bool
	hasFooter                     bool   // no prefix of the content is a valid file
	tail                          []byte // the last avroSyncLength bytes
}

func newPrefixHasher(firstBlock []byte) *prefixHasher {
	if detectFormatByMagic(firstBlock) == nil {
		return &prefixHasher{remainingLineCount: indexedLineCount, isJSON: looksLikeJSON(firstBlock)}
	}
	h := &prefixHasher{
		nextSampleOffset: sampleDivisor,
		isAvro:           bytes.HasPrefix(firstBlock, avroMagic),
		isArrowStream:    bytes.HasPrefix(firstBlock, arrowStreamMagic),
	}
	h.hasFooter = !h.isAvro && !h.isArrowStream
	return h
}

func (h *prefixHasher) addBlock(b block) {
	data := b.getBytes()
	h.tail = append(h.tail, getSuffix(data, avroSyncLength)...)
	h.tail = getSuffix(h.tail, avroSyncLength)
	if h.hasFooter {
		return
	}
	h.hashSamples(h.hashLines(data))
	if b.isLast() {
		return
	}
	hash := b.hash.Bytes()
	h.checksum = crc32.Update(h.checksum, castagnoli, hash[:])
	if h.remainingLineCount > 0 {
		h.remainingLineCount = 0
		h.appendChecksum()
	}
}

// hashLines appends a checksum before each line terminator, and returns the bytes after the last indexed line.
func (h *prefixHasher) hashLines(data []byte) []byte {
	for h.remainingLineCount > 0 && len(data) > 0 {
		if !h.isInLine {
			line := bytes.TrimLeft(data, "\r\n")
			h.hashBytes(data[:len(data)-len(line)])
			data, h.isInLine = line, len(line) > 0
		}
		line, _, _ := bytes.Cut(data, []byte("\n"))
		line, _, _ = bytes.Cut(line, []byte("\r"))
		h.hashBytes(line)
		if data = data[len(line):]; len(data) > 0 {
			h.appendChecksum()
			h.remainingLineCount, h.isInLine = h.remainingLineCount-1, false
		} else if h.isJSON {
			_, err := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
			h.isInJSONValue = errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
	return data
}

func (h *prefixHasher) hashSamples(data []byte) {
	for len(data) > 0 {
		length := min(int64(len(data)), h.nextSampleOffset-h.offset)
		skippedLength := min(length, max(0, h.nextSampleOffset-sampleLength-h.offset))
		h.offset += skippedLength
		h.hashBytes(data[skippedLength:length])
		if data = data[length:]; h.offset == h.nextSampleOffset {
			h.appendChecksum()
		}
	}
}

func (h *prefixHasher) hashBytes(data []byte) {
	h.checksum, h.offset = crc32.Update(h.checksum, castagnoli, data), h.offset+int64(len(data))
}

func (h *prefixHasher) appendChecksum() {
	h.checksums = binary.LittleEndian.AppendUint32(h.checksums, h.checksum)
	h.nextSampleOffset = h.offset + h.offset/sampleDivisor
}

// getIndex returns the index, after the last block was added. recordCount is that of the whole content.
func (h *prefixHasher) getIndex(recordCount int64) prefixIndex {
	// An unterminated CSV row may be truncated, so it gets no checksum, unless it is the only
	// record: an index of just the header would match every file with that header.
	mayBeTruncated := h.isInLine && (h.isInJSONValue || !h.isJSON && recordCount > 1)
	coversAllLines := h.remainingLineCount > 0 && !mayBeTruncated
	index := prefixIndex{indexOfSamples}
	if coversAllLines {
		index[0] = indexOfAllLines
	}
	if h.isAvro {
		// Each block ends with its file's random sync marker, which distinguishes small files that share a long schema.
		index = binary.LittleEndian.AppendUint32(index, crc32.Checksum(h.tail, castagnoli))
	}
	index = append(index, h.checksums...)
	// A stream with an end marker is no prefix of another.
	if coversAllLines && h.isInLine || h.isArrowStream && bytes.HasSuffix(h.tail, arrowEndOfStream) {
		index = binary.LittleEndian.AppendUint32(index, h.checksum)
	}
	return index
}

func getSuffix(data []byte, maxLength int) []byte { return data[max(0, len(data)-maxLength):] }

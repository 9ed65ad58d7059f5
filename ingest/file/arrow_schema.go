package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's readers allocate and recurse according to the counts that a schema declares. Neither memory exhaustion nor a
// stack overflow can be recovered, so the schema is validated first.

// The vtable offsets of members in Arrow's Message.fbs, File.fbs and Schema.fbs.
const (
	messageHeader, footerSchema       = 8, 6
	footerDictionaries, footerBatches = 8, 10
	schemaFields, schemaMetadata      = 6, 8
	fieldChildren, fieldMetadata      = 14, 16
)

const maxArrowDepth = 256

var errArrowSchema = errors.New("the schema declares more fields than its size allows, or is nested too deeply")

// checkStreamSchema checks a stream's first message, and returns the stream from its start.
func checkStreamSchema(stream io.Reader) (io.Reader, error) {
	var consumed bytes.Buffer
	var size int32
	teeReader := io.TeeReader(stream, &consumed)
	err := binary.Read(teeReader, binary.LittleEndian, &size)
	if err == nil && size == -1 { // the continuation marker, which old streams lack
		err = binary.Read(teeReader, binary.LittleEndian, &size)
	}
	if err == nil {
		_, err = checkSchema(teeReader, int64(size), messageHeader)
	}
	return io.MultiReader(&consumed, stream), err
}

// checkFileFooter validates the footer, which precedes its size and the trailing magic bytes.
func checkFileFooter(file *io.SectionReader) error {
	var size int32
	end := file.Size() - int64(4+len("ARROW1"))
	if err := binary.Read(io.NewSectionReader(file, end, 4), binary.LittleEndian, &size); err != nil {
		return newCorruptionError(err)
	}
	footer, err := checkSchema(io.NewSectionReader(file, end-int64(size), int64(size)), int64(size), footerSchema)
	if err != nil {
		return newCorruptionError(err)
	}
	const blockSize, metadataLengthOffset, bodyLengthOffset = 24, 8, 16 // of File.fbs's Block
	unreferencedSize := end - int64(size)
	for _, member := range []flatbuffers.VOffsetT{footerDictionaries, footerBatches} {
		block, count := getVectorAt(footer, member)
		for range count {
			unreferencedSize -= int64(footer.GetInt32(block+metadataLengthOffset)) + footer.GetInt64(block+bodyLengthOffset)
			block += blockSize
		}
	}
	return checkNotConcatenated(file, unreferencedSize, "ARROW1ARROW1\x00")
}

// checkSchema reads a flatbuffers table of size bytes, and validates the schema at member. Like Arrow, it panics at an
// invalid offset.
func checkSchema(r io.Reader, size int64, member flatbuffers.VOffsetT) (root flatbuffers.Table, err error) {
	if size < 0 || size > maxBlockBytes {
		return root, fmt.Errorf("invalid schema size %d, expected 0 to %d bytes", size, maxBlockBytes)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return root, err
	}
	root = flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	memberOffset := flatbuffers.UOffsetT(root.Offset(member))
	remainingCount := len(data) / flatbuffers.SizeUOffsetT
	if memberOffset == 0 || !checkVectorLengths(getTableAt(root, root.Pos+memberOffset), schemaFields, schemaMetadata, &remainingCount, 0) {
		return root, errArrowSchema
	}
	return root, nil
}

// checkVectorLengths recursively subtracts the field and metadata counts of t from remainingCount. It returns false if
// that becomes negative, or if depth exceeds maxArrowDepth.
func checkVectorLengths(t flatbuffers.Table, fields, metadata flatbuffers.VOffsetT, remainingCount *int, depth int) bool {
	_, keyCount := getVectorAt(t, metadata)
	first, count := getVectorAt(t, fields)
	if *remainingCount -= keyCount + count; *remainingCount < 0 || depth > maxArrowDepth {
		return false
	}
	for i := range flatbuffers.UOffsetT(count) {
		if !checkVectorLengths(getTableAt(t, first+i*flatbuffers.SizeUOffsetT), fieldChildren, fieldMetadata, remainingCount, depth+1) {
			return false
		}
	}
	return true
}

func getTableAt(parent flatbuffers.Table, pointer flatbuffers.UOffsetT) flatbuffers.Table {
	return flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(pointer)}
}

func getVectorAt(t flatbuffers.Table, member flatbuffers.VOffsetT) (first flatbuffers.UOffsetT, count int) {
	if memberOffset := flatbuffers.UOffsetT(t.Offset(member)); memberOffset != 0 {
		return t.Vector(memberOffset), t.VectorLen(memberOffset)
	}
	return 0, 0
}

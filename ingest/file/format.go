package file

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"streamcube/ingest"
)

// A chunkReader returns the records of one file in chunks, and then io.EOF.
type chunkReader interface {
	readChunk(ctx context.Context, maxRecordCount int) (ingest.Chunk, error)
}

type readerFactory func(*openedFile) (chunkReader, error)

// magicLength is the number of leading bytes that detectFormatByMagic needs.
const magicLength = 8

// detectFormatByMagic returns nil for text.
func detectFormatByMagic(start []byte) readerFactory {
	hasMagic := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case hasMagic("PAR1\x15"): // and the first field of a page's header, or of the footer
		return openParquet
	case hasMagic("PARE") && len(start) >= magicLength && start[magicLength-1] == 0: // the high byte of the first module's length
		return newFailingFactory("encrypted Parquet files are not supported: decrypt the file first")
	case hasMagic("Obj\x01"):
		return openAvro
	case hasMagic("ARROW1\x00"):
		return openArrowFile
	case hasMagic("\xff\xff\xff\xff"):
		return openArrowStream
	case hasMagic("PK\x03\x04"), hasMagic("\xd0\xcf\x11\xe0"):
		return newFailingFactory("workbooks and zip archives are not supported: save the sheet as CSV, or extract the archive")
	case hasMagic("\xfd7zXZ"), hasMagic("\x04\x22\x4d\x18"), hasMagic("BZh") && bytes.HasPrefix(start[min(4, len(start)):], []byte("1AY&")):
		return newFailingFactory("unsupported compression, expected gzip or zstd: decompress the file into a pipe, and load -")
	}
	return nil
}

// detectFormat tries the magic bytes, then the file extension, then the text.
func detectFormat(o *openedFile) readerFactory {
	if factory := detectFormatByMagic(o.firstBlock); factory != nil {
		return factory
	}
	if factory := detectFormatByExtension(getExtension(o.name)); factory != nil {
		return factory
	}
	return detectFormatByContent(o)
}

// detectFormatByExtension is for a file without magic bytes. It returns nil for an unknown extension.
func detectFormatByExtension(extension string) readerFactory {
	switch extension {
	case ".json", ".jsonl", ".ndjson":
		return openJSON
	case ".csv", ".tsv":
		return openCSV
	case ".parquet":
		return openParquet
	case ".avro", ".arrow", ".arrows", ".feather":
		return newFailingFactory("the magic bytes of the " + extension + " format are missing: the file may be empty or truncated")
	}
	return nil
}

func getExtension(path string) string {
	return strings.ToLower(filepath.Ext(trimCompressionExtension(path)))
}

// GetStem returns the base name of path without its format and compression extensions.
func GetStem(path string) string {
	name := trimCompressionExtension(path)
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func trimCompressionExtension(path string) string {
	name := filepath.Base(path)
	switch extension := filepath.Ext(name); strings.ToLower(extension) {
	case ".gz", ".gzip", ".zst", ".zstd":
		return strings.TrimSuffix(name, extension)
	}
	return name
}

func looksLikeJSON(start []byte) bool {
	text := bytes.TrimLeft(bytes.TrimPrefix(start, byteOrderMark), whitespace)
	return len(text) == 0 || text[0] == '{' || text[0] == '['
}

func detectFormatByContent(o *openedFile) readerFactory {
	text := bytes.TrimLeft(bytes.TrimPrefix(o.firstBlock, byteOrderMark), whitespace)
	if !looksLikeJSON(text) && (o.cube.GetSeparator() != 0 || o.cube.HasFieldNumbers() || hasFullHeader(o.cube, text)) {
		return openCSV
	}
	return openJSON
}

func newFailingFactory(message string) readerFactory {
	return func(*openedFile) (chunkReader, error) { return nil, errors.New(message) }
}

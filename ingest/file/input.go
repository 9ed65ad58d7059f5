package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// StandardInput is the path that denotes standard input.
const StandardInput = "-"

// maxZstdWindowBytes is the default window limit of the zstd command.
const maxZstdWindowBytes = 128 << 20

// input is an open file or pipe.
type input struct {
	name     string
	encoding encoding.Encoding // of text with no byte-order mark; nil for UTF-8

	pipe      io.Reader // nil for a file that can be read at any offset
	file      *os.File
	size      int64        // when it was opened; bytes appended later are not read
	bytesRead atomic.Int64 // stored bytes, for progress

	isPlain   atomic.Bool // the stored bytes need no decompression or transcoding
	isSpooled bool        // the file is a temporary copy of the content
}

func openInput(path string, stdin io.Reader, textEncoding encoding.Encoding) (*input, error) {
	if path == StandardInput {
		return &input{name: "standard input", encoding: textEncoding, pipe: stdin}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{name: path, encoding: textEncoding, file: file, pipe: file}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		in.pipe, in.size = nil, info.Size()
	}
	return in, nil
}

func (in *input) close() {
	if in.file != nil {
		_ = in.file.Close() // the file was only read
		if in.isSpooled {
			_ = os.Remove(in.file.Name())
		}
	}
}

// ReadAt reads stored bytes.
func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	n, err := in.file.ReadAt(p, offset)
	in.bytesRead.Add(int64(n))
	if errors.Is(err, io.EOF) && offset+int64(n) < in.size {
		err = fmt.Errorf("the file was truncated while it was being read: it ends at byte %d, expected %d", offset+int64(n), in.size)
	}
	return n, err
}

// Read reads stored bytes from a pipe.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.pipe.Read(p)
	in.bytesRead.Add(int64(n))
	return n, err
}

// openContent returns the decompressed bytes, with text transcoded to UTF-8. If neither step is needed, the result is an
// *io.SectionReader. Unless the input is a pipe, each call starts from the beginning.
func (in *input) openContent() (io.Reader, error) {
	var stored io.Reader = in
	if in.pipe == nil {
		stored = io.NewSectionReader(in, 0, in.size)
	}
	if in.isSpooled {
		return stored, nil
	}
	buffered := bufio.NewReaderSize(stored, 64<<10)
	decompressed, err := wrapDecompressor(buffered)
	if err != nil {
		return nil, err
	}
	content := in.transcodeToUTF8(decompressed)
	if content == buffered && in.pipe == nil {
		in.isPlain.Store(true)
		return io.NewSectionReader(in, 0, in.size), nil
	}
	return content, nil
}

func wrapDecompressor(stored *bufio.Reader) (*bufio.Reader, error) {
	var r io.Reader
	var err error
	switch magic, _ := stored.Peek(4); { // the next read returns any error again
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		r, err = gzip.NewReader(stored)
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]>>4 == 5 && string(magic[1:]) == "\x2a\x4d\x18":
		// With no goroutines of its own, it needs no closing.
		r, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
	default:
		return stored, nil
	}
	if err != nil {
		return nil, newDecompressionError(err)
	}
	return bufio.NewReader(decompressor{r}), nil
}

type decompressor struct{ io.Reader }

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = newDecompressionError(err)
	}
	return n, err
}

func newDecompressionError(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("the zstd window is larger than the limit of %d MiB: pipe it through `zstd -d --long=31`", maxZstdWindowBytes>>20)
	}
	return fmt.Errorf("the compressed data is damaged or truncated: %w", err)
}

func (in *input) transcodeToUTF8(r *bufio.Reader) io.Reader {
	switch start, _ := r.Peek(magicLength); {
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	case in.encoding == nil || bytes.HasPrefix(start, byteOrderMark) || detectFormatByMagic(start) != nil:
		return r
	}
	return in.encoding.NewDecoder().Reader(r)
}

// spoolToTempFile copies content to a temporary file, so that it can be read twice or at any offset.
func (in *input) spoolToTempFile(content io.Reader) error {
	file, err := os.CreateTemp("", "streamcube-load-")
	if err != nil {
		return err
	}
	size, err := io.Copy(file, content)
	spool := &input{file: file, isSpooled: true}
	if err != nil {
		spool.close()
		return err
	}
	in.close()
	in.file, in.size, in.pipe, in.isSpooled = file, size, nil, true
	in.isPlain.Store(true)
	return nil
}

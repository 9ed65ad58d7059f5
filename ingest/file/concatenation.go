package file

import (
	"bytes"
	"errors"
	"io"
)

var errConcatenated = errors.New("the input is several files concatenated, and the footer describes only the last: load each file separately")

// checkNotConcatenated searches for boundary: the trailing magic bytes of one file, then the leading ones of the next.
// unreferencedSize is the number of bytes that the footer does not account for, which bounds the boundary's offset.
func checkNotConcatenated(file io.ReaderAt, unreferencedSize int64, boundary string) error {
	const windowSize = 64 << 10
	window := make([]byte, windowSize+len(boundary))
	for offset := int64(0); offset < unreferencedSize; offset += windowSize {
		n, err := file.ReadAt(window[:min(unreferencedSize-offset, windowSize)+int64(len(boundary))], offset)
		if bytes.Contains(window[:n], []byte(boundary)) {
			return errConcatenated
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

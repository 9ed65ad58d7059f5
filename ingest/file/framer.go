package file

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"streamcube/ingest"
)

var byteOrderMark = []byte("\ufeff")

// A framer finds the record boundaries of a format.
type framer interface {
	// frameRecords returns the complete records at the start of pending. It returns a length of 0 if it needs more text, and
	// must bound the amount that it waits for.
	frameRecords(pending unframedBuffer, maxRecordCount int) (framedChunk, error)
}

// unframedBuffer is the text that has been read but not yet split into records.
type unframedBuffer struct {
	text        []byte
	isFinal     bool // text extends to the end of the file
	newline     byte
	firstRecord ingest.Record // its Offset is the line on which text starts
}

// framedChunk is the records in the first length bytes of an unframedBuffer.
type framedChunk struct {
	ingest.Chunk
	length    int
	lineCount int // or rows, in a format with no lines
}

// framedReader returns the records that a framer finds, usually one block at a time and without copying.
type framedReader struct {
	blocks       *blockReader
	framer       framer
	pending      unframedBuffer // between calls, it does not alias a block's buffer
	headerLength int            // bytes before the first record, all in the first block
}

// newFramedReader starts after a header, which is in the first block.
func newFramedReader(o *openedFile, f framer, headerLength int) *framedReader {
	return &framedReader{blocks: o.blocks, framer: f, pending: unframedBuffer{firstRecord: o.newFirstRecord()}, headerLength: headerLength}
}

// newTextReader is newFramedReader for a format with lines.
func newTextReader(o *openedFile, f framer, headerLength int) *framedReader {
	r := newFramedReader(o, f, headerLength)
	r.pending.newline = detectNewline(o.firstBlock)
	r.pending.firstRecord.Offset += int64(bytes.Count(o.firstBlock[:headerLength], []byte{r.pending.newline}))
	return r
}

// detectNewline returns '\r' for text with classic Mac OS line endings, which Excel still writes, and otherwise '\n'.
func detectNewline(text []byte) byte {
	if bytes.Count(text, []byte("\r")) > 2*bytes.Count(text, []byte("\n")) && !bytes.Contains(text, []byte("\r\n")) {
		return '\r'
	}
	return '\n'
}

func (r *framedReader) readChunk(ctx context.Context, maxRecordCount int) (ingest.Chunk, error) {
	var owningBlock block // the block whose buffer r.pending aliases, if any
	for {
		result, err := r.framer.frameRecords(r.pending, maxRecordCount)
		if err != nil {
			return ingest.Chunk{}, err
		}
		r.pending.text, r.pending.firstRecord.Offset = r.pending.text[result.length:], r.pending.firstRecord.Offset+int64(result.lineCount)
		if owningBlock.buffer != nil {
			r.pending.text = bytes.Clone(r.pending.text)
		}
		if result.RecordCount > 0 {
			return wrapWithCleanup(result.Chunk, owningBlock.releaseBuffer), nil
		}
		owningBlock.releaseBuffer()
		if owningBlock = (block{}); result.length > 0 {
			continue // only blank lines were consumed
		}
		if r.pending.isFinal {
			return ingest.Chunk{}, io.EOF
		}
		if owningBlock, err = r.appendBlock(ctx); err != nil {
			return ingest.Chunk{}, err
		}
	}
}

// appendBlock appends the next block to r.pending. It returns the block if r.pending now aliases its buffer.
func (r *framedReader) appendBlock(ctx context.Context) (block, error) {
	b, err := r.blocks.takeBlock(ctx)
	if err != nil {
		return block{}, err
	}
	r.pending.isFinal = b.isLast()
	if len(r.pending.text) > carryOverCapacity {
		r.pending.text = append(r.pending.text, b.getBytes()...)
		b.releaseBuffer()
		return block{}, nil
	}
	r.pending.text, r.headerLength = b.prependBytes(r.pending.text)[r.headerLength:], 0
	return b, nil
}

// wrapWithCleanup returns a chunk that calls cleanup after its records have been iterated.
func wrapWithCleanup(chunk ingest.Chunk, cleanup func()) ingest.Chunk {
	return ingest.Chunk{RecordCount: chunk.RecordCount, Records: func(yield func(*ingest.Record) bool) {
		defer cleanup()
		chunk.Records(yield)
	}}
}

// getCompleteLines returns up to maxLineCount complete lines from the start of b.
func (b unframedBuffer) getCompleteLines(maxLineCount int) (text []byte, lineCount int) {
	text = b.text
	if !b.isFinal {
		text = text[:bytes.LastIndexByte(text, b.newline)+1]
	}
	if lineCount = bytes.Count(text, []byte{b.newline}); lineCount < maxLineCount {
		if len(text) > 0 && text[len(text)-1] != b.newline {
			lineCount++
		}
		return text, lineCount
	}
	end := 0
	for range maxLineCount {
		end += bytes.IndexByte(text[end:], b.newline) + 1
	}
	return text[:end], maxLineCount
}

func cutLine(text []byte, newline byte) (line, rest []byte) {
	if i := bytes.IndexByte(text, newline); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, nil
}

// lineError is an error after which the rest of a file cannot be read.
type lineError struct {
	line int64
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }

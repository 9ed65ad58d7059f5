package file

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	// blockSize is part of every stored fingerprint.
	blockSize = 1 << 20
	// carryOverCapacity is reserved before each block for the previous block's incomplete record, which avoids copying the
	// block.
	carryOverCapacity = 128 << 10
)

type blockBuffer [carryOverCapacity + blockSize]byte

var blockBufferPool = sync.Pool{New: func() any { return new(blockBuffer) }}

// block holds blockSize bytes of a file's content. The last block is shorter, and may be empty.
type block struct {
	buffer *blockBuffer
	size   int
	hash   xxh3.Uint128
	err    error
}

func readBlock(r io.Reader) block {
	b := block{buffer: blockBufferPool.Get().(*blockBuffer)}
	// Not io.ReadFull, whose error for a short read is also gzip's for a truncated file.
	for b.size < blockSize && b.err == nil {
		var n int
		n, b.err = r.Read(b.buffer[carryOverCapacity+b.size:])
		b.size += n
	}
	if errors.Is(b.err, io.EOF) {
		b.err = nil
	}
	b.hash = xxh3.Hash128(b.getBytes())
	return b
}

func (b block) getBytes() []byte { return b.buffer[carryOverCapacity : carryOverCapacity+b.size] }

func (b block) isLast() bool { return b.size < blockSize }

// prependBytes returns text followed by the block's bytes. len(text) must not exceed carryOverCapacity.
func (b block) prependBytes(text []byte) []byte {
	start := carryOverCapacity - len(text)
	copy(b.buffer[start:], text)
	return b.buffer[start : carryOverCapacity+b.size]
}

func (b block) releaseBuffer() {
	if b.buffer != nil {
		blockBufferPool.Put(b.buffer)
	}
}

// blockReader reads and hashes blocks in the background, in parallel if the file needs no decompression or transcoding.
type blockReader struct {
	futures       chan chan block
	peeked        *block
	pendingFuture chan block
	fingerprint   fingerprint   // of the blocks that takeBlock has returned
	prefixHasher  *prefixHasher // optional; must be set before the first takeBlock
	isAtEOF       bool
}

// startReadAhead reads at most size bytes of content in the background, until ctx is done.
func (in *input) startReadAhead(ctx context.Context, size int64) *blockReader {
	b := &blockReader{futures: make(chan chan block, min(runtime.GOMAXPROCS(0), 8))}
	go func() {
		content, err := in.openContent()
		if plain, ok := content.(*io.SectionReader); ok {
			b.readInParallel(ctx, plain, min(size, plain.Size()))
		} else {
			b.readSequentially(ctx, io.LimitReader(content, size), err)
		}
	}()
	return b
}

func (b *blockReader) readInParallel(ctx context.Context, content io.ReaderAt, size int64) {
	for offset := int64(0); offset <= size; offset += blockSize {
		future, ok := b.enqueueFuture(ctx)
		if !ok {
			return
		}
		go func() { future <- readBlock(io.NewSectionReader(content, offset, min(size-offset, blockSize))) }()
	}
}

func (b *blockReader) readSequentially(ctx context.Context, content io.Reader, err error) {
	for {
		future, ok := b.enqueueFuture(ctx)
		if !ok {
			return
		}
		next := block{err: err}
		if err == nil {
			next = readBlock(content)
		}
		if future <- next; next.err != nil || next.isLast() {
			return
		}
	}
}

// enqueueFuture appends a channel for the next block to b.futures, and blocks while that is full. It returns false if
// ctx is done.
func (b *blockReader) enqueueFuture(ctx context.Context) (chan<- block, bool) {
	future := make(chan block, 1)
	select {
	case b.futures <- future:
		return future, true
	case <-ctx.Done():
		return nil, false
	}
}

// peekBlock returns the next block without consuming it. If ctx is done first, a later call still returns the block.
func (b *blockReader) peekBlock(ctx context.Context) (block, error) {
	for b.peeked == nil {
		futures := b.futures
		if b.pendingFuture != nil {
			futures = nil
		}
		select {
		case b.pendingFuture = <-futures:
		case next := <-b.pendingFuture:
			b.peeked, b.pendingFuture = &next, nil
		case <-ctx.Done():
			return block{}, ctx.Err()
		}
	}
	return *b.peeked, b.peeked.err
}

// takeBlock consumes the next block, or returns io.EOF. The caller must release its buffer.
func (b *blockReader) takeBlock(ctx context.Context) (block, error) {
	if b.isAtEOF {
		return block{}, io.EOF
	}
	next, err := b.peekBlock(ctx)
	if err == nil {
		b.fingerprint.addBlock(next)
		if b.prefixHasher != nil {
			b.prefixHasher.addBlock(next)
		}
		b.peeked, b.isAtEOF = nil, next.isLast()
	}
	return next, err
}

// drainBlocks consumes the remaining blocks, to complete the fingerprint.
func (b *blockReader) drainBlocks(ctx context.Context) error {
	for !b.isAtEOF {
		next, err := b.takeBlock(ctx)
		if err != nil {
			return err
		}
		next.releaseBuffer()
	}
	return nil
}

// newStream returns the remaining blocks as a stream.
func (b *blockReader) newStream(ctx context.Context) io.Reader {
	return &blockStream{ctx: ctx, blocks: b}
}

type blockStream struct {
	ctx     context.Context
	blocks  *blockReader
	current block
	unread  []byte
}

func (s *blockStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		next, err := s.blocks.takeBlock(s.ctx)
		if err != nil {
			return 0, err
		}
		s.current.releaseBuffer()
		s.current, s.unread = next, next.getBytes()
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

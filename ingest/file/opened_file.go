package file

import (
	"context"
	"io"
	"math"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// openedFile is a file that is being read for a cube.
type openedFile struct {
	*input
	cube       *cube.Cube
	ctx        context.Context // canceled when the file is closed
	cancel     context.CancelFunc
	blocks     *blockReader
	firstBlock []byte // valid until the first block is consumed
	isBinary   bool
	tracker    chunkTracker
	// deferredTracker tracks chunks that need not finish before the next file is opened.
	deferredTracker *chunkTracker
	titleRowCount   int // above a CSV header

	partitions partitions

	isHeadOnly bool // only the first records are read, so no fingerprint is needed
	// onSchema, if not nil, sets cube from the fields of the file's schema.
	onSchema func([]decode.Field)
}

func newOpenedFile(ctx context.Context, in *input, c *cube.Cube) *openedFile {
	o := &openedFile{input: in, cube: decode.GetFileCube(c, in.name), partitions: decode.ParsePartitions(in.name)}
	o.deferredTracker = &o.tracker
	o.ctx, o.cancel = context.WithCancel(ctx)
	return o
}

// startReading starts the read-ahead, and waits for the first block.
func (o *openedFile) startReading() error {
	o.blocks = o.startReadAhead(o.ctx, math.MaxInt64)
	first, err := o.blocks.peekBlock(o.ctx)
	if err == nil {
		o.firstBlock = first.getBytes()
		o.blocks.prefixHasher = newPrefixHasher(o.firstBlock)
		o.isBinary = detectFormatByMagic(o.firstBlock) != nil
	}
	return err
}

// makeSeekable spools the content if it cannot be read at any offset. It must be called before any block is consumed.
func (o *openedFile) makeSeekable() error {
	if o.isPlain.Load() {
		return nil
	}
	if err := o.spoolToTempFile(o.blocks.newStream(o.ctx)); err != nil {
		return err
	}
	return o.startReading()
}

// openRandomAccess returns the content, after computing its fingerprint unless isHeadOnly is set.
func (o *openedFile) openRandomAccess() (*io.SectionReader, error) {
	if err := o.makeSeekable(); err != nil {
		return nil, err
	}
	if o.isHeadOnly {
		return io.NewSectionReader(o.input, 0, o.size), nil
	}
	defer o.bytesRead.Store(0)
	return io.NewSectionReader(o.input, 0, o.size), o.blocks.drainBlocks(o.ctx)
}

// describeContent returns the file's catalog entry. All blocks must have been consumed.
func (o *openedFile) describeContent(recordCount int64) catalog.LoadedFile {
	content := &o.blocks.fingerprint
	return catalog.LoadedFile{Name: o.name, Hash: formatHash(content, o.partitions), Bytes: content.size, PrefixHashes: o.blocks.prefixHasher.getIndex(recordCount)}
}

func (o *openedFile) newFirstRecord() ingest.Record {
	return ingest.Record{Origin: o.name, Partition: -1, Offset: 1, IsBinary: o.isBinary}
}

func (o *openedFile) close() {
	o.cancel()
	o.input.close()
}

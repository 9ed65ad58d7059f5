package ingest

import "context"

// StreamSource commits batches until the source ends or ctx is cancelled, and then commits the pending records.
//
// It also commits the records read before a source error. After any other error, the source is ahead of the
// catalog, and the last batch may or may not be committed: open a new source at the catalog's positions.
func (p *Pipeline) StreamSource(ctx context.Context, source Source) error {
	commitCtx := context.WithoutCancel(ctx)
	f := p.newBatchReader(source)
	f.isStreaming = true
	return p.runBatches(ctx, f, func(b *batch) error {
		if b.isAborted || b.IsEmpty() {
			return nil
		}
		if err := p.writeBatch(commitCtx, b); err != nil {
			return err
		}
		return p.commitEdit(commitCtx, b.Edit)
	})
}

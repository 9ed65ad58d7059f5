package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"streamcube/catalog"
	"streamcube/segment/reject"
)

// BadRecordError is the first record that failed a load.
type BadRecordError struct{ reject.Reject }

func (e *BadRecordError) Error() string {
	return fmt.Sprintf("%s, %s %d: %s", e.Origin, GetOffsetUnit(e.Binary), e.Offset, e.Cause)
}

// LoadSource atomically commits all records of source and the pipeline's Proposal, and returns the committed
// edit. Unless skipBad is set, it fails with a BadRecordError at the first bad record.
func (p *Pipeline) LoadSource(ctx context.Context, source Source, skipBad bool) (catalog.Edit, error) {
	f := p.newBatchReader(source)
	f.failsOnBadRecord = !skipBad
	return p.commitAll(ctx, f, func(total *batch) error { return f.state.RejectUsage.CheckLimit(p.Definition.Name, total.Rejects) }, nil)
}

// commitAll commits all that f reads in one edit. checkPartial validates the running total after each batch
// that has rejects, and checkComplete the final total. Either may be nil.
func (p *Pipeline) commitAll(ctx context.Context, f *batchReader, checkPartial, checkComplete func(total *batch) error) (catalog.Edit, error) {
	total := newBatch()
	err := p.runBatches(ctx, f, func(b *batch) error {
		if b.isAborted {
			return nil // runBatches returns the read error
		}
		if err := p.writeBatch(ctx, b); err != nil {
			return err
		}
		if total.mergeBatch(b); checkPartial == nil || len(b.Rejects) == 0 {
			return nil
		}
		return checkPartial(total)
	})
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = checkUnseenColumns(p.Definition.Cube, f.columnCounts, total.sampledKeys)
	}
	if err == nil && checkComplete != nil {
		err = checkComplete(total)
	}
	if err != nil {
		p.Catalog.Files.AbandonEdit(ctx, total.Edit)
		return catalog.Edit{}, err
	}
	f.source.WriteCheckpoint(&total.Edit)
	total.Proposal = p.Proposal
	// Once the commit has begun it is not cancelled, so that an interrupted command has changed nothing.
	return total.Edit, p.commitLoad(context.WithoutCancel(ctx), total.Edit, f.source)
}

// commitLoad commits edit. If a concurrent load commits first, it checks that their files do not overlap, and retries.
func (p *Pipeline) commitLoad(ctx context.Context, edit catalog.Edit, source Source) error {
	for {
		err := p.commitEdit(ctx, edit)
		conflict, ok := errors.AsType[*catalog.ConcurrentLoadError](err)
		if !ok {
			return err
		}
		if err := source.(FileSource).CheckOverlap(conflict.Files); err != nil {
			p.Catalog.Files.AbandonEdit(ctx, edit)
			return err
		}
		for _, f := range conflict.Files {
			edit.KnownFiles[f.Hash] = true
		}
	}
}

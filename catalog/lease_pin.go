package catalog

import "context"

func (t *tx) isPinned() bool {
	return t.queryRow(`SELECT 1 FROM pins WHERE heartbeat >= $1 LIMIT 1`, t.getTimeBefore(fileLeaseTimeout)).scanColumns(new(int))
}

// RunPinned runs operation, during which no file that is or becomes ready is deleted.
func (l *Leases) RunPinned(ctx context.Context, operation func() error) error {
	var pinID ID
	err := l.runExclusiveTx(ctx, func(t *tx) {
		pinID = t.allocateID()
		t.execSQL(`INSERT INTO pins VALUES ($1, $2)`, pinID, t.now)
	})
	if err != nil {
		return err
	}
	l.heartbeat.addLease(pinID, pinLeaseKind)
	err = operation()
	l.heartbeat.removeLeases(pinID)
	// If this fails, the pin expires. The error is ignored, since operation may have committed.
	_ = l.runExclusiveTx(context.WithoutCancel(ctx), func(t *tx) { t.execSQL(`DELETE FROM pins WHERE id = $1`, pinID) })
	return err
}

package catalog

import (
	"context"
	"fmt"
)

// CheckIntegrity checks the structure of the database and each cube's record counters. It returns a snapshot
// of every cube from the same transaction.
func (m *Manifest) CheckIntegrity(ctx context.Context) (snapshots []Snapshot, problems []string, err error) {
	err = m.runReadTx(ctx, func(t *tx) {
		for _, problem := range t.listIntegrityErrors() {
			problems = append(problems, DatabaseName+": "+problem)
		}
		for _, name := range t.listCubeNames() {
			snapshot := t.getSnapshot(name)
			status := t.getStatus(snapshot)
			if err := status.CheckTotals(status.EventCount + status.Dropped); err != nil {
				problems = append(problems, fmt.Sprintf("cube %s: %v", name, err))
			}
			snapshots = append(snapshots, snapshot)
		}
	})
	return snapshots, problems, err
}

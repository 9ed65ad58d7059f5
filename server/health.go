package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"streamcube/catalog"
)

// getHealth returns the status of the cubes that this daemon ingests. It includes the consumers' in-memory errors,
// which reach the catalog later, or never if the disk is full.
func (d *Daemon) getHealth(ctx context.Context) ([]catalog.Status, error) {
	storedStatuses, err := d.Catalog.Statuses.ListAll(ctx)
	if err != nil {
		return nil, err
	}
	statuses := []catalog.Status{}
	for _, ingester := range d.ingesters {
		_, problem := ingester.getProgress()
		name := ingester.getCubeName()
		status := catalog.Status{Cube: cmp.Or(name, ingester.watcher.file.path), State: catalog.StateStalled}
		if i := slices.IndexFunc(storedStatuses, func(s catalog.Status) bool { return s.Cube == name }); i >= 0 && !errors.Is(problem, errDropped) {
			status = storedStatuses[i]
		} else if name != "" {
			problem = errDropped
		}
		if problem != nil && len(status.Problems) == 0 {
			status.State, status.Problems = catalog.StateStalled, []string{problem.Error()}
		}
		if problem := ingester.watcher.describeProblem(); problem != "" && !slices.Contains(status.Problems, problem) {
			status.Problems = append(status.Problems, problem)
		}
		status.Healthy = len(status.Problems) == 0
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Package merge limits the number of segments in a cube. A pure policy selects the segments, and a merge
// combines their base cuboids and rebuilds the other cuboids. In a daemon, a Worker runs merges, applies
// retention and collects garbage.
package merge

import (
	"context"
	"slices"
	"time"

	"streamcube/build"
	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/internal/memory"
)

// Merger merges the segments of a catalog's cubes.
type Merger struct {
	Catalog *catalog.Catalog
	Memory  *memory.Pool
}

// newPolicy returns a cube's policy at the time now, with maxMergeBytes derived from the memory limit.
func (m Merger) newPolicy(c *cube.Cube, now, cutoff int64) policy {
	fixed := build.EstimateMemory(c, 0)
	perByte := build.EstimateMemory(c, 1) - fixed
	// A lattice whose sketches alone fill the memory must still be merged.
	return policy{calendar{c, now}, max(m.Memory.GetCapacity()-fixed, m.Memory.GetCapacity()/4) / perByte, cutoff}
}

// mergeGroup replaces the segments of group in one transaction. It reports whether maxMergeBytes split an output.
func (m Merger) mergeGroup(ctx context.Context, snapshot catalog.Snapshot, group schemaGroup, isAutomatic bool) (wasSplit bool, err error) {
	now := int64(maxTimestamp)
	if isAutomatic {
		now = time.Now().UnixMicro()
	}
	r := mergeOperation{Merger: m, schemaGroup: group, policy: m.newPolicy(group.definition.Cube, now, snapshot.Cutoff)}
	inputSlices, err := r.listInputSlices(ctx)
	if err != nil {
		return false, err
	}
	windowOutputs := r.policy.planWindowOutputs(inputSlices)
	if isAutomatic {
		windowOutputs = r.policy.planAutomaticOutputs(inputSlices, newCandidates(excludeSegments(snapshot.Segments, catalog.ListSegmentIDs(group.segments))))
	}
	// A merge of any size can spill to scratch files, but the values that get global IDs stay in memory.
	outputs := windowOutputs
	if isAutomatic || slices.ContainsFunc(group.segments, func(s catalog.Segment) bool { return s.HasLocalIDs }) {
		outputs = r.policy.splitOversizedOutputs(windowOutputs)
	}
	return len(outputs) > len(windowOutputs), r.replaceInputs(ctx, outputs)
}

// replaceInputs builds a segment for each output, and commits them as the replacement of the inputs. It keeps
// an input that would only be copied.
func (r mergeOperation) replaceInputs(ctx context.Context, outputs []outputPlan) error {
	edit := catalog.Edit{Definition: r.definition, Remove: r.segments}
	for _, p := range outputs {
		if selections := r.listSelections(p); len(selections) == 1 && selections[0].isComplete() && r.isUpToDate(selections[0].Segment) {
			edit.Remove = excludeSegments(edit.Remove, []catalog.ID{selections[0].ID})
			continue
		}
		output, err := r.buildOutput(ctx, p)
		if err != nil {
			r.Catalog.Files.AbandonEdit(ctx, edit)
			return err
		}
		edit.Add = append(edit.Add, output)
	}
	if len(edit.Remove) == 0 {
		return nil
	}
	return r.Catalog.Commit(ctx, edit)
}

func excludeSegments(segments []catalog.Segment, ids []catalog.ID) []catalog.Segment {
	sorted := slices.Sorted(slices.Values(ids))
	return slices.DeleteFunc(slices.Clone(segments), func(s catalog.Segment) bool {
		_, found := slices.BinarySearch(sorted, s.ID)
		return found
	})
}

func newCandidates(segments []catalog.Segment) []candidate {
	candidates := make([]candidate, len(segments))
	for i, s := range segments {
		candidates[i] = candidate{s.ID, getTimeRange(s), s.EventCount, s.BaseMemory, s.CommittedAt.UnixMicro(), s.HasLocalIDs}
	}
	return candidates
}

func getTimeRange(s catalog.Segment) window {
	start, end, _ := s.GetTimeRange() // unboundedWindow if the segment stores no grain
	return window{start, end}
}

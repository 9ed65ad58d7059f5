package catalog

import (
	"context"
	"slices"

	"streamcube/segment/reject"
)

// rejectRemoval replaces files of rejects by ones without the records that will be read again.
type rejectRemoval struct{ inputs, outputs []RejectFile }

// prepareRemoval writes the outputs that omit the rejects at or after the rewound positions.
func (rs *Rejects) prepareRemoval(ctx context.Context, cube string, rewound Positions) (removal rejectRemoval, err error) {
	if len(rewound) == 0 {
		return removal, nil
	}
	defer func() {
		if err != nil {
			rs.files.abandonFiles(ctx, removal.listNewFiles()...)
		}
	}()
	files, err := rs.ListFiles(ctx, cube)
	for _, input := range files {
		rejects, err := rs.files.ReadRejects(ctx, input)
		if err != nil {
			return removal, err
		}
		rejects = slices.DeleteFunc(rejects, func(r reject.Reject) bool {
			position, isRewound := rewound[Partition{r.Origin, r.Partition}]
			return isRewound && r.Offset >= position.Offset
		})
		if int64(len(rejects)) == input.Count {
			continue
		}
		if removal.inputs = append(removal.inputs, input); len(rejects) > 0 {
			output, err := rs.files.WriteRejects(ctx, cube, rejects, &input)
			if err != nil {
				return removal, err
			}
			removal.outputs = append(removal.outputs, output)
		}
	}
	return removal, err
}

func (r rejectRemoval) listNewFiles() []fileRecord { return (&Edit{Rejects: r.outputs}).listNewFiles() }

// removeRereadRejects also subtracts the removed rejects from the counters, as a replay does.
func (t *tx) removeRereadRejects(cube string, removal rejectRemoval) {
	if len(removal.inputs) == 0 {
		return
	}
	t.retireRejectFiles(removal.inputs)
	for _, output := range removal.outputs {
		t.insertRejectFile(cube, output)
	}
	t.addCounters(cube, Counters{}, CountRejects(removal.inputs)-CountRejects(removal.outputs))
	t.updateQuality(cube, (*qualityStats).clearRejectCounts)
}

package merge

import (
	"context"
	"errors"
	"io"
	"slices"

	"streamcube/catalog"
	"streamcube/internal/vector"
	"streamcube/segment"
	"streamcube/segment/dict"
)

var errDictionaryConflict = errors.New("another merge appended to a global dictionary first")

// openIDMapper opens the latest version of the global dictionaries, if any selection has local IDs.
func (r mergeOperation) openIDMapper(ctx context.Context, selections []inputSelection) (*segment.GlobalIDMapper, error) {
	if !slices.ContainsFunc(selections, func(s inputSelection) bool { return s.HasLocalIDs }) {
		return segment.OpenGlobalIDMapper(ctx, r.Catalog.Files.Store, nil, nil)
	}
	latest, err := r.Catalog.Manifest.GetSnapshot(ctx, r.definition.Name)
	if err != nil {
		return nil, err
	}
	return segment.OpenGlobalIDMapper(ctx, r.Catalog.Files.Store, r.definition.Measures, latest.Dictionaries)
}

// appendNewValues adds the values to which idMapper assigned new IDs to the global dictionaries. Each append
// commits separately: if the merge then fails, the unused IDs are harmless.
func (r mergeOperation) appendNewValues(ctx context.Context, idMapper *segment.GlobalIDMapper) error {
	err := idMapper.VisitNewValues(func(column string, global *dict.Global, values *vector.Vector) error {
		return r.Catalog.Files.AppendDictionary(ctx, r.definition, catalog.DictionaryAppend{
			Column: column, FirstID: global.Len(), ValueCount: int64(values.Len()),
			WriteChunk: func(w io.Writer) (int, error) { return global.AppendValues(values, w) },
		})
	})
	if errors.Is(err, catalog.ErrStale) {
		return errDictionaryConflict
	}
	return err
}

package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"streamcube/internal/aggregate"
	"streamcube/internal/storage"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

// GlobalIDMapper maps the segment-local IDs of distinct-count columns to IDs that are comparable across segments.
// A value in the global dictionary gets its global ID, and a new value gets the next free ID. The IDs of new
// values are valid for one version of the global dictionaries only, unless a merge appends those values to it.
//
// It caches each segment's mapping, and is safe for concurrent scans.
type GlobalIDMapper struct {
	globalDictionaries map[string]*dict.Global
	memorySize         atomic.Int64

	mu        sync.Mutex
	newValues map[string]*dict.Interner
	idMaps    map[[2]string]*cachedResult[aggregate.IDMap] // by file and column
}

// OpenGlobalIDMapper opens the global dictionaries of measures. chunks is keyed by column. The caller must close
// the mapper.
func OpenGlobalIDMapper(ctx context.Context, store storage.Store, measures []aggregate.Measure, chunks map[string][]dict.Chunk) (*GlobalIDMapper, error) {
	mapper := &GlobalIDMapper{globalDictionaries: map[string]*dict.Global{}, newValues: map[string]*dict.Interner{}, idMaps: map[[2]string]*cachedResult[aggregate.IDMap]{}}
	for _, m := range measures {
		if !m.UsesIDs() {
			continue
		}
		global, err := dict.OpenGlobal(ctx, store, chunks[m.Column])
		if err != nil {
			return nil, errors.Join(err, mapper.Close())
		}
		mapper.globalDictionaries[m.Column], mapper.newValues[m.Column] = global, dict.NewInterner(m.Type)
	}
	return mapper, nil
}

// Close closes the global dictionaries.
func (mapper *GlobalIDMapper) Close() (err error) {
	for _, global := range mapper.globalDictionaries {
		err = errors.Join(err, global.Close())
	}
	return err
}

// GetMemorySize returns the bytes used by the cached mappings and the new values.
func (mapper *GlobalIDMapper) GetMemorySize() int64 { return mapper.memorySize.Load() }

// VisitNewValues calls visit for each column with the values that are missing from its global dictionary, in ID
// order. All scans must have finished.
func (mapper *GlobalIDMapper) VisitNewValues(visit func(column string, global *dict.Global, values *vector.Vector) error) error {
	for column, newValues := range mapper.newValues {
		if newValues.Len() > 0 {
			if err := visit(column, mapper.globalDictionaries[column], newValues.GetValues()); err != nil {
				return err
			}
		}
	}
	return nil
}

// getIDMap returns the mapping from the local IDs of m's column in r to global IDs.
func (mapper *GlobalIDMapper) getIDMap(r *Reader, m aggregate.Measure) (*aggregate.IDMap, error) {
	mapper.mu.Lock()
	key := [2]string{r.file.Name, m.Column}
	if mapper.idMaps[key] == nil {
		mapper.idMaps[key] = new(cachedResult[aggregate.IDMap])
	}
	ids := mapper.idMaps[key]
	mapper.mu.Unlock()
	return ids.getOrLoad(func() (*aggregate.IDMap, error) {
		values, err := r.readValues(r.footer.LocalIDValues[m.Column], m.Type)
		if err != nil {
			return nil, err
		}
		ids, err := mapper.assignGlobalIDs(m.Column, values)
		mapper.memorySize.Add(4 * int64(len(ids)))
		return new(aggregate.NewIDMap(ids)), err
	})
}

func (mapper *GlobalIDMapper) assignGlobalIDs(column string, values *vector.Vector) ([]uint32, error) {
	global, newValues := mapper.globalDictionaries[column], mapper.newValues[column]
	ids, err := global.FindIDs(values)
	if err != nil || !slices.Contains(ids, dict.NoID) {
		return ids, err
	}
	missing := slices.DeleteFunc(vector.NewIndexSequence(len(ids)), func(i uint32) bool { return ids[i] != dict.NoID })
	if len(missing) < values.Len() {
		values = values.GatherRows(missing)
	}

	mapper.mu.Lock()
	defer mapper.mu.Unlock()
	previousSize := newValues.GetMemorySize()
	newValues.InternVector(values, func(i int, code uint32) { ids[missing[i]] = uint32(global.Len()) + code })
	mapper.memorySize.Add(int64(newValues.GetMemorySize() - previousSize))
	if err := global.CheckCapacity(newValues.Len()); err != nil {
		return nil, fmt.Errorf("count(distinct %s): %w", column, err)
	}
	return ids, nil
}

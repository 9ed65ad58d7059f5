package query

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"streamcube/catalog"
)

// CuboidHits is the number of queries that have read a cuboid, in any segment.
type CuboidHits struct {
	Dimensions []string `json:"dimensions"`
	QueryCount int64    `json:"queries"`
}

// ListCuboidHits returns the cuboids of cube that the engine's queries have read. EXPLAIN is not counted.
func (e *Engine) ListCuboidHits(cube catalog.Definition) []CuboidHits {
	e.hits.mu.Lock()
	defer e.hits.mu.Unlock()
	cuboids, all := e.hits.getCuboidHits(cube), []CuboidHits{}
	for _, key := range slices.Sorted(maps.Keys(cuboids)) {
		all = append(all, cuboids[key])
	}
	return all
}

// hitCounter has one entry per cuboid read, so its size is bounded by the lattices.
type hitCounter struct {
	mu    sync.Mutex
	cubes map[string]cubeHits
}

type cubeHits struct {
	created time.Time
	cuboids map[string]CuboidHits
}

// getCuboidHits returns the hits of cube, discarding those of a dropped cube with the same name. The caller must hold
// mu.
func (h *hitCounter) getCuboidHits(cube catalog.Definition) map[string]CuboidHits {
	if h.cubes == nil {
		h.cubes = map[string]cubeHits{}
	}
	if known, ok := h.cubes[cube.Name]; !ok || !known.created.Equal(cube.CreatedAt) {
		h.cubes[cube.Name] = cubeHits{cube.CreatedAt, map[string]CuboidHits{}}
	}
	return h.cubes[cube.Name].cuboids
}

// recordScan increments the count of each distinct cuboid that a finished scan read.
func (h *hitCounter) recordScan(s *scan) {
	if s.plan.isExplain {
		return
	}
	var counted [][]string
	for i := range s.segmentScans {
		v := &s.segmentScans[i]
		if v.prunedBy == "" && !slices.ContainsFunc(counted, func(c []string) bool { return slices.Equal(c, v.cuboid) }) {
			counted = append(counted, v.cuboid)
			h.recordHit(s.Definition, v.cuboid)
		}
	}
}

func (h *hitCounter) recordHit(cube catalog.Definition, dimensions []string) {
	dimensions = append([]string{}, dimensions...)
	slices.Sort(dimensions) // definitions may order them differently
	key := strings.Join(dimensions, "\x00")
	h.mu.Lock()
	defer h.mu.Unlock()
	cuboids := h.getCuboidHits(cube)
	cuboids[key] = CuboidHits{dimensions, cuboids[key].QueryCount + 1}
}

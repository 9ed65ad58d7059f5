package catalog

import (
	"context"
	"fmt"
	"strings"
	"time"

	"streamcube/cube"
)

// Definition is one version of a cube.
type Definition struct {
	*cube.Cube
	ID        ID
	Version   int // from 1
	DefinedAt time.Time
	// CreatedAt is when the cube was first defined. It distinguishes the cube from a dropped one with the same name.
	CreatedAt time.Time
}

// getCubeCreationTime returns the creation time of the cube that has the definition id.
func (t *tx) getCubeCreationTime(id ID) (createdAt time.Time) {
	t.queryRow(`SELECT created_at FROM cubes JOIN definitions ON cube = name WHERE id = $1`, id).scanColumns(microsScanner{&createdAt})
	return createdAt
}

// checkNameCollision rejects a name that differs from an existing one only in case, since SQL and some file
// systems are case-insensitive.
func (t *tx) checkNameCollision(name string) {
	var other string
	if t.queryRow(`SELECT name FROM cubes WHERE LOWER(name) = LOWER($1) AND name <> $1`, name).scanColumns(&other) {
		t.setError(fmt.Errorf("cube %s differs from cube %s only in case: use the existing name, or choose another", name, other))
	}
}

// ListCurrent returns each cube's current definition, ordered by name.
func (ds *Definitions) ListCurrent(ctx context.Context) (cubes []Definition, err error) {
	err = ds.runReadTx(ctx, func(t *tx) {
		for _, id := range queryColumn[ID](t, `SELECT definition FROM cubes ORDER BY name`) {
			cubes = append(cubes, t.getDefinition(id))
		}
	})
	return cubes, err
}

// GetCurrent returns the current definition of the named cube. name is case-insensitive.
func (ds *Definitions) GetCurrent(ctx context.Context, name string) (d Definition, err error) {
	err = ds.runReadTx(ctx, func(t *tx) { d = t.getCurrentDefinition(name) })
	return d, err
}

// GetCurrentOf returns the current definition of d's cube. It fails with ErrNotFound if that cube was dropped, even if
// a new one has its name.
func (ds *Definitions) GetCurrentOf(ctx context.Context, d Definition) (Definition, error) {
	current, err := ds.GetCurrent(ctx, d.Name)
	if err == nil && !current.CreatedAt.Equal(d.CreatedAt) {
		err = fmt.Errorf("the cube %s that was created at %v is %w", d.Name, d.CreatedAt, ErrNotFound)
	}
	return current, err
}

// DropCube removes a cube's rows and retires its files, which DeleteRetired or SweepGarbage then deletes.
func (ds *Definitions) DropCube(ctx context.Context, cube string) error {
	return ds.runCubeTx(ctx, cube, func(t *tx) {
		t.dropSegments(t.listSegments(cube), "drop")
		t.retireDictionaries(cube)
		t.retireRejectFiles(t.listAllRejectFiles(cube))
		t.execSQL(`DELETE FROM cubes WHERE name = $1`, cube)
	})
}

// getCurrentDefinition fails with ErrNotFound if there is no such cube. name is case-insensitive.
func (t *tx) getCurrentDefinition(name string) Definition {
	d, exists := t.findCurrentDefinition(name)
	if !exists {
		t.setError(t.newUnknownCubeError(name))
		return t.getDefinition(0)
	}
	return d
}

func (t *tx) findCurrentDefinition(name string) (_ Definition, exists bool) {
	var id ID
	if !t.queryRow(`SELECT definition FROM cubes WHERE LOWER(name) = LOWER($1)`, sanitizeText(name)).scanColumns(&id) {
		return Definition{}, false
	}
	return t.getDefinition(id), true
}

// getDefinition returns the definition id, which must exist. If the transaction has failed, it may be an empty
// placeholder.
func (t *tx) getDefinition(id ID) Definition {
	if id != 0 && id == t.newDefinition.ID {
		return t.newDefinition
	}
	if cached, ok := t.database.definitionCache.Load(id); ok {
		return cached.(Definition)
	}
	d := Definition{ID: id, CreatedAt: t.getCubeCreationTime(id)}
	var body []byte
	t.queryRow(`SELECT version, defined_at, body FROM definitions WHERE id = $1`, id).scanColumns(&d.Version, microsScanner{&d.DefinedAt}, &body)
	decoded, err := cube.Decode(body)
	if t.setDatabaseError(err); t.err != nil {
		return Definition{Cube: &cube.Cube{Zone: time.UTC}}
	}
	d.Cube = decoded
	t.database.definitionCache.Store(id, d)
	return d
}

func (t *tx) hasDefinition(id ID) bool {
	return t.queryRow(`SELECT id FROM definitions WHERE id = $1`, id).scanColumns(new(ID))
}

// requireDefinitionExists fails if d's cube was dropped, even if a new cube has the same name.
func (t *tx) requireDefinitionExists(d Definition) {
	if !t.hasDefinition(d.ID) {
		t.setError(newRedefinedError(d.Name))
	}
}

func (t *tx) requireCurrentDefinition(d Definition) {
	if !t.queryRow(`SELECT 1 FROM cubes WHERE name = $1 AND definition = $2`, d.Name, d.ID).scanColumns(new(int)) {
		t.setError(newRedefinedError(d.Name))
	}
}

func (t *tx) newUnknownCubeError(name string) error {
	names := t.listCubeNames()
	if len(names) == 0 {
		return fmt.Errorf("cube %q %w: there are no cubes yet", name, ErrNotFound)
	}
	return fmt.Errorf("cube %q %w: the cubes are %s", name, ErrNotFound, strings.Join(names, ", "))
}

func (t *tx) listCubeNames() []string {
	return queryColumn[string](t, `SELECT name FROM cubes ORDER BY name`)
}

package catalog

import "context"

// CubeFile is the file that a daemon last applied to a cube.
type CubeFile struct {
	Cube, Path string
	Hash       string // of its bytes
}

// RecordCubeFile stores f, so that GetCubeFile can find the cube by path if the file becomes invalid.
func (ds *Definitions) RecordCubeFile(ctx context.Context, f CubeFile) error {
	return ds.runExclusiveTx(ctx, func(t *tx) { // it changes another cube's row too
		t.execSQL(`UPDATE cubes SET cube_file = '' WHERE cube_file = $1`, sanitizeText(f.Path))
		t.execSQL(`UPDATE cubes SET cube_file = $1, cube_file_hash = $2 WHERE name = $3`, sanitizeText(f.Path), f.Hash, f.Cube)
	})
}

// GetCubeFile returns the record of cube or, if cube is "", the record with path. The result is zero if there is none.
func (ds *Definitions) GetCubeFile(ctx context.Context, cube, path string) (f CubeFile, err error) {
	err = ds.runReadTx(ctx, func(t *tx) {
		t.queryRow(`SELECT name, cube_file, cube_file_hash FROM cubes WHERE name = $1 OR $1 = '' AND cube_file = $2`, cube, sanitizeText(path)).scanColumns(&f.Cube, &f.Path, &f.Hash)
	})
	return f, err
}

package catalog

import (
	"context"
	"io"

	"streamcube/segment/dict"
)

// dictionaryChunk is a file of a column's global dictionary.
type dictionaryChunk struct {
	dict.Chunk
	id      ID
	column  string
	firstID int64
}

func (t *tx) listDictionaryChunks(cube string) []dictionaryChunk {
	return queryRows(t, func(c *dictionaryChunk) []any {
		return []any{&c.id, &c.Name, &c.column, &c.firstID, &c.ValueCount, &c.ByteCount}
	},
		`SELECT id, name, column_name, first_id, value_count, bytes FROM chunks JOIN files USING (id)
		WHERE cube = $1 ORDER BY column_name, first_id`, cube)
}

// DictionaryAppend adds values to a column's global dictionary.
type DictionaryAppend struct {
	Column string
	// The new values get the IDs in [FirstID, FirstID+ValueCount).
	FirstID, ValueCount int64
	// WriteChunk writes a chunk with the new values and those of the last replacedChunkCount chunks.
	WriteChunk func(io.Writer) (replacedChunkCount int, err error)
}

// AppendDictionary commits an append in its own transaction. It fails with ErrStale if another writer has
// assigned the IDs.
func (m *FileManager) AppendDictionary(ctx context.Context, d Definition, a DictionaryAppend) error {
	var replacedChunkCount int
	f, err := m.writeFile(ctx, d.Name, "dictionary", func(w io.Writer) (err error) {
		replacedChunkCount, err = a.WriteChunk(w)
		return err
	})
	if err != nil {
		return err
	}
	return m.publishFiles(ctx, getCubeLock(d.Name), []fileRecord{f}, func(t *tx) {
		t.requireDefinitionExists(d)
		var next int64
		t.queryRow(`SELECT COALESCE(MAX(first_id + value_count), 0) FROM chunks WHERE cube = $1 AND column_name = $2`, d.Name, a.Column).scanColumns(&next)
		t.checkPrecondition(next == a.FirstID, "another writer appended to the dictionary of %s", a.Column)
		first := a.FirstID
		for range replacedChunkCount {
			var last ID
			t.queryRow(`SELECT id, first_id FROM chunks WHERE cube = $1 AND column_name = $2 ORDER BY first_id DESC LIMIT 1`, d.Name, a.Column).scanColumns(&last, &first)
			t.retireChunk(last)
		}
		t.execSQL(`INSERT INTO chunks VALUES ($1, $2, $3, $4, $5, $6)`, f.id, d.Name, a.Column, first, a.FirstID+a.ValueCount-first, f.size)
	})
}

func (t *tx) retireChunk(id ID) {
	t.execSQL(`DELETE FROM chunks WHERE id = $1`, id)
	t.transitionFileState(id, "ready", "retired")
}

func (t *tx) retireDictionaries(cube string) {
	for _, c := range t.listDictionaryChunks(cube) {
		t.retireChunk(c.id)
	}
}

package sample

import (
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"streamcube/ingest/decode"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

// Limits on the sampled keys, for events that use data as keys.
const maxDepth, maxKeys, maxKeyBytes = 16, 4 * MaxFields, 256

// keyNode is a node in the tree of JSON keys. As in a load, keys are case-insensitive.
type keyNode struct {
	path       []string
	children   map[string]*keyNode
	column     *Column // nil until the key has a value that is not an object
	hasObjects bool
}

// getOrAddChild returns nil for a new key that is empty or exceeds a limit.
func (t *Table) getOrAddChild(parent *keyNode, name []byte) *keyNode {
	if k := parent.children[string(name)]; k != nil {
		return k
	}
	folded := string(bytes.ToLower(name))
	k := parent.children[folded]
	if t.keyCount++; len(name) == 0 || len(name) > maxKeyBytes || t.keyCount > maxKeys || len(parent.path) == maxDepth {
		return k
	}
	if k == nil {
		k = &keyNode{path: append(slices.Clip(parent.path), string(name))}
	}
	if parent.children == nil {
		parent.children = map[string]*keyNode{}
	}
	parent.children[folded], parent.children[string(name)] = k, k
	return k
}

func (t *Table) getOrAddColumnByPath(path []string) *Column {
	k := &t.root
	for i := 0; i < len(path) && k != nil; i++ {
		k = t.getOrAddChild(k, []byte(path[i]))
	}
	return t.getOrAddColumn(k)
}

func (t *Table) getOrAddColumn(k *keyNode) *Column {
	if k == nil {
		return nil
	}
	if k.column == nil && len(t.Columns) < MaxFields {
		k.column = &Column{Field: decode.Field{Path: k.path}, values: dict.NewInterner(vector.Type{})}
		t.Columns = append(t.Columns, k.column)
	}
	if k.column != nil && k.hasObjects {
		k.column.UnsupportedReason = reasonNested
	}
	return k.column
}

// AddJSON adds the events of a JSON record, split as in a load.
func (t *Table) AddJSON(record []byte) error {
	t.IsText = true
	objects, err := decode.SplitJSONObjects(record)
	for _, object := range objects {
		t.parser.ResetBytes(object)
		t.addObject(&t.root)
		t.finishEvent()
	}
	return err
}

// addObject cannot fail, since the object is valid.
func (t *Table) addObject(object *keyNode) {
	if object.hasObjects = true; object.column != nil {
		object.column.UnsupportedReason = reasonNested
	}
	_ = t.parser.ObjBytes(func(parser *jx.Decoder, name []byte) error {
		k, kind := t.getOrAddChild(object, name), parser.Next()
		if k != nil && kind == jx.Object {
			t.addObject(k)
			return nil
		}
		if kind == jx.Null || t.getOrAddColumn(k) == nil {
			return parser.Skip()
		}
		return t.readValue(k.column, kind)
	})
}

func (t *Table) readValue(c *Column, kind jx.Type) (err error) {
	var text []byte
	switch kind {
	case jx.Array:
		c.UnsupportedReason = reasonNested
		return t.parser.Skip()
	case jx.String:
		text, err = t.parser.StrBytes()
	default:
		text, err = t.parser.Raw()
		text = bytes.TrimSpace(text)
	}
	t.setValue(c, text)
	return err
}

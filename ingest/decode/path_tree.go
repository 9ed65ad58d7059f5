package decode

import (
	"bytes"
	"slices"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// pathNode is a key in the tree of the columns' paths. The root represents the event.
type pathNode struct {
	key      []byte
	columns  []int // the columns whose path ends here
	children []*pathNode

	lastObjectNumber uint64 // the number of the last object that had this key
	isExactMatch     bool   // whether that key also matched in case
}

func newPathTree(columns []cube.Column) *pathNode {
	root := &pathNode{}
	for i, column := range columns {
		f := root
		for _, key := range column.Path {
			child, isExact := f.findChild([]byte(key))
			if !isExact {
				child = &pathNode{key: []byte(key)}
				f.children = append(f.children, child)
			}
			f = child
		}
		f.columns = append(f.columns, i)
	}
	return root
}

// findChild prefers an exact match of key to a case-insensitive one.
func (f *pathNode) findChild(key []byte) (found *pathNode, isExact bool) {
	for _, child := range f.children {
		if bytes.Equal(child.key, key) {
			return child, true
		}
		if found == nil && bytes.EqualFold(child.key, key) {
			found = child
		}
	}
	return found, false
}

// resetCells clears the cells that an earlier occurrence of the key has set.
func (f *pathNode) resetCells(cells []scalar.Cell) {
	f.lastObjectNumber = 0
	for _, column := range f.columns {
		cells[column].Form = scalar.Null
	}
	for _, child := range f.children {
		child.resetCells(cells)
	}
}

// mergeNode returns a node with the columns and children of both. Paths that differ in case can match the same field.
func (f *pathNode) mergeNode(other *pathNode) *pathNode {
	if f == nil {
		return other
	}
	return &pathNode{key: f.key, columns: slices.Concat(f.columns, other.columns), children: slices.Concat(f.children, other.children)}
}

package decode

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// Bounds on the result of ListJSONPaths, for records that use data as keys.
const maxListedPaths, maxListedDepth = 1000, 16

// ListJSONPaths returns the distinct paths of the leaf keys of a record's events, in order of
// first occurrence, or nil if the record is not valid. An array is a leaf. It allocates, so it
// is not for every record.
func ListJSONPaths(record []byte) [][]string {
	objects, err := SplitJSONObjects(record)
	if err != nil {
		return nil
	}
	lister := pathLister{seen: map[string]bool{}}
	for _, object := range objects {
		lister.listObject(jx.DecodeBytes(object), nil)
	}
	return lister.paths
}

type pathLister struct {
	paths [][]string
	seen  map[string]bool
}

func (l *pathLister) listObject(parser *jx.Decoder, parent []string) {
	_ = parser.Obj(func(parser *jx.Decoder, key string) error { // SplitJSONObjects has validated it
		if len(l.paths) == maxListedPaths {
			return parser.Skip()
		}
		path := append(slices.Clip(parent), key)
		if parser.Next() == jx.Object && len(path) < maxListedDepth {
			l.listObject(parser, path)
			return nil
		}
		if id := strings.Join(path, "\x00"); !l.seen[id] {
			l.seen[id], l.paths = true, append(l.paths, path)
		}
		return parser.Skip()
	})
}

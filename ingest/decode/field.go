package decode

import "streamcube/internal/vector"

// Field is one field of the events, as their header or schema describes it.
type Field struct {
	Path   []string
	Number int // from 1, in a delimited text with no header
	IsList bool
	// Kind is the kind of its values, if IsTyped. A date or a timestamp may be detectable only from the values' text.
	Kind    vector.Kind
	IsTyped bool
}

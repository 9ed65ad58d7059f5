package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/vector"
)

const (
	byteOrderMark = "\ufeff"
	whitespace    = " \t\r\n"
)

// jsonReader fills cells from JSON objects. The library parses and validates an object whose layout is new,
// and the reader caches that layout for later objects.
type jsonReader struct {
	cells        []scalar.Cell
	root         *pathNode
	objectNumber uint64 // of the object being read
	parser       jx.Decoder
	stringParser jx.Decoder
	unescaped    []byte
	eventObjects [][]byte
	layout       layoutCache
}

func newJSONReader(c *cube.Cube, cells []scalar.Cell) *jsonReader {
	return &jsonReader{cells: cells, root: newPathTree(c.Columns)}
}

// SplitJSONObjects validates a JSON record and returns the object of each of its events.
func SplitJSONObjects(record []byte) ([][]byte, error) {
	if len(record) > MaxRecordBytes {
		return nil, ErrRecordTooLong
	}
	return new(jsonReader).splitObjects(record)
}

// splitObjects validates record and returns its events, which are valid until the next call. NaN and Infinity
// become strings, so they fail only the conversion of a column that reads them.
func (r *jsonReader) splitObjects(record []byte) ([][]byte, error) {
	objects, err := r.parseObjects(record)
	if err != nil {
		if quoted := quoteNonFinite(record); quoted != nil {
			return r.parseObjects(quoted)
		}
	}
	return objects, err
}

func (r *jsonReader) parseObjects(record []byte) ([][]byte, error) {
	r.eventObjects = r.eventObjects[:0]
	rest := bytes.TrimLeft(bytes.TrimPrefix(record, []byte(byteOrderMark)), whitespace)
	if len(rest) == 0 {
		return nil, errors.New("the record is blank, and contains no event")
	}
	for len(rest) > 0 {
		r.parser.ResetBytes(rest)
		text, err := r.parser.Raw()
		if err != nil {
			return nil, NewSyntaxError(err, rest)
		}
		if err := r.collectEvents(text); err != nil {
			return nil, err
		}
		rest = bytes.TrimLeft(rest[len(text):], whitespace)
	}
	return r.eventObjects, nil
}

func (r *jsonReader) collectEvents(text []byte) error {
	if text[0] != '[' {
		return r.collectObject(text)
	}
	r.parser.ResetBytes(text)
	items, err := r.parser.ArrIter()
	for err == nil && items.Next() {
		item, _ := r.parser.Raw() // valid, as part of text
		err = r.collectObject(bytes.TrimLeft(item, whitespace))
	}
	return err
}

func (r *jsonReader) collectObject(text []byte) error {
	switch {
	case text[0] != '{':
		return fmt.Errorf("an event must be a JSON object, not %s", vector.QuotePrefix(text))
	case len(r.eventObjects) == MaxEventsInRecord:
		return fmt.Errorf("the record has more events than the limit of %d", MaxEventsInRecord)
	}
	r.eventObjects = append(r.eventObjects, text)
	return nil
}

// NewSyntaxError formats the JSON library's error for text, without the library's wrapping messages.
func NewSyntaxError(err error, text []byte) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("not valid JSON: %s ends too soon", vector.QuotePrefix(text))
	case err.Error() == "depth: maximum": // the library does not export it
		return errors.New("the JSON is nested deeper than the limit of 10,000 levels")
	}
	return fmt.Errorf("not valid JSON: %w in %s", err, vector.QuotePrefix(text))
}

// readObject fills the cells from one of the objects of a valid record.
func (r *jsonReader) readObject(object []byte) {
	if r.readWithCachedLayout(object) {
		return
	}
	r.beginObject()
	r.parser.ResetBytes(object)
	r.layout.beginObject(object)
	r.walkObject(r.root)
	r.layout.endObject()
}

func (r *jsonReader) beginObject() {
	r.objectNumber++
	r.unescaped = r.unescaped[:0]
	for i := range r.cells {
		r.cells[i].Form = scalar.Null
	}
}

// walkObject cannot fail, since the object is valid.
func (r *jsonReader) walkObject(object *pathNode) {
	_ = r.parser.ObjBytes(func(parser *jx.Decoder, key []byte) error {
		f := r.resolveKey(object, key)
		if f != nil && len(f.children) > 0 && parser.Next() == jx.Object {
			if len(f.columns) > 0 {
				r.setCells(f, scalar.Nested, nil)
				r.layout.stopRecording()
			}
			r.walkObject(f)
			return nil
		}
		text, err := parser.Raw()
		r.layout.recordValue(text, object, f)
		if f != nil {
			r.setCellsFromJSON(f, text)
		}
		return err
	})
}

// resolveKey returns the path node for key, or nil if no column reads it. The last of duplicate keys is used,
// except that a case-insensitive match never overrides an exact one.
func (r *jsonReader) resolveKey(object *pathNode, key []byte) *pathNode {
	f, isExact := object.findChild(key)
	if f == nil {
		return nil
	}
	if f.lastObjectNumber == r.objectNumber {
		r.layout.stopRecording()
		if f.isExactMatch && !isExact {
			return nil
		}
		f.resetCells(r.cells)
	}
	f.lastObjectNumber, f.isExactMatch = r.objectNumber, isExact
	r.layout.recordKey(f)
	return f
}

func (r *jsonReader) setCellsFromJSON(f *pathNode, text []byte) {
	switch text[0] {
	case 'n':
	case '{', '[':
		r.setCells(f, scalar.Nested, nil)
	case '"':
		start := len(r.unescaped)
		r.stringParser.ResetBytes(text)
		r.unescaped, _ = r.stringParser.StrAppend(r.unescaped) // valid already
		r.setCells(f, scalar.Text, r.unescaped[start:])
	default:
		r.setCells(f, scalar.Text, text)
	}
}

func (r *jsonReader) setCells(f *pathNode, form scalar.Form, text []byte) {
	for _, column := range f.columns {
		cell := &r.cells[column]
		cell.Text, cell.Form = text, form
	}
}

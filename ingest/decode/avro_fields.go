package decode

import (
	"slices"

	"github.com/twmb/avro"

	"streamcube/internal/vector"
)

// ListAvroFields returns up to limit fields of a schema.
func ListAvroFields(schemaJSON string, limit int) ([]Field, error) {
	schema, err := parseStandaloneAvro(schemaJSON)
	if err != nil {
		return nil, err
	}
	fields, _ := listAvroFields(schema, limit)
	return fields, nil
}

// listAvroFields returns up to limit fields. isComplete is false if it reached the limit or a recursive type.
func listAvroFields(schema *avro.Schema, limit int) (fields []Field, isComplete bool) {
	root := schema.Root()
	l := avroLister{avroCompiler: avroCompiler{namedTypes: map[string]*avro.SchemaNode{}}, remainingSteps: 16 * limit}
	l.registerNamedTypes(root)
	l.listFields(root, nil, nil)
	return l.fields[:min(len(l.fields), limit)], !l.isRecursive && l.remainingSteps >= 0 && len(l.fields) <= limit
}

type avroLister struct {
	avroCompiler
	fields         []Field
	remainingSteps int // with named types, a short schema can expand exponentially

	isRecursive bool
}

// listFields skips a type that is among ancestors, since a type may be recursive.
func (l *avroLister) listFields(s *avro.SchemaNode, path []string, ancestors []*avro.SchemaNode) {
	s = l.resolveReference(s)
	if l.remainingSteps--; l.remainingSteps < 0 || s.Type == "null" {
		return
	} else if slices.Contains(ancestors, s) {
		l.isRecursive = true
		return
	}
	for i := range s.Branches {
		l.listFields(&s.Branches[i], path, ancestors)
	}
	for i, f := range s.Fields {
		l.listFields(&s.Fields[i].Type, append(slices.Clip(path), f.Name), append(ancestors, s))
	}
	if kind := newAvroNode(s).kind; kind != avroUnion && kind != avroRecord && len(path) > 0 {
		l.addField(Field{Path: path, IsList: kind == avroList, Kind: getAvroValueKind(s), IsTyped: true})
	}
}

// addField marks a union of several types as untyped, so that its type is inferred from its values.
func (l *avroLister) addField(f Field) {
	if last := len(l.fields) - 1; last >= 0 && slices.Equal(l.fields[last].Path, f.Path) {
		l.fields[last].IsTyped = false
	} else {
		l.fields = append(l.fields, f)
	}
}

func getAvroValueKind(s *avro.SchemaNode) vector.Kind {
	switch {
	case s.OkLogicalType() && (s.LogicalType == "decimal" || s.LogicalType == "big-decimal"):
		return vector.Decimal
	case s.OkLogicalType() && (s.LogicalType == "time-millis" || s.LogicalType == "time-micros"):
		return vector.String
	case s.Type == "float", s.Type == "double":
		return vector.Float
	case s.Type == "int", s.Type == "long":
		return vector.Int
	case s.Type == "boolean":
		return vector.Bool
	}
	return vector.String
}

package decode

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// NewProtobufSchema returns the schema of a message type. The well-known types that it uses may be
// placeholders, since they are identified by name.
func NewProtobufSchema(c *cube.Cube, message protoreflect.MessageDescriptor) (*Schema, error) {
	compiler := protoCompiler{cube: c, foundColumns: map[int]bool{}}
	root := compiler.compileMessage(nil, message, newPathTree(c.Columns))
	names, _ := listProtoFieldNames(message)
	return &Schema{MissingColumnErr: checkRequiredColumns(c, compiler.foundColumns, names), Fields: ListProtobufFields(message, MaxListedFields), fillCells: func(data []byte, cells []scalar.Cell) error {
		for i := range cells {
			cells[i].Form = scalar.Null
		}
		return root.readMessage(data, cells)
	}}, compiler.err
}

type protoCompiler struct {
	cube         *cube.Cube
	foundColumns map[int]bool
	err          error
}

// compileMessage extends m, or a new message if m is nil. Paths that differ in case or naming style can match
// the same field.
func (c *protoCompiler) compileMessage(m *protoMessage, message protoreflect.MessageDescriptor, f *pathNode) *protoMessage {
	if m == nil {
		m = &protoMessage{highFields: map[protowire.Number]*protoField{}}
	}
	names, jsonNames := listProtoFieldNames(message)
	for _, child := range f.children {
		i := FindName(names, string(child.key))
		if i < 0 {
			i = FindName(jsonNames, string(child.key))
		}
		if i >= 0 {
			c.compileField(m, message.Fields().Get(i), child)
		}
	}
	return m
}

func listProtoFieldNames(message protoreflect.MessageDescriptor) (names, jsonNames []string) {
	for i := range message.Fields().Len() {
		d := message.Fields().Get(i)
		names, jsonNames = append(names, string(d.Name())), append(jsonNames, d.JSONName())
	}
	return names, jsonNames
}

func (c *protoCompiler) compileField(m *protoMessage, d protoreflect.FieldDescriptor, f *pathNode) {
	compiled := m.getOrAddField(d)
	if inner := d.Message(); inner != nil && inner.IsPlaceholder() && (newWellKnownTypeSetter(inner, nil) == nil || len(f.children) > 0) {
		c.err = fmt.Errorf("the type of its field %s, %s, is not defined: import the file that defines it", d.Name(), getProtoTypeName(inner))
	} else if inner != nil && len(f.children) > 0 && d.Cardinality() != protoreflect.Repeated {
		compiled.message = c.compileMessage(compiled.message, inner, f)
	}
	for _, column := range f.columns {
		c.foundColumns[column] = true
		target := protoTarget{column, newProtoFieldSetter(d, NewSetter(c.cube, column))}
		compiled.targets = append(compiled.targets, target)
		if set := newProtoDefaultSetter(d, target.set); set != nil {
			m.defaults = append(m.defaults, protoTarget{column, set})
		}
	}
	if oneof := d.ContainingOneof(); oneof != nil {
		for i := range oneof.Fields().Len() {
			if other := oneof.Fields().Get(i); other != d {
				sibling := m.getOrAddField(other)
				sibling.oneofSiblingColumns = append(sibling.oneofSiblingColumns, f.listColumns()...)
			}
		}
	}
}

func getProtoTypeName(message protoreflect.MessageDescriptor) string {
	return strings.TrimPrefix(string(message.FullName()), "*.") // the prefix of an unresolved name
}

func (f *pathNode) listColumns() []int {
	columns := slices.Clone(f.columns)
	for _, child := range f.children {
		columns = append(columns, child.listColumns()...)
	}
	return columns
}

func (m *protoMessage) getOrAddField(d protoreflect.FieldDescriptor) *protoField {
	if cached := m.findField(d.Number()); cached != nil {
		return cached
	}
	f := &protoField{name: string(d.Name()), wireType: getWireType(d.Kind()), acceptsAnyWireType: d.Cardinality() == protoreflect.Repeated}
	if int(d.Number()) < len(m.lowFields) {
		m.lowFields[d.Number()] = f
	} else {
		m.highFields[d.Number()] = f
	}
	return f
}

func getWireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.BoolKind, protoreflect.EnumKind, protoreflect.Int32Kind, protoreflect.Int64Kind,
		protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return protowire.VarintType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.BytesType
}

// newProtoDefaultSetter returns the setter for an absent field, or nil if an absent field is NULL.
func newProtoDefaultSetter(d protoreflect.FieldDescriptor, set protoSetter) protoSetter {
	if !d.HasDefault() {
		if d.HasPresence() || d.Message() != nil || d.Cardinality() == protoreflect.Repeated {
			return nil
		}
		return set
	}
	text := d.Default().String()
	switch d.Kind() {
	case protoreflect.EnumKind:
		return func(c *scalar.Cell, _ protoValue) error {
			return set(c, protoValue{number: uint64(d.Default().Enum())})
		}
	case protoreflect.BytesKind:
		text = string(d.Default().Bytes())
	}
	return wrapInfallibleSetter(func(c *scalar.Cell, _ protoValue) { c.SetString(text) })
}

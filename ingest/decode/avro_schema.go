package decode

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// AvroDecoder reads a cube's columns from records of one schema. It is safe for concurrent use.
type AvroDecoder struct {
	root *avroNode

	rowEncoder           *RowEncoder
	getUnreadFieldReader func() *AvroDecoder // reads the columns of rowEncoder.UnreadFields
}

// avroNode is a compiled type: its encoding, and the columns that it fills.
type avroNode struct {
	kind     avroKind
	size     int         // the size of a fixed, or the symbol count of an enum
	children []*avroNode // a record's fields, a union's branches, or the types of one list item
	targets  []avroTarget
}

type avroKind uint8

const (
	avroNull avroKind = iota
	avroLong
	avroBytes
	avroFixed
	avroRecord
	avroUnion
	avroList
)

type avroTarget struct {
	column int
	set    func(*scalar.Cell, avroValue)
}

var (
	avroScalars = map[string]avroNode{
		"null": {}, "int": {kind: avroLong}, "long": {kind: avroLong}, "string": {kind: avroBytes}, "bytes": {kind: avroBytes},
		"boolean": {kind: avroFixed, size: 1}, "float": {kind: avroFixed, size: 4}, "double": {kind: avroFixed, size: 8},
	}
	avroNamedTypes = []string{"record", "error", "enum", "fixed"}
)

// NewAvroDecoder returns an error if the schema lacks a required column of c.
func NewAvroDecoder(c *cube.Cube, schemaJSON string) (*AvroDecoder, error) {
	schema, err := parseStandaloneAvro(schemaJSON)
	if err != nil {
		return nil, err
	}
	a, found, names := compileAvro(c, schema)
	fields, isComplete := listAvroFields(schema, maxStoredFields)
	for i, column := range c.Columns {
		if found[i] {
			continue
		} else if err := checkNotNested(fields, column); err != nil {
			return nil, err
		} else if !column.Optional {
			return nil, NewMissingColumnError("schema", column, names)
		}
	}
	a.rowEncoder = NewRowEncoder(c, fields, isComplete)
	a.getUnreadFieldReader = sync.OnceValue(func() *AvroDecoder {
		reader, _, _ := compileAvro(a.rowEncoder.UnreadFields, schema)
		return reader
	})
	return a, nil
}

// EncodeOriginal implements Row.EncodeOriginal for the record at the start of data. The receiver must come
// from NewAvroDecoder.
func (a *AvroDecoder) EncodeOriginal(data []byte) (format string, record []byte) {
	bind := func(schema *AvroDecoder) func([]scalar.Cell) error {
		return func(cells []scalar.Cell) error {
			_, err := schema.ReadRecord(data, cells)
			return err
		}
	}
	return a.rowEncoder.EncodeRow(bind(a), bind(a.getUnreadFieldReader()))
}

func parseStandaloneAvro(schemaJSON string) (*avro.Schema, error) {
	schema, err := ParseAvro(new(avro.SchemaCache), schemaJSON)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	return schema, nil
}

// NewAvroSchema returns the schema of messages that are one Avro record each.
func NewAvroSchema(c *cube.Cube, schema *avro.Schema) *Schema {
	a, found, names := compileAvro(c, schema)
	fields, _ := listAvroFields(schema, MaxListedFields)
	return &Schema{MissingColumnErr: checkRequiredColumns(c, found, names), Fields: fields, fillCells: func(data []byte, cells []scalar.Cell) error {
		rest, err := a.ReadRecord(data, cells)
		if err == nil && len(rest) > 0 {
			return errAvroMalformed
		}
		return err
	}}
}

// compileAvro also returns which columns the schema has, and the names of its fields.
func compileAvro(c *cube.Cube, schema *avro.Schema) (_ *AvroDecoder, found map[int]bool, names []string) {
	root := schema.Root()
	compiler := avroCompiler{cube: c, namedTypes: map[string]*avro.SchemaNode{}, skipNodes: map[*avro.SchemaNode]*avroNode{}, foundColumns: map[int]bool{}}
	compiler.registerNamedTypes(root)
	return &AvroDecoder{root: compiler.compileNode(root, newPathTree(c.Columns))}, compiler.foundColumns, listFieldNames(root)
}

type avroCompiler struct {
	cube         *cube.Cube
	namedTypes   map[string]*avro.SchemaNode
	skipNodes    map[*avro.SchemaNode]*avroNode // for types that fill no column; cached, since a type may be recursive
	foundColumns map[int]bool
}

// registerNamedTypes adds the named types in s to namedTypes, and qualifies each reference with its namespace.
func (c *avroCompiler) registerNamedTypes(s *avro.SchemaNode, namespacePrefix ...string) {
	if isAvroReference(s) {
		if len(namespacePrefix) > 0 && c.namedTypes[namespacePrefix[0]+s.Type] != nil {
			s.Type = namespacePrefix[0] + s.Type
		}
		return
	}
	if slices.Contains(avroNamedTypes, s.Type) {
		name := s.Name
		if s.Namespace != "" && !strings.Contains(name, ".") {
			name = s.Namespace + "." + name
		}
		c.namedTypes[name], namespacePrefix = s, []string{name[:strings.LastIndex(name, ".")+1]}
	}
	for _, childType := range listChildTypes(s) {
		c.registerNamedTypes(childType, namespacePrefix...)
	}
}

// isAvroReference reports whether s.Type is the name of a type. That name may be a keyword: Spark names its decimals "fixed".
func isAvroReference(s *avro.SchemaNode) bool {
	_, isScalar := avroScalars[s.Type]
	isDefinition := slices.Contains(avroNamedTypes, s.Type) && s.Name != "" ||
		s.Type == "array" && s.Items != nil || s.Type == "map" && s.Values != nil || s.Type == "union" && s.Branches != nil
	return !isScalar && !isDefinition
}

// resolveReference returns the named type that s refers to, or else s.
func (c *avroCompiler) resolveReference(s *avro.SchemaNode) *avro.SchemaNode {
	if isAvroReference(s) && c.namedTypes[s.Type] != nil {
		return c.namedTypes[s.Type]
	}
	return s
}

func listChildTypes(s *avro.SchemaNode) (childTypes []*avro.SchemaNode) {
	switch s.Type {
	case "record", "error":
		for i := range s.Fields {
			childTypes = append(childTypes, &s.Fields[i].Type)
		}
	case "union":
		for i := range s.Branches {
			childTypes = append(childTypes, &s.Branches[i])
		}
	case "array":
		childTypes = append(childTypes, s.Items)
	case "map":
		childTypes = append(childTypes, &avro.SchemaNode{Type: "string"}, s.Values)
	}
	return childTypes
}

func listFieldNames(s *avro.SchemaNode) (names []string) {
	for _, f := range s.Fields {
		names = append(names, f.Name)
	}
	return names
}

// compileNode compiles the type s at the path f. f is nil if no column is at or below that path.
func (c *avroCompiler) compileNode(s *avro.SchemaNode, f *pathNode) *avroNode {
	s = c.resolveReference(s)
	if cached := c.skipNodes[s]; f == nil && cached != nil {
		return cached
	}
	n := newAvroNode(s)
	if f == nil {
		c.skipNodes[s] = n
	}
	childPaths := matchChildPaths(s, f)
	for i, childType := range listChildTypes(s) {
		n.children = append(n.children, c.compileNode(childType, childPaths[i]))
	}
	for i := 0; f != nil && i < len(f.columns); i++ {
		c.foundColumns[f.columns[i]] = true
		n.targets = append(n.targets, avroTarget{f.columns[i], newAvroSetter(s, NewSetter(c.cube, f.columns[i]))})
	}
	return n
}

func newAvroNode(s *avro.SchemaNode) *avroNode {
	switch s.Type {
	case "record", "error":
		return &avroNode{kind: avroRecord}
	case "union":
		return &avroNode{kind: avroUnion}
	case "array", "map":
		return &avroNode{kind: avroList}
	case "enum":
		return &avroNode{kind: avroLong, size: max(len(s.Symbols), 1)}
	case "fixed":
		return &avroNode{kind: avroFixed, size: s.Size}
	}
	return new(avroScalars[s.Type])
}

// matchChildPaths returns the path node of each child type of s, by its index in listChildTypes.
func matchChildPaths(s *avro.SchemaNode, f *pathNode) map[int]*pathNode {
	childPaths := map[int]*pathNode{}
	for i := range s.Branches {
		childPaths[i] = f
	}
	if f != nil && s.Type != "union" {
		for _, child := range f.children {
			i := FindName(listFieldNames(s), string(child.key))
			childPaths[i] = childPaths[i].mergeNode(child)
		}
	}
	return childPaths
}

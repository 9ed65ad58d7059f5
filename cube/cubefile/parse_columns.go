package cubefile

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
	"streamcube/internal/vector"
)

const (
	maxColumns     = 1000
	maxFieldNumber = 16384 // as in a spreadsheet
	maxNameLength  = 63    // PostgreSQL's lexer truncates longer names
)

// typeNameSuggestions maps the type names of SQL and other systems to the cube file's.
var typeNameSuggestions = map[string]string{
	"text": "string", "varchar": "string", "char": "string", "str": "string", "uuid": "string",
	"integer": "int", "bigint": "int", "smallint": "int", "long": "int", "int32": "int", "int64": "int",
	"double": "float", "real": "float", "number": "float", "float64": "float", "boolean": "bool",
	"numeric": "decimal(p,s)", "money": "decimal(p,s)", "datetime": "timestamp", "time": "timestamp",
}

func (p *fileParser) readColumns(node *yaml.Node) {
	entries := p.readEntries(node, "columns", "country: string, price: decimal(12,2)")
	if len(entries) > maxColumns {
		p.addError(node, "a cube has at most %d columns, not %d: list only those that it uses", maxColumns, len(entries))
		return
	}
	for _, e := range entries {
		if p.registerColumnName(e.key); isComputedColumn(e.value) {
			p.readComputedColumn(e)
		} else {
			p.cube.Columns = append(p.cube.Columns, p.readColumn(e))
		}
	}
	if len(entries) > 0 && len(p.cube.Columns) == 0 && len(p.validationErrors) == 0 {
		p.addError(node, "every column is computed: add the source columns that their expressions read")
	}
	p.checkFieldNumbers(node, p.cube.Columns)
}

// registerColumnName checks that a flat table column's name is valid and unique, and records it.
func (p *fileParser) registerColumnName(key *yaml.Node) {
	p.checkColumnName(key)
	if line, isDuplicate := p.columnLines[strings.ToLower(key.Value)]; isDuplicate {
		p.addError(key, "%q already names a column, on line %d: give this one another name, and %[1]q as its path", key.Value, line)
	} else if p.columnLines[strings.ToLower(key.Value)] = key.Line; len(p.columnLines) == maxColumns+1 {
		p.addError(key, "a cube has at most %d columns, with those of its lookups: list only those that it uses", maxColumns)
	}
}

// checkFieldNumbers requires that all the columns of one file have a field number, or none.
func (p *fileParser) checkFieldNumbers(location *yaml.Node, columns []cube.Column) {
	i := slices.IndexFunc(columns, func(column cube.Column) bool { return column.Field == 0 && column.From == "" && !column.Optional })
	if i >= 0 && len(p.validationErrors) == 0 && slices.ContainsFunc(columns, func(column cube.Column) bool { return column.Field > 0 }) {
		p.addError(location, "without a header every column needs a field number: write `%s: {type: …, field: …}`", columns[i].Name)
	}
}

func (p *fileParser) checkColumnName(key *yaml.Node) {
	const fix = "give the column another name, and this one as its path"
	if _, reserved := cube.ParseGrainDimension(key.Value); reserved {
		p.addError(key, "%s is derived from the event time, so it needs no column: leave it out, or %s", key.Value, fix)
	} else if key.Value == "" || len(key.Value) > maxNameLength || strings.ContainsFunc(key.Value, unicode.IsControl) {
		p.addError(key, "%q cannot name a column (expected 1 to %d bytes of printable text): %s", key.Value, maxNameLength, fix)
	}
}

func (p *fileParser) readColumn(e mappingEntry) cube.Column {
	column := cube.Column{Name: e.key.Value, Path: []string{e.key.Value}}
	keys, errorCount := map[string]*yaml.Node{"type": e.value}, len(p.validationErrors)
	if e.value.Kind == yaml.MappingNode {
		keys = p.readFields(e.value, "a column", "type", "path", "field", "from", "unit", "format", "optional", "sql")
	}
	if len(p.validationErrors) == errorCount {
		column.Type = p.readType(e.key, keys["type"])
	}
	if len(p.validationErrors) == errorCount {
		p.readTimeNotation(&column, keys["unit"], keys["format"])
		p.readColumnSource(&column, keys["from"])
	}
	if keys["sql"] != nil {
		p.addError(e.key, "a lookup's column is read from its file: compute %s among the cube's columns", column.Name)
	}
	column.Field = p.readPositiveInt(keys["field"], "field", 0, maxFieldNumber)
	column.Optional = p.readEnum(keys["optional"], "optional", "true", "false") == "true"
	if keys["path"] != nil {
		column.Path = p.readPath(keys["path"])
	}
	return column
}

func (p *fileParser) readType(key, node *yaml.Node) vector.Type {
	if isNull(node) {
		p.addError(key, "column %q needs a type, after a colon and a space: one of %s", key.Value, strings.Join(vector.TypeNames, ", "))
		return vector.Type{}
	}
	if !p.checkScalar(node, "a type") {
		return vector.Type{}
	}
	t, err := vector.ParseType(node.Value)
	stem, _, _ := strings.Cut(strings.ToLower(node.Value), "(")
	switch suggestion, hasSuggestion := typeNameSuggestions[stem]; {
	case hasSuggestion:
		p.addError(node, "%v: did you mean %s?", err, suggestion)
	case errors.Is(err, vector.ErrUnknownType):
		p.addError(node, "%v: %s", err, cube.SuggestChoice(node.Value, vector.TypeNames))
	case err != nil:
		p.addError(node, "%v", err)
	}
	return t
}

func (p *fileParser) readPath(node *yaml.Node) (path []string) {
	if node.Kind == yaml.SequenceNode {
		for _, key := range p.readScalarList(node, "path") {
			path = append(path, key.Value)
		}
	} else {
		path = strings.Split(node.Value, ".")
	}
	if len(path) == 0 || slices.Contains(path, "") {
		p.addError(node, "a path is keys joined by dots, as in user.id, or a list of keys, as in [user, id]")
	}
	return path
}

func (p *fileParser) readTimeNotation(column *cube.Column, unit, format *yaml.Node) {
	for _, node := range []*yaml.Node{unit, format} {
		if node != nil && column.Type.Kind != vector.Timestamp && column.Type.Kind != vector.Date {
			p.addError(node, "only a date or a timestamp has a unit or a format, and %q is %s", column.Name, column.Type)
			return
		}
	}
	if unit != nil && format != nil {
		p.addError(format, "give a unit (for a count since 1970) or a format (for a written date), not both")
	}
	column.Unit = p.readEnum(unit, "unit", vector.EpochUnits...)
	if p.checkScalar(format, "format") {
		column.Format = format.Value
		if err := vector.CheckFormat(format.Value); err != nil {
			p.addError(format, "%v", err)
		}
	}
}

// resolveColumn finds a column that another section refers to. otherChoices are used only for the suggestion in the error.
func (p *fileParser) resolveColumn(location *yaml.Node, name string, otherChoices ...string) (cube.Column, bool) {
	column, ok := p.cube.FindColumn(name)
	if !ok {
		p.addError(location, "%v", p.cube.NewUnknownColumnError(name, otherChoices...))
	}
	return column, ok
}

package cubefile

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
	"streamcube/internal/vector"
)

const maxLookups = 64

// unresolvedJoin is the declaration of a lookup's keys. It is validated after every column has a type.
type unresolvedJoin struct {
	keys         []mappingEntry
	isUndeclared []bool // for each key, whether it is absent from the lookup's columns
}

func (p *fileParser) readLookups(node *yaml.Node) (joins []unresolvedJoin) {
	items := p.readList(node, "lookups")
	if len(items) > maxLookups {
		p.addError(node, "a cube has at most %d lookups, not %d: join some of the files beforehand", maxLookups, len(items))
		return nil
	}
	for _, item := range items {
		errorCount := len(p.validationErrors)
		keys := p.readFields(item, "a lookup", "name", "file", "encoding", "join", "keys", "columns")
		for _, required := range [][2]string{{"name", "sellers"}, {"file", "sellers.csv"}, {"keys", "{seller_id: id}"}} {
			if keys[required[0]] == nil && len(p.validationErrors) == errorCount {
				p.addError(item, "the lookup lacks the key %s: add one such as `%[1]s: %s`", required[0], required[1])
			}
		}
		if len(p.validationErrors) == errorCount && p.checkScalar(keys["name"], "a lookup's name") && p.checkScalar(keys["file"], "file") {
			joins = append(joins, p.readLookup(keys))
		}
	}
	return joins
}

func (p *fileParser) readLookup(keys map[string]*yaml.Node) unresolvedJoin {
	l := cube.Lookup{
		Name: keys["name"].Value, File: p.resolvePath(keys["file"]), Encoding: p.readEncoding(keys["encoding"]),
		Inner: p.readEnum(keys["join"], "join", "left", "inner") == "inner",
	}
	if !cubeNamePattern.MatchString(l.Name) {
		p.addError(keys["name"], "%q cannot name a lookup: use up to 63 ASCII letters, digits, _ and -, starting with a letter", l.Name)
	} else if slices.ContainsFunc(p.cube.Lookups, func(other cube.Lookup) bool { return strings.EqualFold(other.Name, l.Name) }) {
		p.addError(keys["name"], "two lookups have the name %s: rename one", l.Name)
	}
	entries := p.readEntries(keys["columns"], "a lookup's columns", "id: int, tier: string")
	for _, e := range entries {
		if l.Columns = append(l.Columns, p.readColumn(e)); l.Columns[len(l.Columns)-1].From != "" {
			p.addError(e.key, "a lookup's column is read from its file: leave out `from`")
		}
	}
	j := p.readKeys(&l, keys["keys"])
	for i := range l.IterateValueColumns {
		p.registerColumnName(entries[i].key)
	}
	p.checkFieldNumbers(keys["name"], l.Columns)
	p.cube.Lookups = append(p.cube.Lookups, l)
	return j
}

// resolvePath returns the absolute form of a path that is relative to the cube file's directory.
func (p *fileParser) resolvePath(node *yaml.Node) string {
	path := node.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(p.fileName), path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		p.addError(node, "%v", err)
	}
	return path
}

func (p *fileParser) readKeys(l *cube.Lookup, node *yaml.Node) (j unresolvedJoin) {
	const example = "seller_id: id"
	if node.Kind == yaml.MappingNode && len(node.Content) == 0 {
		p.addError(node, "a lookup needs a key: a column of the cube and the lookup's column that it equals, as in {%s}", example)
	}
	for _, e := range p.readEntries(node, "keys", example) {
		if !p.checkScalar(e.value, "the lookup's column that "+e.key.Value+" equals") {
			continue
		}
		name := e.value.Value
		key := slices.IndexFunc(l.Columns, func(column cube.Column) bool { return strings.EqualFold(column.Name, name) })
		j.keys, j.isUndeclared = append(j.keys, e), append(j.isUndeclared, key < 0)
		if key < 0 {
			key, l.Columns = len(l.Columns), append(l.Columns, cube.Column{Name: name, Path: []string{name}})
		}
		l.Keys, l.JoinColumns = append(l.Keys, key), append(l.JoinColumns, e.key.Value)
	}
	return j
}

// resolveJoins resolves each key's join column, and copies its type to the key if that is undeclared.
func (p *fileParser) resolveJoins(joins []unresolvedJoin) {
	for i, j := range joins {
		l := &p.cube.Lookups[i]
		for k, e := range j.keys {
			by, ok := p.resolveColumn(e.key, e.key.Value)
			key := &l.Columns[l.Keys[k]]
			if l.JoinColumns[k] = by.Name; j.isUndeclared[k] {
				key.Type = by.Type
			} else if ok && !haveSameRepresentation(by.Type, key.Type) {
				p.addError(e.key, "%s is %s and the key %s of lookup %s is %s: give both the same type", by.Name, by.Type, key.Name, l.Name, key.Type)
			}
		}
	}
	for i, j := range joins {
		l := &p.cube.Lookups[i]
		for _, name := range p.cube.ListColumnsWithDependencies(l.JoinColumns...) {
			if source, _ := p.cube.FindLookup(name); source == l {
				p.addError(j.keys[0].key, "the key of lookup %s depends on its own column %s: use a different join column", l.Name, name)
				return
			}
		}
	}
}

func haveSameRepresentation(a, b vector.Type) bool { return a.Kind == b.Kind && a.Scale == b.Scale }

func (p *fileParser) readDerived(node *yaml.Node) {
	for _, item := range p.readScalarList(node, "derived") {
		column, ok := p.resolveColumn(item, item.Value)
		l, _ := p.cube.FindLookup(column.Name)
		switch _, isDimension := p.cube.FindDimensionIndex(column.Name); {
		case !ok:
		case l == nil:
			p.addError(item, "only a lookup's column can be derived, and %s is not one: list it under dimensions", column.Name)
		case isDimension || slices.Contains(p.cube.Derived, column.Name):
			p.addError(item, "%s is listed twice, under dimensions or derived: keep one", column.Name)
		case p.findUnstoredKey(l, map[*cube.Lookup]bool{}) != "":
			p.addError(item, "%s is looked up by %s at query time: add %[2]s to the dimensions", column.Name, p.findUnstoredKey(l, map[*cube.Lookup]bool{}))
		default:
			p.cube.Derived = append(p.cube.Derived, column.Name)
		}
	}
}

// findUnstoredKey returns a join column of l that cannot be derived from the dimensions, or "".
func (p *fileParser) findUnstoredKey(l *cube.Lookup, checked map[*cube.Lookup]bool) string {
	checked[l] = true
	for _, name := range l.JoinColumns {
		_, isDimension := p.cube.FindDimensionIndex(name)
		if outer, _ := p.cube.FindLookup(name); !isDimension && (outer == nil || !checked[outer] && p.findUnstoredKey(outer, checked) != "") {
			return name
		}
	}
	return ""
}

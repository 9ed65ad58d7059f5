package decode

import (
	"fmt"
	"slices"
	"strings"

	"streamcube/cube"
	"streamcube/internal/vector"
)

// FindFields returns the index in fields of each column of c, or -1 for an optional column that has
// no field. Paths are compared in dotted form, so the path a.b also matches a field named "a.b".
func FindFields(c *cube.Cube, fields []Field) ([]int, error) {
	names, indexes := joinPaths(fields), make([]int, len(c.Columns))
	for i, column := range c.Columns {
		indexes[i] = FindName(names, strings.Join(column.Path, "."))
		if indexes[i] >= 0 && !fields[indexes[i]].IsList {
			continue
		} else if err := checkNotNested(fields, column); err != nil {
			return nil, err
		} else if !column.Optional {
			return nil, NewMissingColumnError("schema", column, names)
		}
	}
	return indexes, nil
}

// checkNotNested returns an error if the column's path enters a list or a map, or ends at a struct.
func checkNotNested(fields []Field, column cube.Column) error {
	path := strings.ToLower(strings.Join(column.Path, ".")) + "."
	for i, name := range joinPaths(fields) {
		switch fieldPath := strings.ToLower(name) + "."; {
		case fields[i].IsList && strings.HasPrefix(path, fieldPath):
			return fmt.Errorf("column %s: field %q is a list, a map or a variant, which a column cannot hold", column.Name, name)
		case strings.HasPrefix(fieldPath, path):
			return fmt.Errorf("column %s: its path ends at a struct: use the path of a scalar field, such as %q", column.Name, name)
		}
	}
	return nil
}

func joinPaths(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = strings.Join(f.Path, ".")
	}
	return names
}

// FindName returns the index of name, or -1. It prefers an exact match to a case-insensitive one.
func FindName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// NewMissingColumnError reports that a header or schema lacks column, and lists the names that it has.
func NewMissingColumnError(sourceName string, column cube.Column, names []string) error {
	const maxListedNames = 30
	var quoted []string
	for _, name := range names[:min(len(names), maxListedNames)] {
		quoted = append(quoted, vector.QuotePrefix([]byte(name)))
	}
	if len(names) > maxListedNames {
		quoted = append(quoted, "…")
	}
	return fmt.Errorf("its %s has no %q, only %s: if the field of column %s has another name, set the column's path to it",
		sourceName, strings.Join(column.Path, "."), strings.Join(quoted, ", "), column.Name)
}

package cube

import (
	"slices"
	"strings"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// Expression is SQL over the columns of one event.
type Expression struct {
	SQL               string
	ReferencedColumns []string
}

// Computed is a column whose value is computed by an expression.
type Computed struct {
	Column
	Expression
	// Unnamed is set for the argument of a measure, whose name is its SQL.
	Unnamed bool
}

// Lookup is a table that each event is joined with.
type Lookup struct {
	Name     string
	File     string // an absolute path
	Encoding string // see Cube.Encoding
	Inner    bool   // whether an event with no matching row is dropped
	Columns  []Column
	// Keys are the indexes of the Columns that identify a row. All others are columns of the cube.
	Keys        []int
	JoinColumns []string // for each key, the column of the cube that it equals
}

// HasSameSchema reports whether two lookups have the same name, keys, and names and types of columns.
func (l *Lookup) HasSameSchema(other *Lookup) bool {
	return l.Name == other.Name && slices.Equal(l.Keys, other.Keys) &&
		slices.EqualFunc(l.Columns, other.Columns, func(a, b Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// IterateValueColumns yields the non-key columns, which the lookup adds to the cube, with their indexes in Columns.
func (l *Lookup) IterateValueColumns(yield func(int, Column) bool) {
	for i, column := range l.Columns {
		if !slices.Contains(l.Keys, i) && !yield(i, column) {
			return
		}
	}
}

// ListAllColumns returns the columns of the flat table: those read from the event, those of the
// lookups, and the computed ones.
func (c *Cube) ListAllColumns() []Column { return slices.Collect(c.iterateColumns) }

func (c *Cube) iterateColumns(yield func(Column) bool) {
	for _, column := range c.Columns {
		if !yield(column) {
			return
		}
	}
	for i := range c.Lookups {
		for _, column := range c.Lookups[i].IterateValueColumns {
			if !yield(column) {
				return
			}
		}
	}
	for _, computed := range c.Computed {
		if !yield(computed.Column) {
			return
		}
	}
}

// FindColumn finds a column of the flat table by name. It prefers an exact match to a case-insensitive one.
func (c *Cube) FindColumn(name string) (found Column, ok bool) {
	for column := range c.iterateColumns {
		if column.Name == name {
			return column, true
		} else if !ok && strings.EqualFold(column.Name, name) {
			found, ok = column, true
		}
	}
	return found, ok
}

// FindLookup returns the lookup that provides the column name, or nil, and the column's index in it.
func (c *Cube) FindLookup(name string) (*Lookup, int) {
	for i := range c.Lookups {
		for index, column := range c.Lookups[i].IterateValueColumns {
			if column.Name == name {
				return &c.Lookups[i], index
			}
		}
	}
	return nil, 0
}

// FindComputedColumn returns the computed column with that name, or nil.
func (c *Cube) FindComputedColumn(name string) *Computed {
	if i := slices.IndexFunc(c.Computed, func(computed Computed) bool { return computed.Name == name }); i >= 0 {
		return &c.Computed[i]
	}
	return nil
}

// IsUnnamedColumn reports whether the column name exists only as the argument expression of a measure.
func (c *Cube) IsUnnamedColumn(name string) bool {
	computed := c.FindComputedColumn(name)
	return computed != nil && computed.Unnamed
}

// NewMeasureArgument returns the measure argument that refers to the column name.
func (c *Cube) NewMeasureArgument(name string, t vector.Type) aggregate.Argument {
	return aggregate.Argument{Column: name, Type: t, IsExpression: c.IsUnnamedColumn(name)}
}

// ListColumnsWithDependencies returns names and their transitive dependencies, without duplicates, in topological order.
func (c *Cube) ListColumnsWithDependencies(names ...string) (ordered []string) {
	seen := map[string]bool{}
	var visit func(names []string)
	visit = func(names []string) {
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			if computed := c.FindComputedColumn(name); computed != nil {
				visit(computed.ReferencedColumns)
			} else if l, _ := c.FindLookup(name); l != nil {
				visit(l.JoinColumns)
			}
			ordered = append(ordered, name)
		}
	}
	visit(names)
	return ordered
}

// ListUsedColumns returns the columns that determine the contents of segments, including those that
// filter events. No other column is looked up or computed.
func (c *Cube) ListUsedColumns() []string {
	names := slices.Clone(c.Filter.ReferencedColumns)
	for _, l := range c.Lookups {
		if l.Inner {
			names = append(names, l.JoinColumns...)
		}
	}
	for _, d := range c.Dimensions {
		if d.Grain == 0 {
			names = append(names, d.Name)
		}
	}
	for _, column := range c.ListMeasureInputs() {
		names = append(names, column.Name)
	}
	if c.TimeColumn != "" {
		names = append(names, c.TimeColumn)
	}
	return c.ListColumnsWithDependencies(names...)
}

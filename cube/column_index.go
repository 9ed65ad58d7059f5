package cube

import "slices"

// FindColumnIndex returns the index in ListAllColumns of the column with this name, or -1.
func (c *Cube) FindColumnIndex(name string) int {
	return slices.IndexFunc(c.ListAllColumns(), func(column Column) bool { return column.Name == name })
}

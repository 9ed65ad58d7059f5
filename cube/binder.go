package cube

import (
	"fmt"
	"slices"
	"strings"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// NewBinder returns a SQL expression binder with the cube's zone and grains. The caller must set ResolveColumn.
func (c *Cube) NewBinder() *expr.Binder {
	return &expr.Binder{Zone: c.Zone, TruncateTime: func(unit string, micros int64) int64 {
		grain, _ := ParseGrain(unit)
		return grain.GetBucketStart(micros, c.Zone)
	}}
}

// Resolver returns the expression that reads a column.
type Resolver func(Column) *expr.Expr

// BindFilter binds the event filter. The cube must have one.
func (c *Cube) BindFilter(resolve Resolver) (*expr.Expr, error) {
	return BindCondition(c.Filter.SQL, c.NewColumnBinder(resolve))
}

// BindComputed binds the expression of a computed column. A decimal result may still exceed the
// column's precision: a cast to the column's type checks that.
func (c *Cube) BindComputed(computed *Computed, resolve Resolver) (*expr.Expr, error) {
	e, err := BindValue(computed.SQL, c.NewColumnBinder(resolve))
	if err != nil || e.Type.Kind == vector.Decimal && computed.Type.Kind == vector.Decimal && e.Type.Scale == computed.Type.Scale {
		return e, err
	}
	return c.NewBinder().BindCast(e, computed.Type)
}

// NewColumnBinder returns a Binder that finds columns with ResolveColumn, and binds them with resolve.
func (c *Cube) NewColumnBinder(resolve Resolver) *expr.Binder {
	b := c.NewBinder()
	b.ResolveColumn = func(parts []string) (*expr.Expr, error) {
		column, err := c.ResolveColumn(parts)
		if err != nil {
			return nil, err
		}
		return resolve(column), nil
	}
	return b
}

// ResolveColumn finds a column by its name, optionally qualified by the name of the cube or of its lookup.
func (c *Cube) ResolveColumn(parts []string) (Column, error) {
	table, name := strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1]
	column, ok := c.FindColumn(name)
	if l, _ := c.FindLookup(column.Name); ok && (table == "" || strings.EqualFold(table, c.Name) || l != nil && strings.EqualFold(table, l.Name)) {
		return column, nil
	}
	return Column{}, c.NewUnknownColumnError(strings.Join(parts, "."))
}

// NewUnknownColumnError returns the error for an unknown name, with a suggestion from the columns and otherChoices.
func (c *Cube) NewUnknownColumnError(name string, otherChoices ...string) error {
	for _, l := range c.Lookups {
		for i, key := range l.Keys {
			if strings.EqualFold(l.Columns[key].Name, name) {
				return fmt.Errorf("%s is a key of lookup %s, not a column of the cube: use %s, its join column", name, l.Name, l.JoinColumns[i])
			}
		}
	}
	var choices []string
	for column := range c.iterateColumns {
		if !c.IsUnnamedColumn(column.Name) {
			choices = append(choices, column.Name)
		}
	}
	return fmt.Errorf("%q is not among the columns: %s", name, SuggestChoice(name, append(choices, otherChoices...)))
}

// BindColumnByIndex returns a reference to column by its index in ListAllColumns.
func (c *Cube) BindColumnByIndex(column Column) *expr.Expr {
	return expr.NewColumn(slices.IndexFunc(c.ListAllColumns(), func(other Column) bool { return other.Name == column.Name }), column.Name, column.Type)
}

// BindValue parses sql and binds it as a value.
func BindValue(sql string, b *expr.Binder) (*expr.Expr, error) {
	node, err := parser.ParseExpression(sql)
	if err != nil {
		return nil, err
	}
	return b.BindValue(node)
}

// BindCondition parses sql and binds it as the cube's filter.
func BindCondition(sql string, b *expr.Binder) (*expr.Expr, error) {
	node, err := parser.ParseExpression(sql)
	if err != nil {
		return nil, err
	}
	return b.BindCondition(node, "the filter")
}

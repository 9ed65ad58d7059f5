package cube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func compareColumns(previous, next *Cube) (differences []string) {
	for _, name := range previous.ListUsedColumns() {
		previousColumn, _ := previous.FindColumn(name)
		switch nextColumn, ok := next.FindColumn(name); {
		case !ok: // the dimension, measure or expression that used it is reported instead
		case nextColumn.Type != previousColumn.Type:
			differences = append(differences, fmt.Sprintf("column %s was %s and is now %s", name, previousColumn.Type, nextColumn.Type))
		case previous.describeColumnSource(name) != next.describeColumnSource(nextColumn.Name) && !next.haveEquivalentSQL(previous.FindComputedColumn(name), next.FindComputedColumn(nextColumn.Name)):
			differences = append(differences, fmt.Sprintf("column %s was %s and is now %s", name, previous.describeColumnSource(name), next.describeColumnSource(nextColumn.Name)))
		}
	}
	return differences
}

// describeColumnSource describes where the values of the column name come from.
func (c *Cube) describeColumnSource(name string) string {
	if computed := c.FindComputedColumn(name); computed != nil {
		return "`" + computed.SQL + "`"
	}
	if l, _ := c.FindLookup(name); l != nil {
		return "looked up in " + l.describeJoin()
	}
	return "read from the event"
}

func (l *Lookup) describeJoin() string {
	var conditions []string
	for i, key := range l.Keys {
		conditions = append(conditions, strings.ToLower(l.JoinColumns[i]+" = "+l.Columns[key].Name))
	}
	slices.Sort(conditions)
	return l.Name + " on " + strings.Join(conditions, " and ")
}

// haveEquivalentSQL reports whether a and b are both computed columns, and bind to the same expression.
func (c *Cube) haveEquivalentSQL(a, b *Computed) bool {
	return a != nil && b != nil && c.areEquivalentExpressions(a.SQL, b.SQL)
}

func (c *Cube) areEquivalentExpressions(a, b string) bool {
	first, firstErr := BindValue(a, c.NewColumnBinder(c.BindColumnByIndex))
	second, secondErr := BindValue(b, c.NewColumnBinder(c.BindColumnByIndex))
	return cmp.Or(firstErr, secondErr) == nil && first.Equal(second)
}

// compareEventFilters lists the changes to the filter and the inner joins, which select the stored events.
func compareEventFilters(previous, next *Cube) (differences []string) {
	if previousValue, nextValue := cmp.Or(previous.Filter.SQL, "true"), cmp.Or(next.Filter.SQL, "true"); previousValue != nextValue && !next.areEquivalentExpressions(previousValue, nextValue) {
		differences = append(differences, fmt.Sprintf("the filter was %s and is now %s", previous.describeFilter(), next.describeFilter()))
	}
	if previousValue, nextValue := previous.describeInnerJoins(), next.describeInnerJoins(); previousValue != nextValue {
		differences = append(differences, fmt.Sprintf("the inner joins were %s and are now %s", previousValue, nextValue))
	}
	return differences
}

func (c *Cube) describeFilter() string {
	if c.Filter.SQL == "" {
		return "none"
	}
	return "`" + c.Filter.SQL + "`"
}

func (c *Cube) describeInnerJoins() string {
	var joins []string
	for _, l := range c.Lookups {
		if l.Inner {
			joins = append(joins, l.describeJoin())
		}
	}
	slices.Sort(joins)
	return cmp.Or(strings.Join(joins, ", "), "none")
}

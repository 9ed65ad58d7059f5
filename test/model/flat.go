package model

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// flatTable is the joins, filter and expressions that a cube applies to an event before aggregation.
type flatTable struct {
	lookups  []lookup // in dependency order
	derived  []string
	filter   *condition
	formulas []formula
}

// formula is a computed column or, if its name is its SQL, the argument of a measure.
type formula struct {
	column
	sql      string
	evaluate func(Event) (_ *Value, ok bool)
}

// DrawFlatTable randomly adds lookups, a filter and expressions. WriteLookups writes the lookup files to dir, and
// FlattenEvents applies the result to events.
func (c *Cube) DrawFlatTable(dir string) {
	if c.random.IntN(4) > 0 {
		c.drawLookups(dir)
	}
	if c.random.IntN(2) == 0 {
		c.filter = new(c.drawCondition())
	}
	for i := range c.random.IntN(4) {
		f := pickRandom(c.random, []func() formula{c.drawProduct, c.drawSum, c.drawConcatenation, c.drawCase})()
		if f.name = f.sql; c.random.IntN(2) == 0 {
			f.name = fmt.Sprint("computed_", i)
		}
		if c.formulas = append(c.formulas, f); f.name != f.sql && c.random.IntN(2) == 0 {
			c.Dimensions = append(c.Dimensions, f.name)
		} else {
			c.addRandomMeasureAndCount(f.column)
		}
	}
}

// addRandomMeasureAndCount adds a random measure and a count of source.
func (c *Cube) addRandomMeasureAndCount(source column) {
	c.addMeasures(pickRandom(c.random, functions), source)
	c.addMeasures("count", source)
}

// drawColumn returns a random event column or lookup column.
func (c *Cube) drawColumn() column {
	columns := slices.Clone(c.columns)
	for _, l := range c.lookups {
		columns = append(columns, l.listOutputColumns()...)
	}
	return pickRandom(c.random, columns)
}

// drawCondition returns a condition that matches some events of any cube.
func (c *Cube) drawCondition() condition {
	source, flag := c.drawColumn(), c.addColumn("bool", 2)
	comparison := c.drawComparison(source.name, c.getNthValue(source.kind, c.random.IntN(source.cardinality)))
	return condition{comparison.sql + " or " + flag, func(e Event) bool { return comparison.matches(e) || e[flag] != nil && e[flag].Text == "true" }}
}

func (c *Cube) drawProduct() formula {
	limit := big.NewRat(1e16, 1)
	return c.newArithmeticFormula("decimal(12,2)", "*", (*big.Rat).Mul, func(n *big.Rat) bool { return new(big.Rat).Abs(n).Cmp(limit) < 0 })
}

func (c *Cube) drawSum() formula {
	return c.newArithmeticFormula("int", "+", (*big.Rat).Add, func(n *big.Rat) bool { return n.Num().IsInt64() })
}

// newArithmeticFormula applies operator to a column of type kind and an int column, whose large values can cause an
// overflow.
func (c *Cube) newArithmeticFormula(kind, operator string, apply func(z, x, y *big.Rat) *big.Rat, isInRange func(*big.Rat) bool) formula {
	a, b := c.addColumn(kind, 20), c.addColumn("int", 40)
	return formula{column{kind: kind}, a + " " + operator + " " + b, func(e Event) (*Value, bool) {
		if e[a] == nil || e[b] == nil {
			return nil, true
		}
		result := apply(new(big.Rat), e[a].number, e[b].number)
		return newNumber(kind, result), isInRange(result)
	}}
}

func (c *Cube) drawConcatenation() formula {
	name := c.addColumn("string", 12)
	return formula{column{kind: "string"}, "coalesce(" + name + ", 'none') || ', too'", func(e Event) (*Value, bool) {
		if e[name] == nil {
			return &Value{Text: "none, too", kind: "string"}, true
		}
		return &Value{Text: e[name].Text + ", too", kind: "string"}, true
	}}
}

// drawCase uses no derived dimension, since a query would resolve it from the current lookup version.
func (c *Cube) drawCase() formula {
	when, then := c.drawCondition(), c.drawColumn()
	if slices.ContainsFunc(c.derived, func(name string) bool { return name == then.name || strings.HasPrefix(when.sql, name) }) {
		return c.drawConcatenation()
	}
	return formula{column{kind: then.kind}, "case when " + when.sql + " then " + then.name + " end", func(e Event) (*Value, bool) {
		if when.matches(e) {
			return e[then.name], true
		}
		return nil, true
	}}
}

// FlattenEvents returns the events that the cube keeps, with all their columns, and counts the others.
func (c *Cube) FlattenEvents(events []Event) (kept []Event, filtered, rejected int64) {
	for _, event := range events {
		event = maps.Clone(event)
		switch {
		case !c.joinLookups(event), c.filter != nil && !c.filter.matches(event):
			filtered++
		case !c.computeFormulas(event):
			rejected++
		default:
			kept = append(kept, event)
		}
	}
	return kept, filtered, rejected
}

func (c *Cube) joinLookups(event Event) bool {
	for _, l := range c.lookups {
		values := l.findRow(func(name string) *Value { return event[name] })
		if values == nil && l.isInner {
			return false
		}
		for i, v := range values {
			event[l.listOutputColumns()[i].name] = v
		}
	}
	return true
}

func (c *Cube) computeFormulas(event Event) (ok bool) {
	for _, f := range c.formulas {
		if event[f.name], ok = f.evaluate(event); !ok {
			return false
		}
	}
	return true
}

// formatYAML returns the computed columns, and then the sections that follow `columns`.
func (f flatTable) formatYAML() (lines []string) {
	for _, formula := range f.formulas {
		if formula.name != formula.sql {
			lines = append(lines, fmt.Sprintf("  %s: {sql: %q}", formula.name, formula.sql))
		}
	}
	lines = append(lines, "derived: "+formatList(f.derived), "lookups:")
	for _, l := range f.lookups {
		lines = append(lines, l.formatYAML())
	}
	if f.filter != nil {
		lines = append(lines, fmt.Sprintf("filter: %q", f.filter.sql))
	}
	return lines
}

package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Query is a GROUP BY with a filter.
type Query struct {
	Dimensions    []string
	Measures      []Measure
	where         []condition
	isDisjunction bool  // the conditions are joined with OR
	cube          *Cube // may be nil if there are no derived dimensions
}

type condition struct {
	sql     string
	matches func(Event) bool
}

// DrawQuery generates a query with literals from events, which must not be empty.
func (c *Cube) DrawQuery(events []Event) Query {
	q := Query{Measures: slices.Concat(c.Measures, c.averages), isDisjunction: c.random.IntN(3) == 0, cube: c}
	dimensions := slices.Concat(c.Dimensions, c.derived)
	drawLiteral := func(name string) *Value {
		v := c.getCurrentValue(pickRandom(c.random, events), name)
		if v != nil && v.kind == "timestamp" && strings.HasPrefix(v.Text, "0000") { // local year 1 can start in UTC year 0, which no literal can express
			return nil
		}
		return v
	}
	for _, d := range c.random.Perm(len(dimensions))[:c.random.IntN(min(len(dimensions), 3)+1)] {
		q.Dimensions = append(q.Dimensions, dimensions[d])
	}
	for range c.random.IntN(3) {
		name := pickRandom(c.random, dimensions)
		q.where = append(q.where, c.drawComparison(name, drawLiteral(name)))
	}
	for _, m := range c.Measures {
		name := pickRandom(c.random, dimensions)
		if intersectValues := [2]*Value{drawLiteral(name), drawLiteral(name)}; m.Function == "distinct" && intersectValues[0] != nil && intersectValues[1] != nil {
			q.Measures = append(q.Measures, Measure{"intersect_count", m.Column, name, intersectValues})
		}
	}
	return q
}

// resolveDerived returns event with the current values of its derived dimensions.
func (q Query) resolveDerived(event Event) Event {
	if q.cube == nil || len(q.cube.derived) == 0 {
		return event
	}
	resolved := maps.Clone(event)
	for _, name := range q.cube.derived {
		resolved[name] = q.cube.getCurrentValue(event, name)
	}
	return resolved
}

func (c *Cube) drawComparison(name string, literal *Value) condition {
	if literal == nil {
		return condition{name + " is null", func(e Event) bool { return e[name] == nil }}
	}
	operator := pickRandom(c.random, []string{"=", "<>", "<", "<=", ">", ">="})
	return condition{name + " " + operator + " " + literal.formatSQL(), func(e Event) bool {
		return e[name] != nil && strings.Contains(operator, []string{"<", "=", ">"}[e[name].compareTo(literal)+1])
	}}
}

// FormatSQL returns the query's text.
func (q Query) FormatSQL() string {
	items := slices.Clone(q.Dimensions)
	for _, m := range q.Measures {
		items = append(items, m.String())
	}
	sql, separator := "select "+strings.Join(items, ", ")+" from t", " where "
	for _, condition := range q.where {
		sql += separator + condition.sql
		if separator = " and "; q.isDisjunction {
			separator = " or "
		}
	}
	if len(q.Dimensions) > 0 {
		sql += " group by " + strings.Join(q.Dimensions, ", ")
	}
	return sql
}

func (q Query) matchesFilter(event Event) bool {
	for _, condition := range q.where {
		if condition.matches(event) == q.isDisjunction {
			return q.isDisjunction
		}
	}
	return !q.isDisjunction || len(q.where) == 0
}

// Row is a result row, encoded as a comparable string.
type Row string

// AppendText returns the row with text appended, which is a value as the product prints it; nil is NULL.
func (r Row) AppendText(text *string) Row {
	if text == nil {
		return r + "NULL "
	}
	return r + Row(strconv.Quote(*text)) + " "
}

func (r Row) appendValue(v *Value) Row {
	if v == nil {
		return r.AppendText(nil)
	}
	return r.AppendText(&v.Text)
}

// ComputeRows returns the expected result of the query on events, sorted.
func (q Query) ComputeRows(events []Event) []Row {
	groups := map[Row][]Event{}
	if len(q.Dimensions) == 0 {
		groups[""] = nil
	}
	for _, event := range events {
		if event = q.resolveDerived(event); q.matchesFilter(event) {
			var key Row
			for _, name := range q.Dimensions {
				key = key.appendValue(event[name])
			}
			groups[key] = append(groups[key], event)
		}
	}
	var rows []Row
	for row, group := range groups {
		for _, m := range q.Measures {
			row = row.appendValue(m.aggregateEvents(group))
		}
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

package model

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// lookupTable is the file of one or more lookups. Its fields are the keys, followed by the values.
type lookupTable struct {
	path         string
	fields       []column
	keyCount     int
	isHeaderless bool // CSV with no header
	rows         map[Row][]*Value
}

// lookup joins a table. The cube has its values as name_0, name_1 and so on.
type lookup struct {
	*lookupTable
	name       string
	keyColumns []string
	isInner    bool
}

// drawLookups generates a snowflake schema: "near" is joined on dimensions, and "far" on a column of "near". The
// file of "far" is joined a second time.
func (c *Cube) drawLookups(dir string) {
	keyColumns := slices.DeleteFunc(slices.Clone(c.columns), func(source column) bool { return !slices.Contains(c.Dimensions, source.name) })
	keyColumns = keyColumns[:min(len(keyColumns), 1+c.random.IntN(2))]
	linkColumn := column{name: "near_0", kind: pickRandom(c.random, kinds), cardinality: 8}
	near, far := c.drawTable(dir, "near", keyColumns, linkColumn), c.drawTable(dir, "far", []column{linkColumn})
	c.addLookup(near, "near", keyColumns...)
	c.addLookup(far, "far", linkColumn)
	c.addLookup(far, "again", column{name: c.addColumn(linkColumn.kind, linkColumn.cardinality)})
	for _, name := range []string{"near_0", "near_1", "far_0", "far_1"} {
		if c.random.IntN(3) == 0 {
			c.Dimensions = append(c.Dimensions, name)
		} else if c.random.IntN(3) > 0 {
			c.derived = append(c.derived, name)
		}
	}
	c.addRandomMeasureAndCount(c.lookups[2].listOutputColumns()[0])
}

func (c *Cube) drawTable(dir, name string, keys []column, values ...column) *lookupTable {
	for len(values) < 2 {
		values = append(values, column{kind: pickRandom(c.random, kinds), cardinality: 6})
	}
	extension := pickRandom(c.random, []string{".csv", ".csv", ".jsonl"})
	return &lookupTable{path: filepath.Join(dir, name+extension), fields: slices.Concat(keys, values), keyCount: len(keys), isHeaderless: extension == ".csv" && c.random.IntN(2) == 0}
}

func (c *Cube) addLookup(t *lookupTable, name string, keyColumns ...column) {
	l := lookup{lookupTable: t, name: name, isInner: c.random.IntN(5) == 0}
	for _, key := range keyColumns {
		l.keyColumns = append(l.keyColumns, key.name)
	}
	c.lookups = append(c.lookups, l)
}

func (l lookup) listOutputColumns() []column {
	columns := slices.Clone(l.fields[l.keyCount:])
	for i := range columns {
		columns[i].name = fmt.Sprint(l.name, "_", i)
	}
	return columns
}

// findRow returns the lookup's values for the keys that getValue returns, or nil if no row matches.
func (l lookup) findRow(getValue func(name string) *Value) []*Value {
	var key Row
	for _, name := range l.keyColumns {
		if getValue(name) == nil {
			return nil
		}
		key = key.appendValue(getValue(name))
	}
	if row := l.rows[key]; row != nil {
		return row[l.keyCount:]
	}
	return nil
}

// getCurrentValue returns the stored value of a dimension, or the value of a lookup column in the current lookup
// file.
func (c *Cube) getCurrentValue(event Event, name string) *Value {
	for _, l := range c.lookups {
		if i := slices.IndexFunc(l.listOutputColumns(), func(source column) bool { return source.name == name }); i >= 0 && !slices.Contains(c.Dimensions, name) {
			if values := l.findRow(func(key string) *Value { return c.getCurrentValue(event, key) }); values != nil {
				return values[i]
			}
			return nil
		}
	}
	return event[name]
}

// WriteLookups draws new rows for the lookups, and writes their files.
func (c *Cube) WriteLookups() error {
	for _, l := range c.lookups {
		if err := os.WriteFile(l.path, []byte(c.drawRows(l.lookupTable)), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cube) drawRows(t *lookupTable) (text string) {
	if t.rows = map[Row][]*Value{}; !t.isHeaderless && filepath.Ext(t.path) == ".csv" {
		text = strings.Join([]string{"f0", "f1", "f2", "f3"}[:len(t.fields)], ",") + "\n"
	}
	for range pickRandom(c.random, []int{20, 2000}) {
		var key Row
		row := make([]*Value, len(t.fields))
		for i, field := range t.fields {
			if i < t.keyCount || c.random.IntN(8) > 0 {
				row[i] = c.getNthValue(field.kind, c.random.IntN(1+c.random.IntN(field.cardinality)))
			}
			if i < t.keyCount {
				key = key.appendValue(row[i])
			}
		}
		if t.rows[key] == nil {
			t.rows[key], text = row, text+t.formatRow(row)+"\n"
		}
	}
	return text
}

func (t *lookupTable) formatRow(row []*Value) string {
	cells, object := make([]string, len(row)), map[string]json.RawMessage{}
	for i, v := range row {
		if v == nil {
			continue
		}
		if cells[i], object[fmt.Sprint("f", i)] = v.Text, json.RawMessage(v.formatJSON()); v.kind == "string" {
			cells[i] = `"` + strings.ReplaceAll(v.Text, `"`, `""`) + `"`
		}
	}
	if filepath.Ext(t.path) == ".csv" {
		return strings.Join(cells, ",")
	}
	line, _ := json.Marshal(object) // every value is valid JSON
	return string(line)
}

func (l lookup) formatYAML() string {
	var keys, columns []string
	for i, field := range l.fields {
		name, location := fmt.Sprint(l.name, "_", i-l.keyCount), fmt.Sprint("path: f", i)
		if i < l.keyCount {
			name = fmt.Sprint("key", i)
			keys = append(keys, l.keyColumns[i]+": "+name)
		}
		if l.isHeaderless {
			location = fmt.Sprint("field: ", i+1)
		}
		columns = append(columns, fmt.Sprintf("%s: {type: %s, %s}", name, field.kind, location))
	}
	return fmt.Sprintf("  - {name: %s, file: %q, join: %s, keys: {%s}, columns: {%s}}",
		l.name, l.path, map[bool]string{false: "left", true: "inner"}[l.isInner], strings.Join(keys, ", "), strings.Join(columns, ", "))
}

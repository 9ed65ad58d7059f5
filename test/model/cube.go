// Package model is the reference implementation for tests: it generates random cubes, events and queries, and
// computes the expected results with a naive GROUP BY. It shares no code with the product.
package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Cube is a random cube named t, of the topic t.
type Cube struct {
	Dimensions []string
	Measures   []Measure // the first is count(*)

	flatTable
	averages      []Measure // computed from the stored sum and count
	random        *rand.Rand
	zone          *time.Location
	columns       []column
	groups, build string
	start         time.Time
	timeSpan      time.Duration // of event time
	hasExtremes   bool
}

type column struct {
	name, kind   string
	cardinality  int // the number of distinct values
	nullInterval int // one value in nullInterval is NULL; 0 for none
}

var (
	kinds = []string{"string", "string", "int", "int", "float", "bool", "decimal(12,2)", "date", "timestamp"}
	zones = []string{"UTC", "Europe/Paris", "Asia/Kolkata"}
	// firstDay is the day before daylight saving time ends in Europe/Paris.
	firstDay = time.Date(2024, time.October, 26, 0, 0, 0, 0, time.UTC)
)

// NewCube generates a random cube. One in five has keys wider than 64 bits. The cube also uses random to generate
// its events and queries.
func NewCube(random *rand.Rand) *Cube {
	c := &Cube{random: random, Measures: []Measure{{Function: "count", Column: "*"}}}
	c.zone, _ = time.LoadLocation(pickRandom(random, zones))
	c.start = firstDay
	c.timeSpan = pickRandom(random, []time.Duration{time.Hour, 48 * time.Hour, 100 * 24 * time.Hour})
	for _, grain := range []string{"month_start", "day_start", "hour_start"} {
		if random.IntN(2) == 0 {
			c.Dimensions = append(c.Dimensions, grain)
		}
	}
	if random.IntN(5) == 0 {
		c.drawWideDimensions()
	} else {
		c.drawDimensions()
	}
	c.drawMeasures()
	c.RandomizeSettings()
	return c
}

// NewSmallCube returns a cube of four cuboids, with a sum and an exact distinct count.
func NewSmallCube(random *rand.Rand, algorithm string) *Cube {
	c := &Cube{random: random, zone: time.UTC, start: firstDay, timeSpan: 48 * time.Hour, build: "build: {algorithm: " + algorithm + "}"}
	c.Dimensions = []string{"day_start", c.addColumn("string", 4)}
	c.Measures = []Measure{{Function: "count", Column: "*"}, {Function: "sum", Column: c.addColumn("int", 9)}, {Function: "distinct", Column: "ts"}}
	return c
}

// RandomizeSettings draws new build settings, which must not affect query results.
func (c *Cube) RandomizeSettings() {
	c.build = fmt.Sprintf("build: {algorithm: %s, %s}", pickRandom(c.random, []string{"auto", "layered", "in_memory"}),
		pickRandom(c.random, []string{"planner: false", "planner: true", "sampling_percent: 10", "shard_by: " + pickRandom(c.random, c.Dimensions)}))
}

func (c *Cube) addColumn(kind string, cardinality int) string {
	name := fmt.Sprintf("c%d", len(c.columns))
	c.columns = append(c.columns, column{name, kind, cardinality, pickRandom(c.random, []int{0, 0, 2, 50})})
	return name
}

func (c *Cube) drawDimensions() {
	var columnNames []string
	for range 1 + c.random.IntN(4) {
		columnNames = append(columnNames, c.addColumn(pickRandom(c.random, kinds), pickRandom(c.random, []int{1, 3, 20, 300})))
	}
	c.Dimensions = append(c.Dimensions, columnNames...)
	c.random.Shuffle(len(c.Dimensions), func(i, j int) { c.Dimensions[i], c.Dimensions[j] = c.Dimensions[j], c.Dimensions[i] })
	if len(columnNames) > 2 {
		c.groups = pickRandom(c.random, []string{
			"", "{cap: 1}",
			fmt.Sprintf("{mandatory: [%s], hierarchies: [[%s, %s]]}", columnNames[0], columnNames[2], columnNames[1]),
			fmt.Sprintf("{joints: [[%s, %s]]}, {include: [%s]}", columnNames[0], columnNames[2], columnNames[0]),
		})
	}
}

func (c *Cube) drawWideDimensions() {
	var joints [3][]string
	for i := range 18 {
		name := c.addColumn(pickRandom(c.random, kinds[:4]), pickRandom(c.random, []int{40, 1000}))
		c.Dimensions, joints[i/4%3] = append(c.Dimensions, name), append(joints[i/4%3], name)
	}
	c.groups = fmt.Sprintf("{joints: [%s, %s, %s]}", formatList(joints[0]), formatList(joints[1]), formatList(joints[2]))
}

func (c *Cube) drawMeasures() {
	for range 3 {
		c.addColumn(pickRandom(c.random, kinds), pickRandom(c.random, []int{5, 2000}))
	}
	for range 1 + c.random.IntN(9) {
		c.addMeasures(pickRandom(c.random, functions), c.columns[max(len(c.columns)-1-c.random.IntN(4), 0)])
	}
}

func (c *Cube) addMeasures(function string, source column) {
	for _, m := range listStoredMeasures(function, source, pickRandom(c.random, c.columns)) {
		if m.Function == "avg" {
			c.averages = append(c.averages, m)
		} else if !slices.Contains(c.Measures, m) {
			c.Measures = append(c.Measures, m)
		}
	}
}

func (c column) isNumber() bool {
	return c.kind == "int" || c.kind == "float" || strings.HasPrefix(c.kind, "decimal")
}

// FormatYAML returns the cube file, with extraLines appended.
func (c *Cube) FormatYAML(extraLines ...string) []byte {
	lines := []string{"name: t", "topics: [t]", "time: {column: ts, zone: " + c.zone.String() + "}", "columns:", "  ts: timestamp"}
	for _, column := range c.columns {
		lines = append(lines, "  "+column.name+": "+column.kind)
	}
	lines = append(lines, c.formatYAML()...)
	lines = append(lines, "dimensions: "+formatList(c.Dimensions), "measures:")
	for _, m := range slices.Concat(c.Measures, c.averages) {
		lines = append(lines, fmt.Sprintf("  - %q", m.formatCall("")))
	}
	lines = append(lines, c.build)
	if c.groups != "" {
		lines = append(lines, "groups: ["+c.groups+"]")
	}
	return []byte(strings.Join(append(lines, extraLines...), "\n") + "\n")
}

func formatList(names []string) string { return "[" + strings.Join(names, ", ") + "]" }

func pickRandom[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// workload is a cube definition shared by streamcube and the peers, and its event count at scale 1.
type workload struct {
	Name       string      `json:"name"`
	Columns    columnTypes `json:"columns"`
	Dimensions []string    `json:"dimensions"`
	Measures   []string    `json:"measures"`
	eventCount int64
}

// columnTypes maps a column's name to its type.
type columnTypes map[string]string

var eventColumns = columnTypes{
	"ts": "timestamp", "order": "int", "customer": "string", "country": "string", "channel": "string",
	"device": "string", "category": "string", "brand": "string", "payment": "string", "status": "string",
	"price": "decimal(12,2)", "quantity": "int", "remark": "string",
}

var (
	basicMeasures = []string{"sum(price)", "sum(quantity)", "min(price)", "max(price)"}

	// 48 cuboids that roll up well, so most of the work is decoding.
	narrow = newWorkload("narrow", 5e6, "day_start hour_start country channel device status", basicMeasures...)
	// 48 cuboids of exact distinct sets.
	users = newWorkload("users", 2e6, "day_start hour_start country channel device category", "sum(price)", "count(distinct customer)")
	// 256 cuboids that roll up badly, so most of the work is building and writing them.
	wide = newWorkload("wide", 1e6, "day_start country channel device category brand payment status", basicMeasures...)

	workloads = []workload{narrow, users, wide}
)

func newWorkload(name string, eventCount int64, dimensions string, measures ...string) workload {
	used := append(strings.FieldsFunc(dimensions+" "+strings.Join(measures, " "),
		func(r rune) bool { return strings.ContainsRune(" ()", r) }), "ts")
	usedColumns := maps.Clone(eventColumns)
	maps.DeleteFunc(usedColumns, func(column, _ string) bool { return !slices.Contains(used, column) })
	return workload{name, usedColumns, strings.Fields(dimensions), measures, eventCount}
}

// formatComparisonQuery returns the query that every target runs after a build, to compare results.
func (w workload) formatComparisonQuery() string {
	return fmt.Sprintf("select country, device, count(*), %s from %s group by 1, 2", strings.Join(w.Measures, ", "), w.Name)
}

// writeCubeFile writes the cube file of w, with extraLines appended. The cube has one merge window, like a peer's
// cuboids.
func (b *bench) writeCubeFile(w workload, extraLines ...string) string {
	toJSON := func(value any) []byte { return must(json.Marshal(value)) }
	file := must(os.CreateTemp(b.scratchDirectory, "*.yaml"))
	must(fmt.Fprintf(file, "name: %s\ncolumns: %s\ntime: {column: ts}\ndimensions: %s\nmeasures: %s\nmerge: {windows: [year]}\n%s\n",
		w.Name, toJSON(w.Columns), toJSON(w.Dimensions), toJSON(w.Measures), strings.Join(extraLines, "\n")))
	abortOnError(file.Close())
	return file.Name()
}

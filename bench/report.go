package main

import (
	"fmt"
	"slices"
	"strings"
)

// report is a section's tables, in the order of their first rows.
type report []table

type table struct{ header, rows string }

// addRow appends a row to the table that has header. In header and format, " | " separates the cells.
func (r *report) addRow(header, format string, cells ...any) {
	i := slices.IndexFunc(*r, func(t table) bool { return t.header == header })
	if i < 0 {
		i, *r = len(*r), append(*r, table{header: header})
	}
	(*r)[i].rows += "| " + fmt.Sprintf(format, cells...) + " |\n"
}

func (r *report) addMinTarget(label string, ratio, target float64) {
	r.addTargetRow(label, ratio, "at least", target, ratio >= target)
}

func (r *report) addMaxTarget(label string, ratio, target float64) {
	r.addTargetRow(label, ratio, "at most", target, ratio <= target)
}

func (r *report) addTargetRow(label string, ratio float64, bound string, target float64, isMet bool) {
	result := "**missed**"
	if isMet {
		result = "met"
	}
	r.addRow("Ratio | Measured | Target | Result", "%s | %.2f× | %s %g× | %s", label, ratio, bound, target, result)
}

func (r report) String() (markdown string) {
	for _, t := range r {
		markdown += fmt.Sprintf("\n| %s |\n|%s\n%s", t.header, strings.Repeat("---|", 1+strings.Count(t.header, "|")), t.rows)
	}
	return markdown
}

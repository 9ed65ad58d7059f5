package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"streamcube/cube"
	"streamcube/internal/terminal"
)

// jsonFlag is embedded by every command that prints a table.
type jsonFlag struct {
	JSON bool `help:"Print JSON instead of a table."`
}

func (a *app) printJSON(report any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

func (a *app) printTable(columns []terminal.Column, rows [][]string) error {
	return terminal.WriteTable(a.stdout, columns, rows)
}

// printNote prints an informational line to stderr, with control characters escaped.
func (a *app) printNote(format string, arguments ...any) {
	fmt.Fprintln(a.stderr, terminal.EscapeText(fmt.Sprintf(format, arguments...)))
}

func formatTime(t *time.Time) string {
	if t == nil {
		return "-"
	}
	return t.Format(time.RFC3339)
}

func formatBytes(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// describeSize returns a sentence with the dimension, measure and cuboid counts of c.
func describeSize(c *cube.Cube) string {
	return fmt.Sprintf("Cube %s has %s, %s and %s.", c.Name, english.Plural(len(c.Dimensions), "dimension", ""),
		english.Plural(len(c.Measures), "measure", ""), english.Plural(len(c.GetLattice().Cuboids), "cuboid", ""))
}

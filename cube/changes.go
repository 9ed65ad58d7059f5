package cube

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"streamcube/internal/vector"
)

// setting is one key of a cube file, with its value as text: "" if it is not set.
type setting struct{ key, value string }

// Change is a key of the cube file whose value differs between two definitions.
type Change struct {
	Key, Previous, Next string
	// IsRelocation is set if the values are paths that differ only in their directory, as in two copies of one cube file.
	IsRelocation bool
}

func (c Change) String() string {
	return fmt.Sprintf("%s: %s -> %s", c.Key, cmp.Or(c.Previous, "none"), cmp.Or(c.Next, "none"))
}

// DescribeChanges returns the differences, other than in the order of columns and lookups.
func DescribeChanges(previous, next *Cube) (changes []Change) {
	before, after := previous.listSettings(), next.listSettings()
	find := func(settings []setting, key string) string {
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); i >= 0 {
			return settings[i].value
		}
		return ""
	}
	described := map[string]bool{}
	for _, s := range slices.Concat(after, before) {
		if previousValue, nextValue := find(before, s.key), find(after, s.key); previousValue != nextValue && !described[s.key] {
			described[s.key] = true
			isPath := s.key == "schema" || strings.HasPrefix(s.key, "lookups.") && strings.HasSuffix(s.key, ".file")
			changes = append(changes, Change{s.key, previousValue, nextValue, isPath && IsRelocation(previousValue, nextValue)})
		}
	}
	return changes
}

// IsRelocation reports whether two paths have the same file name in different directories.
func IsRelocation(a, b string) bool { return a != b && filepath.Base(a) == filepath.Base(b) }

func (c *Cube) listSettings() []setting {
	start := "earliest"
	if c.Start.Latest {
		start = "latest"
	} else if !c.Start.Time.IsZero() {
		start = c.Start.Time.Format(time.RFC3339Nano)
	}
	settings := []setting{
		{"topics", formatList(c.Topics)}, {"start", start}, {"format", cmp.Or(c.Format, "json")},
		{"schema", c.Schema}, {"message", c.Message}, {"encoding", c.Encoding}, {"filter", c.Filter.SQL},
		{"time.column", c.TimeColumn}, {"time.zone", c.Zone.String()},
		{"dimensions", formatList(c.ListDimensionNames(c.GetBaseCuboid()))}, {"derived", formatList(c.Derived)}, {"measures", formatList(c.Measures)},
		{"groups", c.formatGroups()},
		{"batch.interval", c.Batch.Interval.String()}, {"batch.max_events", fmt.Sprint(c.Batch.MaxEvents)},
		{"build.algorithm", c.Build.Algorithm}, {"build.shard_by", c.Build.ShardBy},
		{"build.sampling_percent", formatNonZero(c.Build.SamplingPercent)}, {"build.planner", fmt.Sprint(c.Build.Planner)},
		{"merge.auto", fmt.Sprint(c.Merge.Auto)}, {"merge.windows", formatList(c.Merge.Windows)},
		{"retention", FormatRetention(c.Retention)},
	}
	for _, column := range c.Columns {
		settings = append(settings, setting{"columns." + column.Name, formatColumn(column)})
	}
	for _, computed := range c.Computed {
		if !computed.Unnamed {
			settings = append(settings, setting{"columns." + computed.Name, fmt.Sprintf("%s (sql %s)", computed.Type, computed.SQL)})
		}
	}
	for _, l := range c.Lookups {
		key, join := "lookups."+l.Name, "left "
		if l.Inner {
			join = "inner "
		}
		settings = append(settings, setting{key + ".file", l.File}, setting{key + ".encoding", l.Encoding}, setting{key + ".join", join + l.describeJoin()})
		for _, column := range l.Columns {
			settings = append(settings, setting{key + ".columns." + column.Name, formatColumn(column)})
		}
	}
	return settings
}

// formatGroups returns "" for the default: one group with no rule except the grain hierarchy.
func (c *Cube) formatGroups() string {
	var groups []string
	for _, g := range c.Groups {
		var rules []string
		var included CuboidID
		for _, unit := range g.Units {
			last := unit[len(unit)-1]
			included |= last
			names := c.ListDimensionNames(last)
			if len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return !IsGrainDimension(name) }) {
				rules = append(rules, fmt.Sprintf("%s in %d levels", formatList(names), len(unit)))
			}
		}
		if g.Mandatory != 0 {
			rules = append(rules, "mandatory "+formatList(c.ListDimensionNames(g.Mandatory)))
		}
		if included|g.Mandatory != c.GetBaseCuboid() {
			rules = append(rules, "include "+formatList(c.ListDimensionNames(included|g.Mandatory)))
		}
		if g.Cap < len(g.Units) {
			rules = append(rules, fmt.Sprint("cap ", g.Cap))
		}
		if len(rules) > 0 || len(c.Groups) > 1 {
			groups = append(groups, "{"+strings.Join(rules, ", ")+"}")
		}
	}
	return formatList(groups)
}

func formatColumn(column Column) string {
	var options []string
	path := strings.Join(column.Path, ".")
	if path == column.Name {
		path = ""
	}
	for _, s := range []setting{
		{"path", path}, {"field", formatNonZero(column.Field)}, {"from", column.From},
		{"unit", column.Unit}, {"format", column.Format}, {"optional", formatNonZero(column.Optional)},
	} {
		if s.value != "" {
			options = append(options, s.key+" "+s.value)
		}
	}
	if options == nil {
		return column.Type.String()
	}
	return fmt.Sprintf("%s (%s)", column.Type, strings.Join(options, ", "))
}

func formatNonZero[T comparable](v T) string {
	if v == *new(T) {
		return ""
	}
	return fmt.Sprint(v)
}

func formatList[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// HasSameSource reports whether both cubes have the column name, and read its values from the same source.
func HasSameSource(previous, next *Cube, name string) bool {
	previousColumn, existed := previous.FindColumn(name)
	nextColumn, exists := next.FindColumn(name)
	previousColumn.Optional, previousColumn.Unit, previousColumn.Format = nextColumn.Optional, nextColumn.Unit, nextColumn.Format
	return existed && exists && reflect.DeepEqual(previousColumn, nextColumn) && previous.describeColumnSource(name) == next.describeColumnSource(name)
}

// ListRequiredColumns names the used columns, read from the record or a lookup, that are not optional.
func (c *Cube) ListRequiredColumns() []string {
	return slices.DeleteFunc(c.ListUsedColumns(), func(name string) bool {
		column, _ := c.FindColumn(name)
		return column.Optional || c.FindComputedColumn(name) != nil
	})
}

// CheckTimeSource returns an error if next would newly use the Kafka record timestamp as the event time
// although it has a timestamp column. previous is nil for a new cube.
func CheckTimeSource(previous, next *Cube) error {
	isDatedByKafka := func(c *Cube) bool {
		_, hasGrain := c.FindTimeDimension()
		return hasGrain && c.TimeColumn == ""
	}
	if !isDatedByKafka(next) || previous != nil && isDatedByKafka(previous) {
		return nil
	}
	for _, column := range next.Columns {
		if column.Type.Kind == vector.Timestamp && column.From != "timestamp" {
			return fmt.Errorf("cube %s has a time grain and the timestamp column %s, but no time.column. Add `time: {column: %[2]s}`, "+
				"or, to use Kafka's timestamp as the event time, set time.column to a column of {type: timestamp, from: timestamp}", next.Name, column.Name)
		}
	}
	return nil
}

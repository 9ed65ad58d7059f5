package ingest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/ingest/decode"
)

const (
	// While a column has never had a value, each worker samples the keys of its first
	// firstSampledRecords records in a batch, and then of the first record of each chunk.
	firstSampledRecords  = 64
	maxSampledRecordSize = 64 << 10
	maxSampledKeys       = 4096
)

// KeySample is the set of paths in some JSON records or schemas, and of their Kafka headers.
type KeySample map[string]bool

// formatPath joins keys by dots, and so escapes a dot inside one.
func formatPath(path []string) string {
	keys := make([]string, len(path))
	for i, key := range path {
		keys[i] = strings.ReplaceAll(key, ".", `\.`)
	}
	return strings.Join(keys, ".")
}

// getSourcePath returns the key in a KeySample that a column is read from.
func getSourcePath(column cube.Column) string {
	if name, isHeader := strings.CutPrefix(column.From, cube.FromHeader); isHeader {
		return cube.FromHeader + name
	}
	return formatPath(column.Path)
}

// AddRecord adds the keys of a record that has a Value.
func (s KeySample) AddRecord(r *Record) {
	if len(s) >= maxSampledKeys {
		return
	}
	if r.Envelope != nil {
		for _, header := range r.Envelope.Headers {
			s[cube.FromHeader+header.Key] = true
		}
	}
	if r.Envelope == nil || r.Envelope.Schema == nil {
		s.addJSON(r.Value)
	} else if schema := r.Envelope.Schema; schema.MissingColumnErr != nil {
		for _, field := range schema.Fields {
			s[formatPath(field.Path)] = true
		}
	}
}

func (s KeySample) addJSON(record []byte) {
	if decode.HasWirePrefix(record) {
		record = record[decode.WirePrefixBytes:]
	}
	if len(record) <= maxSampledRecordSize || len(s) == 0 {
		for _, path := range decode.ListJSONPaths(record) {
			s[formatPath(path)] = true
		}
	}
}

// hasPath reports whether the sample has path or one of its ancestors as a leaf, such as one whose value is null.
func (s KeySample) hasPath(path string) bool {
	for key := range s {
		if len(key) <= len(path) && strings.EqualFold(key, path[:len(key)]) && (len(key) == len(path) || path[len(key)] == '.') {
			return true
		}
	}
	return false
}

// CheckUnseenColumn fails if the sample lacks column, which has never had a value, and has an unread key with
// a similar name. columns lists every column that is read.
func (s KeySample) CheckUnseenColumn(column cube.Column, columns []cube.Column) error {
	path := getSourcePath(column)
	if s.hasPath(path) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		isRead := slices.ContainsFunc(columns, func(other cube.Column) bool { return strings.EqualFold(key, getSourcePath(other)) })
		if !isRead && isSimilarKey(key, path) {
			return fmt.Errorf(`column %s has never had a value: the records have no key "%s", but the unread key "%s". `+
				"Correct its name or path in the cube file, or add `optional: true` to it", column.Name, path, key)
		}
	}
	return nil
}

// listUnseenColumns returns the required columns of the record's value or headers that no event has had a value for.
func listUnseenColumns(c *cube.Cube, counts catalog.ColumnCounts) []cube.Column {
	required := c.ListRequiredColumns()
	return slices.DeleteFunc(slices.Clone(c.Columns), func(column cube.Column) bool {
		return counts[column.Name].Present > 0 || column.From != "" && !strings.HasPrefix(column.From, cube.FromHeader) || !slices.Contains(required, column.Name)
	})
}

// checkUnseenColumns fails if events lack a column that has never had a value and have a key with a similar
// name, or if they have keys but none of the cube's columns.
func checkUnseenColumns(c *cube.Cube, counts catalog.ColumnCounts, keys KeySample) error {
	absentCount := 0
	for _, column := range listUnseenColumns(c, counts) {
		if counts[column.Name].Missing == 0 || keys.hasPath(getSourcePath(column)) {
			continue
		}
		if err := keys.CheckUnseenColumn(column, c.Columns); err != nil {
			return err
		}
		absentCount++
	}
	if hasValue := slices.ContainsFunc(c.Columns, func(column cube.Column) bool { return counts[column.Name].Present > 0 }); absentCount > 1 && !hasValue && len(keys) > 0 {
		return fmt.Errorf(`the records have none of the cube's columns, but keys such as "%s": correct the names or paths in the cube file`,
			slices.Min(slices.Collect(maps.Keys(keys))))
	}
	return nil
}

var separatorRemover = strings.NewReplacer("_", "", "-", "", " ", "", ".", "", `\`, "")

// isSimilarKey reports whether two paths differ by their separators, their nesting, or a typing error.
func isSimilarKey(key, path string) bool {
	key, path = strings.ToLower(key), strings.ToLower(path)
	if strings.HasPrefix(key, cube.FromHeader) && strings.HasPrefix(path, cube.FromHeader) {
		key, path = key[len(cube.FromHeader):], path[len(cube.FromHeader):]
	}
	if strings.HasSuffix(key, "."+path) {
		return true
	}
	key, path = separatorRemover.Replace(key), separatorRemover.Replace(path)
	// A transposition is two edits. Names of under four letters must be equal, or too many would match.
	maxDistance := min(min(len(key), len(path))/2-1, 2)
	if len(key) == len(path) && len(key) >= 4 && hasSameLetters(key, path) {
		maxDistance = 2
	}
	return levenshtein.ComputeDistance(key, path) <= max(maxDistance, 0)
}

func hasSameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

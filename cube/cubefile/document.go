package cubefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
)

// document converts YAML nodes to the value types of a cube file, and collects validation errors.
// A nil node is an omitted key, and is read as empty.
type document struct {
	fileName         string
	validationErrors []validationError
}

type validationError struct {
	line    int
	message string
}

type mappingEntry struct{ key, value *yaml.Node }

func parseYAML(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root, second yaml.Node
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty: a cube needs a name, columns and dimensions")
	} else if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil && !isNull(second.Content[0]):
		return nil, errors.New("unexpected second YAML document after `---`: put each cube in a separate file")
	case err != nil && !errors.Is(err, io.EOF):
		var hint string
		if firstLine, _, _ := bytes.Cut(text, []byte("\n")); json.Valid(firstLine) {
			hint = " (is this the data instead of the cube file?)"
		}
		return nil, fmt.Errorf("not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), hint)
	}
	return root.Content[0], nil
}

func (d *document) addError(location *yaml.Node, format string, arguments ...any) {
	d.validationErrors = append(d.validationErrors, validationError{location.Line, fmt.Sprintf(format, arguments...)})
}

func (d *document) joinErrors() error {
	const maxReportedErrors = 10
	slices.SortStableFunc(d.validationErrors, func(a, b validationError) int { return cmp.Compare(a.line, b.line) })
	var all []error
	for _, m := range d.validationErrors[:min(len(d.validationErrors), maxReportedErrors)] {
		all = append(all, fmt.Errorf("%s, line %d: %s", d.fileName, m.line, m.message))
	}
	return errors.Join(all...)
}

func resolveAlias(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func hasUnclosedParenthesis(node *yaml.Node) bool {
	return node.Style == 0 && strings.Count(node.Value, "(") > strings.Count(node.Value, ")") &&
		strings.Count(node.Value, "'")%2 == 0 // inside a SQL string, the spaces that YAML dropped would be significant
}

// rejoinAtComma rejoins a value such as decimal(12,2) that YAML split at its comma inside a flow collection.
func rejoinAtComma(left, right *yaml.Node) *yaml.Node {
	text := right.Value
	if quote := map[yaml.Style]string{yaml.SingleQuotedStyle: "'", yaml.DoubleQuotedStyle: `"`}[right.Style]; quote != "" {
		text = quote + strings.ReplaceAll(text, quote, quote+quote) + quote
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: left.Line, Value: left.Value + "," + text}
}

// readEntries reads a mapping with user-defined keys.
func (d *document) readEntries(node *yaml.Node, label, example string) []mappingEntry {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		d.addError(node, "%s must be a mapping, as in {%s}", label, example)
		return nil
	}
	var entries []mappingEntry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		e := mappingEntry{resolveAlias(pair[0]), resolveAlias(pair[1])}
		if last := len(entries) - 1; last >= 0 && hasUnclosedParenthesis(entries[last].value) && isNull(e.value) {
			entries[last].value = rejoinAtComma(entries[last].value, e.key)
		} else if line, seen := lines[strings.ToLower(e.key.Value)]; seen {
			d.addError(e.key, "%q is already on line %d: keep one of the two", e.key.Value, line)
		} else {
			entries, lines[strings.ToLower(e.key.Value)] = append(entries, e), e.key.Line
		}
	}
	return entries
}

// readFields reads a mapping with fixed keys.
func (d *document) readFields(node *yaml.Node, label string, keys ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for _, e := range d.readEntries(node, label, keys[0]+": …") {
		if !slices.Contains(keys, e.key.Value) {
			d.addError(e.key, "unknown key %q in %s: %s", e.key.Value, label, cube.SuggestChoice(e.key.Value, keys))
		} else if !isNull(e.value) {
			fields[e.key.Value] = e.value
		}
	}
	return fields
}

func (d *document) readList(node *yaml.Node, label string) []*yaml.Node {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		d.addError(node, "%s must be a list: put it in [brackets], or start each item's line with a dash", label)
		return nil
	}
	var items []*yaml.Node
	for _, item := range node.Content {
		if last := len(items) - 1; last >= 0 && node.Style == yaml.FlowStyle && hasUnclosedParenthesis(items[last]) {
			items[last] = rejoinAtComma(items[last], item)
		} else {
			items = append(items, resolveAlias(item))
		}
	}
	return items
}

// readScalarList reads a list. It reports and omits the items that are not non-empty scalars.
func (d *document) readScalarList(node *yaml.Node, label string) []*yaml.Node {
	return slices.DeleteFunc(d.readList(node, label), func(item *yaml.Node) bool { return !d.checkScalar(item, "each item of "+label) })
}

func (d *document) checkScalar(node *yaml.Node, label string) bool {
	if node != nil && (node.Kind != yaml.ScalarNode || node.Value == "") {
		d.addError(node, "%s must be a single value, not empty, a list or a mapping", label)
		return false
	}
	return node != nil
}

// readEnum returns the one of choices that node equals, case-insensitively, or "" if there is none.
func (d *document) readEnum(node *yaml.Node, label string, choices ...string) string {
	if !d.checkScalar(node, label) {
		return ""
	}
	if word := strings.ToLower(node.Value); slices.Contains(choices, word) {
		return word
	}
	d.addError(node, "%s cannot be %q: %s", label, node.Value, cube.SuggestChoice(node.Value, choices))
	return ""
}

func (d *document) readPositiveInt(node *yaml.Node, label string, defaultValue, maxValue int) int {
	if !d.checkScalar(node, label) {
		return defaultValue
	}
	n, err := strconv.Atoi(strings.ReplaceAll(node.Value, "_", ""))
	if err != nil || n < 1 || n > maxValue {
		d.addError(node, "%s must be an integer from 1 to %d, not %q", label, maxValue, node.Value)
		return defaultValue
	}
	return n
}

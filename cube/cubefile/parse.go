// Package cubefile converts between YAML cube files and definitions: Load and Parse read a file,
// Draft.RenderYAML writes one, and GenerateJSONSchema describes the syntax for editors.
package cubefile

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/htmlindex"

	"streamcube/cube"
	"streamcube/internal/aggregate"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

const maxFileSize = 1 << 20

var (
	// A cube's name becomes part of file names and NATS subjects.
	cubeNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,62}$`)
	// Kafka's own rule.
	topicNamePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
)

// Load reads a cube file.
func Load(path string) (*cube.Cube, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the cube file: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the cube file: %w", err)
	}
	return Parse(path, text)
}

// Parse parses and validates a cube file. Its error has one line for each validation error.
func Parse(fileName string, text []byte) (*cube.Cube, error) {
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: a cube file is at most 1 MiB: is this the data instead?", fileName)
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	p := fileParser{fileName: fileName, cube: &cube.Cube{Zone: time.UTC}, columnLines: map[string]int{}, unboundColumns: map[string]*unboundColumn{}}
	p.readCube(root)
	if err := p.joinErrors(); err != nil {
		return nil, err
	}
	return p.cube, nil
}

// fileParser fills in a cube, section by section.
type fileParser struct {
	document
	cube           *cube.Cube
	columnLines    map[string]int            // the line number of each column, by lower-case name
	unboundColumns map[string]*unboundColumn // the computed columns that are not yet bound, by name
}

// readCube validates in stages and stops after a stage that fails, to avoid cascading errors.
func (p *fileParser) readCube(root *yaml.Node) {
	keys := p.readFields(root, "the cube file",
		"name", "topics", "start", "format", "schema", "message", "encoding", "columns", "lookups", "filter", "time",
		"dimensions", "derived", "groups", "measures", "batch", "build", "merge", "retention")
	for _, required := range [][2]string{{"name", "shop"}, {"columns", "{country: string}"}, {"dimensions", "[country]"}} {
		if keys[required[0]] == nil && len(p.validationErrors) == 0 {
			p.addError(root, "the key %s is missing: add a line such as `%[1]s: %s`", required[0], required[1])
		}
	}
	p.readName(keys["name"])
	p.readTopics(keys["topics"])
	p.readFormat(keys["format"], keys["schema"], keys["message"])
	p.cube.Encoding = p.readEncoding(keys["encoding"])
	p.readColumns(keys["columns"])
	joins := p.readLookups(keys["lookups"])
	p.readBatch(keys["batch"])
	if len(p.validationErrors) > 0 {
		return
	}
	times := p.readFields(keys["time"], "time", "column", "zone")
	p.readZone(times["zone"])
	p.readStartPosition(keys["start"])
	if p.bindComputedColumns(); len(p.unboundColumns) > 0 {
		return
	}
	p.resolveJoins(joins)
	p.readTimeColumn(times["column"])
	p.readFilter(keys["filter"])
	p.readDimensions(keys["dimensions"])
	p.readMeasures(keys["measures"])
	if len(p.validationErrors) > 0 {
		return
	}
	p.readDerived(keys["derived"])
	p.readGroups(keys["groups"], keys["dimensions"])
	p.readBuild(keys["build"])
	p.readMerge(keys["merge"])
	p.readRetention(keys["retention"])
}

func (p *fileParser) readName(node *yaml.Node) {
	if !p.checkScalar(node, "name") {
		return
	}
	if p.cube.Name = node.Value; !cubeNamePattern.MatchString(node.Value) {
		p.addError(node, "%q cannot name a cube: use up to 63 ASCII letters, digits, _ and -, starting with a letter", node.Value)
	}
}

func (p *fileParser) readTopics(node *yaml.Node) {
	for _, item := range p.readScalarList(node, "topics") {
		switch topic := item.Value; {
		case !topicNamePattern.MatchString(topic) || topic == "." || topic == "..":
			p.addError(item, "%q cannot name a Kafka topic: use up to 249 ASCII letters, digits, dots, _ and -", topic)
		case slices.Contains(p.cube.Topics, topic):
			p.addError(item, "topic %s is listed twice: keep one", topic)
		default:
			p.cube.Topics = append(p.cube.Topics, topic)
		}
	}
}

func (p *fileParser) readEncoding(node *yaml.Node) string {
	if !p.checkScalar(node, "encoding") {
		return ""
	}
	named, _ := htmlindex.Get(node.Value)
	switch name, err := htmlindex.Name(named); {
	case err != nil || name == "replacement":
		p.addError(node, "unknown encoding %q: use a name such as windows-1252, iso-8859-2, shift_jis or gbk", node.Value)
	case name != "utf-8": // the UTF-8 decoder would replace invalid bytes, which must be rejected
		return name
	}
	return ""
}

func (p *fileParser) readDimensions(node *yaml.Node) {
	items := p.readScalarList(node, "dimensions")
	switch {
	case len(items) > cube.MaxDimensions:
		p.addError(node, "a cube has at most %d dimensions, not %d: split it in two", cube.MaxDimensions, len(items))
		return
	case node.Kind == yaml.SequenceNode && len(node.Content) == 0:
		p.addError(node, "a cube needs a dimension: list the columns to filter and group by")
	}
	for _, item := range items {
		if _, listed := p.cube.FindDimensionIndex(item.Value); listed {
			p.addError(item, "dimension %q is listed twice: keep one", item.Value)
		} else if grain, ok := cube.ParseGrainDimension(item.Value); ok {
			p.cube.Dimensions = append(p.cube.Dimensions, cube.Dimension{Name: grain.GetDimensionName(), Type: vector.Type{Kind: vector.Timestamp}, Grain: grain})
		} else if column, ok := p.resolveColumn(item, item.Value, listGrainDimensions()...); ok {
			p.cube.Dimensions = append(p.cube.Dimensions, cube.Dimension{Name: column.Name, Type: column.Type})
		}
	}
}

func listGrainDimensions() (names []string) {
	for g := cube.Year; g >= cube.Minute; g-- {
		names = append(names, g.GetDimensionName())
	}
	return names
}

func (p *fileParser) readMeasures(node *yaml.Node) {
	p.addMeasure(node, parser.Aggregate{Function: "count"})
	for _, item := range p.readScalarList(node, "measures") {
		if aggregate, err := parser.ParseAggregate(item.Value); err != nil {
			p.addError(item, "measure %q: %v", item.Value, err)
		} else {
			p.addMeasure(item, aggregate)
		}
	}
}

// addMeasure skips a measure that the cube already has.
func (p *fileParser) addMeasure(location *yaml.Node, parsed parser.Aggregate) {
	call := aggregate.Call{Function: parsed.Function, Distinct: parsed.Distinct, Parameters: parsed.Parameters}
	for _, node := range parsed.Arguments {
		column, err := p.resolveMeasureArgument(node)
		if err != nil {
			p.addError(location, "measure %q: %v", location.Value, err)
			return
		}
		call.Arguments = append(call.Arguments, p.cube.NewMeasureArgument(column.Name, column.Type))
	}
	measures, err := aggregate.DefineMeasures(call)
	if err != nil {
		p.addError(location, "measure %q: %v", location.Value, err)
	}
	p.cube.Measures = append(p.cube.Measures, slices.DeleteFunc(measures, p.cube.HasMeasure)...)
}

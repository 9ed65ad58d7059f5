package cubefile

import (
	"fmt"
	"slices"
	"strings"

	"streamcube/cube"
	"streamcube/internal/vector"
)

// Draft is a cube file to be generated for users to edit. Names and comments are escaped, so they cannot alter its structure.
type Draft struct {
	Intro string
	// Notes are items for the user to check. They are written at the top of the file.
	Notes []string

	Name             string
	Topics           []string
	Format, Encoding string
	Columns          []Column
	Filter           string
	// UnconvertedFilter, if not empty, is written as an invalid filter that the user must rewrite.
	UnconvertedFilter string
	TimeColumn        string
	Lookups           []Lookup
	Dimensions        []Item
	Derived           []string
	Groups            []Group
	Measures          []Item
	Build             []Setting
	Retention         string
}

// Item is a line of a list.
type Item struct{ Text, Comment string }

// Setting is a key with its value as YAML.
type Setting struct{ Key, Value string }

// Column is a column of the event or of a lookup.
type Column struct {
	Name    string
	Type    vector.Type
	Path    []string
	Field   int // 1-based; replaces Path
	Format  string
	Comment string
	Unused  bool // written commented out
}

// Lookup is a table to join.
type Lookup struct {
	Name, File, Encoding, Join string
	Keys                       [][2]string // the cube's column, and the lookup's
	Columns                    []Column
}

// Group is an aggregation group.
type Group struct {
	Include, Mandatory  []string
	Hierarchies, Joints [][]string
	Cap                 int
}

// AddNote appends to Notes, unless the note is already present.
func (c *Draft) AddNote(format string, arguments ...any) {
	if note := fmt.Sprintf(format, arguments...); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// Parse validates the generated file, ignoring UnconvertedFilter.
func (c *Draft) Parse() (*cube.Cube, error) {
	checked := *c
	checked.UnconvertedFilter = ""
	return Parse(c.Name+".yaml", checked.RenderYAML())
}

// RenderYAML returns the text of the cube file.
func (c *Draft) RenderYAML() []byte {
	var p yamlWriter
	p.addWrappedComment("# ", c.Intro)
	for _, note := range c.Notes {
		p.addWrappedComment("# - ", note)
	}
	p.startSection("")
	p.addScalar("", "name", c.Name)
	p.addList("", "topics", c.Topics)
	p.addScalar("", "format", c.Format)
	p.addScalar("", "encoding", c.Encoding)
	p.startSection("The columns read from each event. A value that does not fit its type rejects the event.")
	p.addColumns("", c.Columns)
	if p.addScalar("", "filter", c.Filter); c.UnconvertedFilter != "" {
		p.addScalar("", "filter", "REWRITE THIS FILTER IN POSTGRESQL SYNTAX: "+c.UnconvertedFilter)
	}
	if c.TimeColumn != "" {
		p.startSection("The event time. Days begin in this zone, and times written with no offset are in it.")
		p.addMapping("time", []Setting{{"column", FormatScalar(c.TimeColumn)}, {"zone", "UTC"}})
	}
	p.addLookups(c.Lookups)
	p.addItems("dimensions", "The columns that queries filter and group by. List the most often filtered first.", c.Dimensions)
	p.addList("", "derived", c.Derived)
	p.addGroups(c.Groups)
	p.addItems("measures", "The aggregates that queries can select, besides count(*).", c.Measures)
	p.startSection("")
	p.addMapping("build", c.Build)
	if c.Retention != "" {
		p.addLine("retention: "+c.Retention, "")
	}
	return p.renderBytes()
}

func (p *yamlWriter) addColumns(indent string, columns []Column) {
	p.addLine(indent+"columns:", "")
	for _, c := range columns {
		line := FormatScalar(c.Name) + ": " + c.formatDefinition()
		if c.Unused {
			line = "# " + line
		}
		p.addLine(indent+"  "+line, c.Comment)
	}
}

func (c Column) formatDefinition() string {
	var options []Setting
	switch joined := strings.Join(c.Path, "."); {
	case c.Field > 0:
		options = append(options, Setting{"field", fmt.Sprint(c.Field)})
	case len(c.Path) == 0, len(c.Path) == 1 && joined == c.Name:
	case strings.Count(joined, ".") == len(c.Path)-1:
		options = append(options, Setting{"path", FormatScalar(joined)})
	default:
		options = append(options, Setting{"path", FormatList(c.Path)})
	}
	if c.Format != "" {
		options = append(options, Setting{"format", FormatScalar(c.Format)})
	}
	if len(options) == 0 {
		return c.Type.String()
	}
	return formatFlowMapping(append([]Setting{{"type", FormatScalar(c.Type.String())}}, options...))
}

func (p *yamlWriter) addLookups(lookups []Lookup) {
	if len(lookups) > 0 {
		p.startSection("The tables that each event is joined to.")
		p.addLine("lookups:", "")
	}
	for _, l := range lookups {
		p.addScalar("  - ", "name", l.Name)
		p.addScalar("    ", "file", l.File)
		p.addScalar("    ", "encoding", l.Encoding)
		p.addScalar("    ", "join", l.Join)
		var keys []Setting
		for _, key := range l.Keys {
			keys = append(keys, Setting{FormatScalar(key[0]), FormatScalar(key[1])})
		}
		p.addMapping("    keys", keys)
		p.addColumns("    ", l.Columns)
	}
}

func (p *yamlWriter) addGroups(groups []Group) {
	if len(groups) > 0 {
		p.startSection("The combinations of dimensions to build. This affects size and speed, never a query result.")
		p.addLine("groups:", "")
	}
	for _, g := range groups {
		const indent = "    "
		first := len(p.lines)
		p.addList(indent, "include", g.Include)
		p.addList(indent, "mandatory", g.Mandatory)
		p.addRules(indent+"hierarchies", g.Hierarchies, "each level determines those before it")
		p.addRules(indent+"joints", g.Joints, "built all together or not at all")
		if g.Cap > 0 {
			p.addLine(fmt.Sprint(indent, "cap: ", g.Cap), "a query by more dimensions at once reads a larger cuboid")
		}
		p.lines[first].text = "  - " + p.lines[first].text[len(indent):]
	}
}

func (p *yamlWriter) addRules(key string, rules [][]string, comment string) {
	if len(rules) > 0 {
		p.addLine(key+":", comment)
	}
	for _, rule := range rules {
		p.addLine("      - "+FormatList(rule), "")
	}
}

package kylin

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

var timeProperty = regexp.MustCompile(`tsColName=([^;]+)`)

// convertStream sets the topic and event time of a fact table that has them.
func (c *converter) convertStream() {
	fact := c.tables[0]
	if !fact.isStream() {
		path, _ := c.findDataFile(fact.tableDesc)
		c.Encoding = c.detectEncoding(path)
		c.AddNote("Tables are read as CSV files with no header, by each column's `field`. Load the facts from %s. "+
			"For files with a header, or Parquet, put `path: NAME` in place of each `field`.", path)
		return
	}
	stream := cmp.Or(c.findDescription(func(s *streamDesc) bool { return strings.EqualFold(getUnqualifiedName(s.Name), fact.Name) }), new(streamDesc))
	if stream.Topic == "" {
		c.AddNote("The table's Kafka configuration is not beside the cube: add `topics`, and check the event time.")
	} else {
		c.Topics = []string{stream.Topic}
	}
	if parts := timeProperty.FindStringSubmatch(stream.ParserProperties); parts != nil {
		stream.TimestampField = parts[1]
	}
	index := fact.findColumnIndex(stream.TimestampField)
	if index < 0 {
		index = slices.IndexFunc(fact.Columns, func(d columnDesc) bool { return d.Datatype == "timestamp" && !cube.IsGrainDimension(d.Name) })
	}
	if index < 0 {
		c.AddNote("No column holds the event time, so the grains come from Kafka's timestamps.")
		return
	}
	fact.Columns[index].Datatype = "timestamp"
	c.TimeColumn = c.useColumn(fact.Columns[index].Name)
}

func (c *converter) convertJoins(cubeFile string) {
	for i, desc := range c.model.Lookups {
		s := c.tables[i+1]
		path, found := c.findDataFile(s.tableDesc)
		lookup := cubefile.Lookup{Name: strings.ToLower(s.alias), File: path, Join: strings.ToLower(desc.Join.Type)}
		if found {
			lookup.File, lookup.Encoding = makeRelativePath(cubeFile, path), c.detectEncoding(path)
		} else {
			c.AddNote("%s was not found: export the table to it, beside the cube file.", path)
		}
		if len(desc.Join.ForeignKeys) != len(desc.Join.PrimaryKeys) {
			c.recordError("the join of %s has %d foreign keys for %d primary keys", s.alias, len(desc.Join.ForeignKeys), len(desc.Join.PrimaryKeys))
			return
		}
		for k, foreign := range desc.Join.ForeignKeys {
			lookup.Keys = append(lookup.Keys, [2]string{c.useColumn(foreign), c.addLookupKey(s, desc.Join.PrimaryKeys[k], foreign)})
		}
		c.Lookups = append(c.Lookups, lookup)
	}
}

// addLookupKey adds a key column with the type of the foreign key, and returns its name. That name is generated, so that
// the same column can also be a dimension under its own name.
func (c *converter) addLookupKey(s *aliasedTable, primary, foreign string) string {
	index := s.findColumnIndex(getUnqualifiedName(primary))
	other, otherIndex := c.resolveColumn(foreign)
	if index < 0 || other == nil {
		c.recordError("the table %s has no column %s", s.Name, primary)
		return ""
	}
	name := c.names.AllocateName(strings.ToLower(s.alias + "_key"))
	s.keys = append(s.keys, cubefile.Column{Name: name, Type: other.usedColumns[otherIndex].Type, Field: index + 1, Comment: primary})
	return name
}

func makeRelativePath(cubeFile, path string) string {
	path, _ = filepath.Abs(path)
	cubeDirectory, _ := filepath.Abs(filepath.Dir(cubeFile))
	if relative, err := filepath.Rel(cubeDirectory, path); err == nil && cubeFile != "" && !strings.HasPrefix(relative, filepath.Join("..", "..")) {
		return filepath.ToSlash(relative)
	}
	return path
}

// detectEncoding returns windows-1252 if the start of the file is not UTF-8, and otherwise "".
func (c *converter) detectEncoding(path string) string {
	const maxSampleBytes = 16 << 20
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxSampleBytes))
	if len(text) == maxSampleBytes {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	if utf8.Valid(text) {
		return ""
	}
	c.AddNote("%s is not UTF-8, and windows-1252 is a guess: change `encoding` if its text is not Western European.", filepath.Base(path))
	return "windows-1252"
}

// Package kylin converts the cube, model and table descriptions of Apache Kylin 2 and 3 into a cube file.
package kylin

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

// converter records its first error, and continues with empty names after it.
type converter struct {
	*cubefile.Draft
	metadataFiles
	desc   *cubeDesc
	model  *modelDesc
	tables []*aliasedTable // the fact table first
	names  cubefile.NameAllocator
	err    error
}

// ConvertCube converts the single Kylin cube in paths, which are the expansion of arguments. Lookup paths are relative
// to cubeFile, or absolute if that is "".
func ConvertCube(arguments, paths []string, cubeFile string) (*cubefile.Draft, error) {
	c := &converter{names: cubefile.NameAllocator{}}
	if err := c.addFiles(paths); err != nil {
		return nil, err
	}
	var err error
	if c.desc, err = c.chooseCube(arguments); err != nil {
		return nil, err
	}
	c.model = c.findDescription(func(m *modelDesc) bool { return strings.EqualFold(m.Name, c.desc.ModelName) })
	if c.model == nil {
		return nil, fmt.Errorf("the model %s is not beside the cube: also pass its JSON file, from Kylin's model_desc directory", c.desc.ModelName)
	}
	c.Draft = &cubefile.Draft{Name: cubefile.DeriveCubeName(c.desc.Name), Intro: "Converted from the Kylin cube " + c.desc.Name + "."}
	if err := c.resolveTables(); err != nil {
		return nil, err
	}
	c.convertStream()
	c.convertJoins(cubeFile)
	c.convertDimensions()
	c.convertGroups()
	c.convertSettings()
	if c.err == nil {
		_, c.err = c.parseCube()
	}
	if c.err != nil {
		return nil, fmt.Errorf("convert the Kylin cube %s: %w", c.desc.Name, c.err)
	}
	c.convertFilter()
	c.convertMeasures()
	c.writeColumns()
	return c.Draft, nil
}

func (c *converter) recordError(format string, arguments ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, arguments...))
}

func (c *converter) parseCube() (*cube.Cube, error) {
	c.writeColumns()
	return c.Parse()
}

// takeValidationError returns and clears the recorded error, or else the cube's validation error. It returns "" if there
// is none.
func (c *converter) takeValidationError() string {
	if c.err == nil {
		_, c.err = c.parseCube()
	}
	if c.err == nil {
		return ""
	}
	cause := errorLocationPattern.ReplaceAllString(c.err.Error(), "")
	c.err = nil
	return cause
}

var errorLocationPattern = regexp.MustCompile(`\S+\.yaml, line \d+: `)

// convertDimensions uses the row key, which also has the keys of derived dimensions.
func (c *converter) convertDimensions() {
	var stored []string
	for _, key := range c.desc.Rowkey.Columns {
		name := c.useColumn(key.Column)
		stored, c.Dimensions = append(stored, name), append(c.Dimensions, cubefile.Item{Text: name})
		if key.IsShardBy && len(c.Build) == 0 {
			c.Build = append(c.Build, cubefile.Setting{Key: "shard_by", Value: cubefile.FormatScalar(name)})
		}
		if key.Encoding != "" && key.Encoding != "dict" {
			c.AddNote("The row key's encodings are left out: every dimension has a dictionary, and no value is truncated.")
		}
	}
	for _, dimension := range c.desc.Dimensions {
		for _, derived := range dimension.Derived {
			if name := c.useColumn(dimension.Table + "." + derived); !slices.Contains(stored, name) {
				stored, c.Derived = append(stored, name), append(c.Derived, name)
			}
		}
	}
}

func (c *converter) hasGrains() bool {
	return slices.ContainsFunc(c.Dimensions, func(d cubefile.Item) bool { return cube.IsGrainDimension(d.Text) })
}

func (c *converter) convertSettings() {
	var ignored []string
	for _, key := range slices.Sorted(maps.Keys(c.desc.Overrides)) {
		if !c.convertOverride(key, strings.ToLower(c.desc.Overrides[key])) {
			ignored = append(ignored, key)
		}
	}
	if len(ignored) > 0 {
		c.AddNote("These settings have no counterpart, and are left out: %s.", strings.Join(ignored, ", "))
	}
	if len(c.desc.AutoMergeRanges) > 0 {
		c.AddNote("auto_merge_time_ranges is left out: segments are merged by size, within the calendar's `merge.windows`.")
	}
	isNullInCSV := func(text string) bool { return text == `\N` && !c.tables[0].isStream() }
	if texts := slices.DeleteFunc(slices.Clone(c.desc.NullString), isNullInCSV); len(texts) > 0 {
		c.AddNote("null_string is left out: %s will be ordinary text.", cubefile.FormatList(texts))
	}
	if partition := c.model.Partition.Column; partition != "" && !c.hasGrains() {
		c.AddNote("The partition column %s is an ordinary column, so segments are not partitioned by time. For that, and for retention, "+
			"make it a timestamp, name it in `time.column`, and replace it with day_start in the dimensions.", partition)
	}
	c.convertRetention()
}

func (c *converter) convertOverride(key, text string) bool {
	algorithms := map[string]string{"auto": "auto", "layer": cube.Layered, "inmem": cube.InMemory}
	switch percent, _ := strconv.Atoi(text); {
	case key == "kylin.cube.algorithm" && algorithms[text] != "":
		c.Build = append(c.Build, cubefile.Setting{Key: "algorithm", Value: algorithms[text]})
	case key == "kylin.job.sampling-percentage" && 1 <= percent && percent <= 100:
		c.Build = append(c.Build, cubefile.Setting{Key: "sampling_percent", Value: strconv.Itoa(percent)})
	default:
		return key == "kylin.cube.aggrgroup.is-mandatory-only-valid" && text == "true" // streamcube always behaves this way
	}
	return true
}

func (c *converter) convertRetention() {
	const day = int64(24 * time.Hour / time.Millisecond)
	switch {
	case c.desc.RetentionRange <= 0:
	case c.hasGrains():
		c.Retention = fmt.Sprint((c.desc.RetentionRange-1)/day+1, "d")
		c.AddNote("`retention` counts back from now, not from the latest segment: older events are dropped on arrival.")
	default:
		c.AddNote("retention_range is left out, since the cube has no event time: everything is kept.")
	}
}

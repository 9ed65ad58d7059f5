package decode

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"streamcube/cube"
	"streamcube/ingest/scalar"
)

// hiveNull is the directory value that Hive, Spark and Arrow write for NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// Partition is a directory named key=value in a file's path, with its escapes decoded.
type Partition struct{ Key, Value string }

// IsNull reports whether the directory holds the records that have no value for Key.
func (p Partition) IsNull() bool { return p.Value == hiveNull }

// ParsePartitions returns the partitions in a file's path, outermost first. If a key repeats, the innermost is used.
func ParsePartitions(path string) (partitions []Partition) {
	for directory := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(path)), "/") {
		if key, value, found := strings.Cut(directory, "="); found && key != "" {
			partition := Partition{unescapeHive(key), unescapeHive(value)}
			partitions = append(slices.DeleteFunc(partitions, func(p Partition) bool { return p.Key == partition.Key }), partition)
		}
	}
	return partitions
}

var hiveEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescapeHive decodes %XX. As in Hive, any other percent sign is literal, and so is a plus sign.
func unescapeHive(text string) string {
	return hiveEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // hiveEscape matches only valid escapes
		return decoded
	})
}

// partitionValue is the value that a file's path supplies for a column, in each event that has none of its own.
type partitionValue struct {
	column int
	text   []byte // nil for NULL
}

// matchPartitions returns the values for the columns of c whose path is the key of a partition in a file's path.
func matchPartitions(c *cube.Cube, path string) (values []partitionValue) {
	partitions := ParsePartitions(path)
	var keys []string
	for _, p := range partitions {
		keys = append(keys, p.Key)
	}
	for i, column := range c.Columns {
		found := FindName(keys, strings.Join(column.Path, "."))
		if found < 0 {
			continue
		}
		text := slices.Clip([]byte(partitions[found].Value))
		if partitions[found].IsNull() || !column.Type.IsText() && IsMissing(text) {
			text = nil
		}
		values = append(values, partitionValue{i, text})
	}
	return values
}

// GetFileCube returns the cube to read a file with: c, with the columns that the file's path supplies made optional.
func GetFileCube(c *cube.Cube, path string) *cube.Cube {
	var columns []int
	for _, v := range matchPartitions(c, path) {
		columns = append(columns, v.column)
	}
	return c.WithOptionalColumns(columns)
}

// partitionFiller supplies the partition values of the file that is being decoded.
type partitionFiller struct {
	origin   string
	values   []partitionValue
	fileCube *cube.Cube // GetFileCube of origin, once a stored row has needed it
	columns  []Column   // the result of fillColumns
}

// SetOrigin names the file or topic of the records that follow. A topic has no partitions in its name.
func (d *Decoder) SetOrigin(origin string) {
	if origin != d.partitions.origin {
		d.partitions = partitionFiller{origin: origin, values: matchPartitions(d.cube, origin)}
	}
}

func (d *Decoder) getFileCube() *cube.Cube {
	if d.partitions.fileCube == nil {
		d.partitions.fileCube = GetFileCube(d.cube, d.partitions.origin)
	}
	return d.partitions.fileCube
}

func (f *partitionFiller) fillCells(cells []scalar.Cell) {
	for _, v := range f.values {
		if cell := &cells[v.column]; cell.Form == scalar.Null && v.text != nil {
			cell.SetText(v.text)
		}
	}
}

// fillColumns is fillCells for DecodeColumns. It reports false if the rows must be decoded one by one.
func (f *partitionFiller) fillColumns(columns []Column, e *event) ([]Column, bool) {
	if len(f.values) == 0 {
		return columns, true
	}
	f.columns = append(f.columns[:0], columns...)
	for _, v := range f.values {
		nulls := columns[v.column].Nulls
		if len(nulls) == 0 || v.text == nil {
			continue
		} else if slices.Contains(nulls, false) {
			return nil, false
		}
		convert := e.conversions[v.column]
		if convert == nil {
			f.columns[v.column] = Column{Texts: slices.Repeat([][]byte{v.text}, len(nulls))}
			continue
		}
		e.cells[v.column].Rounded = false
		word, err := convert(v.text)
		if err != nil || e.cells[v.column].Rounded {
			return nil, false
		}
		f.columns[v.column] = Column{Words: slices.Repeat([]int64{word}, len(nulls))}
	}
	return f.columns, true
}

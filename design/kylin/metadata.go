package kylin

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxDocumentBytes is far above the size of any Kylin description.
const maxDocumentBytes = 4 << 20

type cubeDesc struct {
	Name       string
	ModelName  string   `json:"model_name"`
	NullString []string `json:"null_string"`
	Dimensions []struct {
		Table   string
		Derived []string
	}
	Measures []measureDesc
	Rowkey   struct {
		Columns []struct {
			Column, Encoding string
			IsShardBy        bool
		} `json:"rowkey_columns"`
	}
	Groups          []groupDesc       `json:"aggregation_groups"`
	MandatorySets   [][]string        `json:"mandatory_dimension_set_list"`
	BlackList       []int64           `json:"cuboid_black_list"`
	AutoMergeRanges []int64           `json:"auto_merge_time_ranges"`
	RetentionRange  int64             `json:"retention_range"`
	Overrides       map[string]string `json:"override_kylin_properties"`
}

type groupDesc struct {
	Includes []string
	Rule     struct {
		Hierarchies [][]string `json:"hierarchy_dims"`
		Mandatory   []string   `json:"mandatory_dims"`
		Joints      [][]string `json:"joint_dims"`
		Cap         int        `json:"dim_cap"`
	} `json:"select_rule"`
}

type measureDesc struct {
	Name     string
	Function struct {
		Expression, ReturnType string
		Parameter              *parameterDesc
	}
}

type parameterDesc struct {
	Type, Value string
	Next        *parameterDesc `json:"next_parameter"`
}

type modelDesc struct {
	Name      string
	FactTable string `json:"fact_table"`
	Lookups   []lookupDesc
	Filter    string `json:"filter_condition"`
	Partition struct {
		Column string `json:"partition_date_column"`
	} `json:"partition_desc"`
}

type lookupDesc struct {
	Table, Alias string
	Join         struct {
		Type        string
		PrimaryKeys []string `json:"primary_key"`
		ForeignKeys []string `json:"foreign_key"`
	}
}

type tableDesc struct {
	Name, Database string
	Columns        []columnDesc
	SourceType     int `json:"source_type"`
}

type columnDesc struct{ Name, Datatype, Comment string }

// streamDesc is the Kafka configuration of the table that it is named after.
type streamDesc struct{ Name, Topic, TimestampField, ParserProperties string }

// document is a file of Kylin's metadata.
type document struct {
	path string
	desc any // a pointer to one of the descriptions
	err  error
}

// readDocument returns false for a file that is not Kylin metadata, which it detects by keys that events are unlikely to
// have.
func readDocument(path string) (document, bool) {
	data := readSmallJSONFile(path)
	var keys map[string]json.RawMessage
	if json.Unmarshal(data, &keys) != nil {
		return document{}, false
	}
	hasKeys := func(names ...string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return keys[name] == nil })
	}
	d := document{path: path}
	switch {
	case hasKeys("model_name", "rowkey"):
		d.desc = new(cubeDesc)
	case hasKeys("name", "fact_table"):
		d.desc = new(modelDesc)
	case hasKeys("name", "database") && bytes.Contains(keys["columns"], []byte(`"datatype"`)):
		d.desc = new(tableDesc)
	case hasKeys("name", "topic", "clusters"):
		d.desc = new(streamDesc)
	default:
		return document{}, false
	}
	d.err = json.Unmarshal(data, d.desc)
	return d, true
}

// readSmallJSONFile returns nil unless path is a regular .json file of at most maxDocumentBytes. It never reads a pipe.
func readSmallJSONFile(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !isJSON(path) || !info.Mode().IsRegular() || info.Size() > maxDocumentBytes {
		return nil
	}
	data, _ := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

func isJSON(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

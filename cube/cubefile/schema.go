package cubefile

import (
	"encoding/json"
	"maps"

	"streamcube/cube"
	"streamcube/internal/vector"
)

// jsonSchema is a part of a JSON Schema.
type jsonSchema map[string]any

func (s jsonSchema) withKeyword(key string, constraint any) jsonSchema {
	s = maps.Clone(s)
	s[key] = constraint
	return s
}

func (s jsonSchema) withDescription(description string) jsonSchema {
	return s.withKeyword("description", description)
}

func newObjectSchema(properties map[string]jsonSchema, required ...string) jsonSchema {
	object := jsonSchema{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		object["required"] = required
	}
	return object
}

func newArraySchema(item jsonSchema) jsonSchema { return jsonSchema{"type": "array", "items": item} }
func newMapSchema(item jsonSchema) jsonSchema {
	return jsonSchema{"type": "object", "additionalProperties": item}
}
func newEnumSchema(values ...string) jsonSchema { return jsonSchema{"enum": values} }
func newPositiveIntSchema(maxValue int) jsonSchema {
	return jsonSchema{"type": "integer", "minimum": 1, "maximum": maxValue}
}
func newUnionSchema(schemas ...jsonSchema) jsonSchema { return jsonSchema{"anyOf": schemas} }

// GenerateJSONSchema returns the cube file's JSON Schema, for editors. Parse validates much more.
func GenerateJSONSchema() []byte {
	root := newCubeSchema().withKeyword("$schema", "http://json-schema.org/draft-07/schema#").withKeyword("title", "streamcube cube file")
	data, _ := json.MarshalIndent(root, "", "  ") // these types cannot fail to marshal
	return append(data, '\n')
}

func newStringSchema() jsonSchema { return jsonSchema{"type": "string", "minLength": 1} }

func newCubeSchema() jsonSchema {
	text, names := newStringSchema(), newArraySchema(newStringSchema())
	return newObjectSchema(map[string]jsonSchema{
		"name":       text.withKeyword("pattern", cubeNamePattern.String()).withDescription("The table's name in SQL."),
		"topics":     newArraySchema(text.withKeyword("pattern", topicNamePattern.String())).withDescription("The Kafka topics. Required by `run`."),
		"format":     newEnumSchema("json", "csv", "tsv", cube.Avro, cube.Protobuf).withDescription("The format of the topics' messages."),
		"schema":     text.withDescription("The .avsc or .proto file of the messages, relative to the cube file. By default, the schema registry's."),
		"message":    text.withDescription("The message type in the .proto file."),
		"start":      text.withKeyword("examples", []string{"earliest", "latest"}).withDescription("The initial position in each topic: earliest, latest, or a time."),
		"encoding":   text.withDescription("The encoding of text files with no byte-order mark, such as windows-1252."),
		"columns":    newMapSchema(newUnionSchema(newTypeSchema(), newColumnSchema(), newComputedSchema())).withDescription("The columns that are read or computed from each event."),
		"lookups":    newArraySchema(newLookupSchema()).withDescription("The tables that each event is joined to."),
		"filter":     text.withDescription("A SQL condition. Events that do not satisfy it are dropped."),
		"dimensions": names.withKeyword("maxItems", cube.MaxDimensions).withDescription("The columns and time grains that queries filter and group by, in row-key order."),
		"derived":    names.withDescription("Lookup columns that are not stored, but looked up by key at query time."),
		"groups":     newArraySchema(newGroupSchema()).withKeyword("maxItems", maxGroups).withDescription("Which cuboids are built. By default, all."),
		"measures":   names.withDescription("The aggregates that queries can select, such as sum(price). count(*) is always included."),
		"retention":  text.withKeyword("pattern", retentionSyntax.String()).withDescription("The maximum age of retained events, by event time, such as 90d."),
		"time": newObjectSchema(map[string]jsonSchema{
			"column": text.withDescription("The timestamp column with the event time. By default, Kafka's timestamp."),
			"zone":   text.withDescription("The zone of days and hours, such as Europe/Paris. By default, UTC."),
		}).withDescription("The event time."),
		"batch": newObjectSchema(map[string]jsonSchema{
			"interval":   text.withDescription("The maximum time that `run` buffers events before it builds a segment, such as 1s."),
			"max_events": newPositiveIntSchema(maxEventsLimit).withDescription("The maximum number of records in a batch."),
		}).withDescription("The limits of a batch."),
		"build": newBuildSchema().withDescription("How a segment is built."),
		"merge": newObjectSchema(map[string]jsonSchema{
			"auto":    jsonSchema{"type": "boolean"}.withDescription("Whether `run` merges segments automatically."),
			"windows": newArraySchema(newEnumSchema(cube.ListGrainNames()...)).withDescription("The event time windows by which segments are partitioned and merged."),
		}).withDescription("How segments are merged."),
	}, "name", "columns", "dimensions")
}

func newTypeSchema() jsonSchema {
	var plain []string
	for _, name := range vector.TypeNames {
		if _, err := vector.ParseType(name); err == nil {
			plain = append(plain, name)
		}
	}
	decimal := newStringSchema().withKeyword("pattern", `^decimal *\( *\d+ *(, *\d+ *)?\)$`).withKeyword("examples", []string{"decimal(12,2)"})
	return newUnionSchema(newEnumSchema(plain...), decimal).withDescription("The type. Inside braces, put decimal(p,s) in quotes.")
}

func newColumnSchema() jsonSchema {
	text := newStringSchema()
	return newObjectSchema(map[string]jsonSchema{
		"type":     newTypeSchema(),
		"path":     newUnionSchema(text, newArraySchema(text)).withDescription("The path of the value, if it differs from the column's name: user.id, or [user, id]."),
		"field":    newPositiveIntSchema(maxFieldNumber).withDescription("The 1-based field number in a CSV file with no header."),
		"from":     text.withKeyword("pattern", `^(key|timestamp|header\..+)$`).withDescription("The part of the Kafka record to read. By default, the record's value."),
		"unit":     newEnumSchema(vector.EpochUnits...).withDescription("The unit of a numeric date or timestamp, counted from 1970."),
		"format":   text.withDescription("The strptime format of a date or timestamp."),
		"optional": jsonSchema{"type": "boolean"}.withDescription("Whether the column may be absent from every record."),
	}, "type")
}

func newComputedSchema() jsonSchema {
	return newObjectSchema(map[string]jsonSchema{
		"sql":  newStringSchema().withDescription("An expression of other columns."),
		"type": newTypeSchema(),
	}, "sql")
}

func newLookupSchema() jsonSchema {
	text := newStringSchema()
	return newObjectSchema(map[string]jsonSchema{
		"name":     text.withDescription("The lookup's name."),
		"file":     text.withDescription("The path of the lookup's file, relative to the cube file, in any format that `load` reads."),
		"encoding": text.withDescription("The encoding of that file, if it is not UTF-8."),
		"join":     newEnumSchema("left", "inner").withDescription("An inner join drops the events that match no row."),
		"keys":     newMapSchema(text).withDescription("Columns of the cube, each with the lookup's column that it must equal."),
		"columns":  newMapSchema(newUnionSchema(newTypeSchema(), newColumnSchema())).withDescription("The columns that are read from each row."),
	}, "name", "file", "keys")
}

func newGroupSchema() jsonSchema {
	names := newArraySchema(newStringSchema())
	return newObjectSchema(map[string]jsonSchema{
		"include":     names.withDescription("The group's dimensions. By default, all."),
		"mandatory":   names.withDescription("Dimensions that every cuboid of the group includes."),
		"hierarchies": newArraySchema(names).withDescription("Lists of dimensions. A cuboid includes a prefix of each list."),
		"joints":      newArraySchema(names).withDescription("Lists of dimensions. A cuboid includes all or none of each list."),
		"cap":         newPositiveIntSchema(cube.MaxDimensions).withDescription("The maximum number of hierarchies, joints and other dimensions in a cuboid, excluding mandatory dimensions."),
	})
}

func newBuildSchema() jsonSchema {
	return newObjectSchema(map[string]jsonSchema{
		"algorithm":        newEnumSchema("auto", cube.InMemory, cube.Layered).withDescription("`auto` chooses by the estimated size and the available memory."),
		"shard_by":         newStringSchema().withDescription("A dimension. A filter on it reads one shard."),
		"sampling_percent": newPositiveIntSchema(100).withDescription("The percentage of rows that fact-distinct samples. By default, it depends on the batch size."),
		"planner":          jsonSchema{"type": "boolean"}.withDescription("Whether a segment omits cuboids that are nearly as large as their parent."),
	})
}

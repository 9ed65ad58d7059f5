package cubefile

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
	"streamcube/internal/vector"
)

func (p *fileParser) readFormat(format, schema, message *yaml.Node) {
	if name := p.readEnum(format, "format", "json", "csv", "tsv", cube.Avro, cube.Protobuf); name != "json" {
		p.cube.Format = name
	}
	if p.checkScalar(schema, "schema") {
		if p.cube.Format != cube.Avro && p.cube.Format != cube.Protobuf {
			p.addError(schema, "a schema needs `format: avro` or `format: protobuf`")
		}
		p.cube.Schema = p.resolvePath(schema)
	}
	if p.checkScalar(message, "message") {
		if p.cube.Message = message.Value; p.cube.Format != cube.Protobuf || schema == nil {
			p.addError(message, "message names a type in a .proto file, so it needs `format: protobuf` and `schema: FILE`")
		}
	}
}

// readStartPosition must be called after readZone.
func (p *fileParser) readStartPosition(node *yaml.Node) {
	if !p.checkScalar(node, "start") || strings.EqualFold(node.Value, "earliest") {
		return
	}
	start, isTime := cube.ParseStartTime(node.Value, p.cube.Zone)
	switch {
	case strings.EqualFold(node.Value, "latest"):
		p.cube.Start.Latest = true
	case !isTime:
		p.addError(node, "start cannot be %q: use earliest, latest, or a time such as 2026-03-01T09:00:00Z", node.Value)
	default:
		p.cube.Start.Time = start
	}
}

func (p *fileParser) readColumnSource(column *cube.Column, node *yaml.Node) {
	if !p.checkScalar(node, "from") {
		return
	}
	column.From = node.Value
	switch header, isHeader := strings.CutPrefix(node.Value, cube.FromHeader); {
	case node.Value == cube.FromTimestamp && column.Type.Kind != vector.Timestamp && column.Type.Kind != vector.Date:
		p.addError(node, "a column from the record's timestamp must be a timestamp or a date")
	case node.Value != cube.FromKey && node.Value != cube.FromTimestamp && (!isHeader || header == ""):
		p.addError(node, "from cannot be %q: use key, timestamp or header.NAME", node.Value)
	}
}

package decode

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"

	"github.com/twmb/avro"
)

const (
	// avroInvalidDecimal replaces the logical type of a decimal with an invalid precision or scale.
	avroInvalidDecimal = "invalid-decimal"
	// maxAvroPrecision is below the limit of the Avro library. Precision has no effect on decoding.
	maxAvroPrecision = 1000
)

// ParseAvro parses a writer's schema, which may refer to the named types in cache. Like the Java
// reader, it accepts invalid names, defaults and logical types: none of them affects the encoding.
func ParseAvro(cache *avro.SchemaCache, schemaJSON string) (*avro.Schema, error) {
	var tree any
	if err := json.Unmarshal([]byte(schemaJSON), &tree, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	sanitizeAvro(tree)
	sanitized, err := json.Marshal(tree, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return cache.Parse(string(sanitized), avro.WithLaxNames(nil))
}

// sanitizeAvro deletes the attributes of node and its children that only schema resolution and sorting use.
func sanitizeAvro(node any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			sanitizeAvro(element)
		}
	case map[string]any:
		for _, key := range []string{"default", "aliases", "order"} {
			delete(node, key)
		}
		sanitizeAvroDecimal(node)
		for _, key := range []string{"type", "fields", "items", "values"} {
			sanitizeAvro(node[key])
		}
	}
}

// sanitizeAvroDecimal leaves precision and scale only on a decimal that the specification allows.
func sanitizeAvroDecimal(node map[string]any) {
	isDecimal := node["logicalType"] == "decimal"
	precision, _ := node["precision"].(float64)
	scale, isNumber := node["scale"].(float64)
	isValid := precision >= 1 && precision == math.Trunc(precision) &&
		(isNumber || node["scale"] == nil) && scale == math.Trunc(scale) && 0 <= scale && scale <= min(precision, maxAvroPrecision)
	if size, isFixed := node["size"].(float64); isFixed && precision > (8*size-1)*math.Log10(2) {
		isValid = false
	}
	if isDecimal && isValid {
		node["precision"], node["scale"] = min(precision, maxAvroPrecision), scale
		return
	}
	delete(node, "precision")
	delete(node, "scale")
	if isDecimal {
		node["logicalType"] = avroInvalidDecimal
	}
}

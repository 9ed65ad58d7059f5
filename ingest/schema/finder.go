package schema

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"

	"streamcube/cube"
	"streamcube/ingest/decode"
)

const (
	// maxCachedSchemas limits the cache, for messages whose prefixes never repeat.
	maxCachedSchemas = 1000
	// negativeCacheTTL is how long a missing or invalid schema stays cached: it may be imported later.
	negativeCacheTTL  = 10 * time.Second
	maxMessageIndexes = 100
)

var missingPrefixSchema = decode.NewRejectingSchema(errors.New(
	"the message does not start with a schema id (Confluent's wire format): for messages with no prefix, set `schema` to a schema file"))

// Finder resolves the schemas of a cube's messages. It is not safe for concurrent use.
type Finder struct {
	format     string
	selectCube CubeSelector
	fileSchema *decode.Schema // from the cube's `schema` file, if it has one
	registry   *Registry

	cache      map[string]cacheEntry // by prefix
	lastSchema *decode.Schema
	lastPrefix []byte
}

type cacheEntry struct {
	schema    *decode.Schema
	expiresAt time.Time // zero unless schema rejects every message
}

// CubeSelector returns the cube whose columns are read from a schema. It may call fields to list the schema's fields.
type CubeSelector func(fields func(limit int) []decode.Field) *cube.Cube

func newConstantSelector(c *cube.Cube) CubeSelector {
	return func(func(int) []decode.Field) *cube.Cube { return c }
}

// NewFinder returns a Finder for messages of format, which is avro or protobuf.
func (r *Registry) NewFinder(format string, selectCube CubeSelector) *Finder {
	return &Finder{format: format, selectCube: selectCube, registry: r, cache: map[string]cacheEntry{}}
}

// NewFinder returns nil if the cube's format has no schemas. The registry may be nil.
func NewFinder(c *cube.Cube, registry *Registry) (*Finder, error) {
	switch {
	case c.Format != cube.Avro && c.Format != cube.Protobuf:
		return nil, nil
	case c.Schema == "" && registry == nil:
		return nil, fmt.Errorf("cube %s has the format %s: give --schema-registry, or add `schema: FILE` to its file", c.Name, c.Format)
	case c.Schema == "":
		return registry.NewFinder(c.Format, newConstantSelector(c)), nil
	}
	fileSchema, err := loadFromFile(c)
	if err == nil {
		err = fileSchema.MissingColumnErr
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Schema, err)
	}
	fileSchema.IsFromFile = true
	return &Finder{fileSchema: fileSchema}, nil
}

// FindSchema returns the schema of message, or a schema that rejects it if it has no usable one. Its only
// error is ErrUnavailable, which does not depend on the message.
func (f *Finder) FindSchema(ctx context.Context, message []byte) (*decode.Schema, error) {
	switch {
	case f.fileSchema != nil:
		return f.fileSchema, nil
	case f.lastSchema != nil && bytes.HasPrefix(message, f.lastPrefix):
		return f.lastSchema, nil
	}
	prefix, indexes := f.parsePrefix(message)
	if prefix == nil {
		return missingPrefixSchema, nil
	}
	entry, ok := f.cache[string(prefix)]
	if !ok || !entry.expiresAt.IsZero() && time.Now().After(entry.expiresAt) {
		var err error
		if entry, err = f.fetchAndCacheSchema(ctx, prefix, indexes); err != nil {
			return nil, err
		}
	}
	if entry.expiresAt.IsZero() {
		f.lastSchema, f.lastPrefix = entry.schema, append(f.lastPrefix[:0], prefix...)
	}
	return entry.schema, nil
}

// parsePrefix returns nil for a message that is not in the wire format.
func (f *Finder) parsePrefix(message []byte) (prefix []byte, indexes []int) {
	if !decode.HasWirePrefix(message) {
		return nil, nil
	}
	if f.format == cube.Avro {
		return message[:decode.WirePrefixBytes], nil
	}
	indexes, data, err := new(sr.ConfluentHeader).DecodeIndex(message[decode.WirePrefixBytes:], maxMessageIndexes)
	if err != nil {
		return nil, nil
	}
	return message[:len(message)-len(data)], indexes
}

// ParseID returns the schema ID of a message that has a wire-format prefix.
func ParseID(message []byte) int { return int(binary.BigEndian.Uint32(message[1:])) }

func (f *Finder) fetchAndCacheSchema(ctx context.Context, prefix []byte, indexes []int) (entry cacheEntry, err error) {
	id := ParseID(prefix)
	entry.schema, err = f.loadFromRegistry(ctx, id, indexes)
	switch {
	case errors.Is(err, ErrUnavailable):
		return cacheEntry{}, fmt.Errorf("wait for schema %d: %w", id, err)
	case err != nil:
		entry = cacheEntry{decode.NewRejectingSchema(fmt.Errorf("schema %d: %.500s", id, err.Error())), time.Now().Add(negativeCacheTTL)}
	default:
		entry.schema.PrefixLength = len(prefix)
	}
	if len(f.cache) >= maxCachedSchemas {
		clear(f.cache)
	}
	f.cache[string(prefix)] = entry
	return entry, nil
}

func (f *Finder) loadFromRegistry(ctx context.Context, id int, indexes []int) (*decode.Schema, error) {
	if f.format == cube.Avro {
		sources, err := f.registry.fetchWithReferences(ctx, id, sr.TypeAvro)
		if err != nil {
			return nil, err
		}
		return linkAvro(f.selectCube, sources)
	}
	sources, err := f.registry.fetchWithReferences(ctx, id, sr.TypeProtobuf)
	if err != nil {
		return nil, err
	}
	file, err := linkProto(sources)
	if err != nil {
		return nil, err
	}
	message, err := findMessageByIndexes(file, indexes)
	if err != nil {
		return nil, err
	}
	c := f.selectCube(func(limit int) []decode.Field { return decode.ListProtobufFields(message, limit) })
	return decode.NewProtobufSchema(c, message)
}

func loadFromFile(c *cube.Cube) (*decode.Schema, error) {
	if c.Format == cube.Protobuf {
		message, err := loadMessageType(c)
		if err != nil {
			return nil, err
		}
		return decode.NewProtobufSchema(c, message)
	}
	text, err := readSchemaFile(c.Schema)
	if err != nil {
		return nil, err
	}
	return linkAvro(newConstantSelector(c), []schemaSource{{text: text}})
}

// linkAvro compiles the last of sources, each of which may use the named types of the earlier ones.
func linkAvro(selectCube CubeSelector, sources []schemaSource) (_ *decode.Schema, err error) {
	var schemaCache avro.SchemaCache
	var last *avro.Schema
	for _, s := range sources {
		if last, err = decode.ParseAvro(&schemaCache, s.text); err != nil {
			return nil, fmt.Errorf("invalid Avro schema: %w", err)
		}
	}
	c := selectCube(func(limit int) []decode.Field {
		fields, _ := decode.ListAvroFields(last.String(), limit) // it has just been parsed
		return fields
	})
	return decode.NewAvroSchema(c, last), nil
}

func readSchemaFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSchemaBytes+1))
	if len(text) > maxSchemaBytes {
		return "", errTooLarge
	}
	return string(bytes.TrimPrefix(text, []byte("\ufeff"))), err
}

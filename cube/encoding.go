package cube

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"streamcube/cube/stored"
)

// The stored types are the format of a definition in the catalog: their keys and key order
// must not change. A new key must be omitted when it is zero, so that an unchanged cube file
// encodes to the same bytes. The escaping and nulls of encoding/json are part of the format.

type storedCube struct {
	Name           string            `json:"Name"`
	Topics         []string          `json:"Topics"`
	Format         string            `json:"Format,omitempty"`
	Schema         string            `json:"Schema,omitempty"`
	Message        string            `json:"Message,omitempty"`
	Start          storedStart       `json:"Start,omitzero"`
	Encoding       string            `json:"Encoding,omitempty"`
	Columns        []storedColumn    `json:"Columns"`
	Lookups        []storedLookup    `json:"Lookups,omitempty"`
	Computed       []storedComputed  `json:"Computed,omitempty"`
	Filter         storedExpression  `json:"Filter,omitzero"`
	TimeColumn     string            `json:"TimeColumn"`
	Dimensions     []storedDimension `json:"Dimensions"`
	Derived        []string          `json:"Derived,omitempty"`
	Measures       []stored.Measure  `json:"Measures"`
	Groups         []storedGroup     `json:"Groups"`
	Batch          storedBatch       `json:"Batch"`
	Build          storedBuild       `json:"Build,omitzero"`
	Merge          storedMerge       `json:"Merge"`
	RetentionNanos int64             `json:"Retention"`
	Zone           string            `json:"Zone"`
}

type storedStart struct {
	Latest bool      `json:"Latest,omitempty"`
	Time   time.Time `json:"Time,omitzero"`
}

type storedBatch struct {
	IntervalNanos int64 `json:"Interval"`
	MaxEvents     int   `json:"MaxEvents"`
}

type storedBuild struct {
	Algorithm       string `json:"Algorithm,omitempty"`
	ShardBy         string `json:"ShardBy,omitempty"`
	SamplingPercent int    `json:"SamplingPercent,omitempty"`
	Planner         bool   `json:"Planner,omitempty"`
}

type storedMerge struct {
	Auto    bool        `json:"Auto"`
	Windows []grainCode `json:"Windows"`
}

// Encode returns the definition as JSON. Equal definitions give equal bytes.
func (c *Cube) Encode() []byte {
	data, _ := json.Marshal(c.toStored()) // these types cannot fail to marshal
	return data
}

func (c *Cube) toStored() *storedCube {
	return &storedCube{
		Name:           c.Name,
		Topics:         c.Topics,
		Format:         c.Format,
		Schema:         c.Schema,
		Message:        c.Message,
		Start:          storedStart{Latest: c.Start.Latest, Time: c.Start.Time},
		Encoding:       c.Encoding,
		Columns:        stored.ConvertSlice(c.Columns, encodeColumn),
		Lookups:        stored.ConvertSlice(c.Lookups, encodeLookup),
		Computed:       stored.ConvertSlice(c.Computed, encodeComputed),
		Filter:         encodeExpression(c.Filter),
		TimeColumn:     c.TimeColumn,
		Dimensions:     stored.ConvertSlice(c.Dimensions, encodeDimension),
		Derived:        c.Derived,
		Measures:       stored.ConvertSlice(c.Measures, stored.EncodeMeasure),
		Groups:         stored.ConvertSlice(c.Groups, encodeGroup),
		Batch:          storedBatch{IntervalNanos: c.Batch.Interval.Nanoseconds(), MaxEvents: c.Batch.MaxEvents},
		Build:          storedBuild{Algorithm: c.Build.Algorithm, ShardBy: c.Build.ShardBy, SamplingPercent: c.Build.SamplingPercent, Planner: c.Build.Planner},
		Merge:          storedMerge{Auto: c.Merge.Auto, Windows: stored.ConvertSlice(c.Merge.Windows, encodeGrain)},
		RetentionNanos: c.Retention.Nanoseconds(),
		Zone:           c.Zone.String(),
	}
}

// Decode is the inverse of Encode.
func Decode(data []byte) (*Cube, error) {
	var s storedCube
	var zone *time.Location
	err := json.Unmarshal(data, &s)
	if err == nil {
		err = s.checkGrainCodes()
	}
	if err == nil {
		zone, err = time.LoadLocation(s.Zone)
	}
	if err != nil {
		return nil, fmt.Errorf("read a stored cube definition: %w", err)
	}
	return s.toCube(zone), nil
}

func (s *storedCube) toCube(zone *time.Location) *Cube {
	return &Cube{
		Name:       s.Name,
		Topics:     s.Topics,
		Format:     s.Format,
		Schema:     s.Schema,
		Message:    s.Message,
		Start:      Start{Latest: s.Start.Latest, Time: s.Start.Time},
		Encoding:   s.Encoding,
		Columns:    stored.ConvertSlice(s.Columns, storedColumn.decode),
		Lookups:    stored.ConvertSlice(s.Lookups, storedLookup.decode),
		Computed:   stored.ConvertSlice(s.Computed, storedComputed.decode),
		Filter:     s.Filter.decode(),
		TimeColumn: s.TimeColumn,
		Dimensions: stored.ConvertSlice(s.Dimensions, storedDimension.decode),
		Derived:    s.Derived,
		Measures:   stored.ConvertSlice(s.Measures, stored.Measure.Decode),
		Groups:     stored.ConvertSlice(s.Groups, storedGroup.decode),
		Batch:      Batch{Interval: time.Duration(s.Batch.IntervalNanos), MaxEvents: s.Batch.MaxEvents},
		Build:      Build{Algorithm: s.Build.Algorithm, ShardBy: s.Build.ShardBy, SamplingPercent: s.Build.SamplingPercent, Planner: s.Build.Planner},
		Merge:      Merge{Auto: s.Merge.Auto, Windows: stored.ConvertSlice(s.Merge.Windows, grainCode.decode)},
		Retention:  time.Duration(s.RetentionNanos),
		Zone:       zone,
	}
}

type storedColumn struct {
	Name     string      `json:"Name"`
	Type     stored.Type `json:"Type"`
	Path     []string    `json:"Path"`
	Field    int         `json:"Field,omitempty"`
	Unit     string      `json:"Unit,omitempty"`
	Format   string      `json:"Format,omitempty"`
	From     string      `json:"From,omitempty"`
	Optional bool        `json:"Optional,omitempty"`
}

func encodeColumn(c Column) storedColumn {
	return storedColumn{
		Name: c.Name, Type: stored.EncodeType(c.Type), Path: c.Path, Field: c.Field,
		Unit: c.Unit, Format: c.Format, From: c.From, Optional: c.Optional,
	}
}

func (s storedColumn) decode() Column {
	return Column{
		Name: s.Name, Type: s.Type.Decode(), Path: s.Path, Field: s.Field,
		Unit: s.Unit, Format: s.Format, From: s.From, Optional: s.Optional,
	}
}

type storedExpression struct {
	SQL   string   `json:"SQL"`
	Reads []string `json:"Reads"`
}

func encodeExpression(e Expression) storedExpression {
	return storedExpression{SQL: e.SQL, Reads: e.ReferencedColumns}
}

func (s storedExpression) decode() Expression {
	return Expression{SQL: s.SQL, ReferencedColumns: s.Reads}
}

// storedComputed inlines the keys of its column and its expression.
type storedComputed struct {
	storedColumn
	storedExpression
	Unnamed bool `json:"Unnamed,omitempty"`
}

func encodeComputed(c Computed) storedComputed {
	return storedComputed{storedColumn: encodeColumn(c.Column), storedExpression: encodeExpression(c.Expression), Unnamed: c.Unnamed}
}

func (s storedComputed) decode() Computed {
	return Computed{Column: s.storedColumn.decode(), Expression: s.storedExpression.decode(), Unnamed: s.Unnamed}
}

type storedLookup struct {
	Name     string         `json:"Name"`
	File     string         `json:"File"`
	Encoding string         `json:"Encoding,omitempty"`
	Inner    bool           `json:"Inner"`
	Columns  []storedColumn `json:"Columns"`
	Keys     []int          `json:"Keys"`
	By       []string       `json:"By"`
}

func encodeLookup(l Lookup) storedLookup {
	return storedLookup{
		Name: l.Name, File: l.File, Encoding: l.Encoding, Inner: l.Inner,
		Columns: stored.ConvertSlice(l.Columns, encodeColumn), Keys: l.Keys, By: l.JoinColumns,
	}
}

func (s storedLookup) decode() Lookup {
	return Lookup{
		Name: s.Name, File: s.File, Encoding: s.Encoding, Inner: s.Inner,
		Columns: stored.ConvertSlice(s.Columns, storedColumn.decode), Keys: s.Keys, JoinColumns: s.By,
	}
}

type storedDimension struct {
	Name  string      `json:"Name"`
	Type  stored.Type `json:"Type"`
	Grain grainCode   `json:"Grain,omitempty"`
}

func encodeDimension(d Dimension) storedDimension {
	return storedDimension{Name: d.Name, Type: stored.EncodeType(d.Type), Grain: encodeGrain(d.Grain)}
}

func (s storedDimension) decode() Dimension {
	return Dimension{Name: s.Name, Type: s.Type.Decode(), Grain: s.Grain.decode()}
}

// grainsByCode is indexed by grainCode. It may only be appended to. Code 0 is the absence of a grain.
var grainsByCode = []Grain{0, Minute, Hour, Day, Week, Month, Quarter, Year}

// grainCode is a byte type because a list of them is stored in base64.
type grainCode uint8

func encodeGrain(g Grain) grainCode { return grainCode(slices.Index(grainsByCode, g)) }

func (c grainCode) decode() Grain { return grainsByCode[c] }

func (s *storedCube) checkGrainCodes() error {
	codes := stored.ConvertSlice(s.Dimensions, func(d storedDimension) grainCode { return d.Grain })
	for _, code := range append(codes, s.Merge.Windows...) {
		if int(code) >= len(grainsByCode) {
			return fmt.Errorf("unknown grain code %d, expected 0 to %d", code, len(grainsByCode)-1)
		}
	}
	return nil
}

type storedGroup struct {
	Mandatory uint64     `json:"Mandatory"`
	Units     [][]uint64 `json:"Units"`
	Cap       int        `json:"Cap"`
}

func encodeGroup(g Group) storedGroup {
	encodeUnit := func(u Unit) []uint64 { return stored.ConvertSlice(u, func(id CuboidID) uint64 { return uint64(id) }) }
	return storedGroup{Mandatory: uint64(g.Mandatory), Units: stored.ConvertSlice(g.Units, encodeUnit), Cap: g.Cap}
}

func (s storedGroup) decode() Group {
	decodeUnit := func(ids []uint64) Unit {
		return stored.ConvertSlice(ids, func(id uint64) CuboidID { return CuboidID(id) })
	}
	return Group{Mandatory: CuboidID(s.Mandatory), Units: stored.ConvertSlice(s.Units, decodeUnit), Cap: s.Cap}
}

package segment

import (
	"encoding/json"
	"fmt"
	"time"

	"streamcube/cube"
	"streamcube/cube/stored"
	"streamcube/segment/format"
)

// The stored types are the format of a segment's footer, and of its summary in the catalog:
// their keys must not change.

type storedFooter struct {
	Dimensions   []storedDimension              `json:"Dimensions"`
	Measures     []stored.Measure               `json:"Measures"`
	Dictionaries []storedVectorSection          `json:"Dictionaries"`
	Numbered     map[string]storedVectorSection `json:"Numbered,omitempty"`
	Statistics   []format.StoredSection         `json:"Statistics"`
	Cuboids      int                            `json:"Cuboids"`
	Directory    format.StoredSection           `json:"Directory"`
	Report       storedReport                   `json:"Report"`
}

func encodeFooter(f footer) ([]byte, error) {
	return json.Marshal(storedFooter{
		Dimensions:   stored.ConvertSlice(f.Dimensions, encodeDimension),
		Measures:     stored.ConvertSlice(f.Measures, stored.EncodeMeasure),
		Dictionaries: stored.ConvertSlice(f.Dictionaries, encodeVectorSection),
		Numbered:     convertMap(f.LocalIDValues, encodeVectorSection),
		Statistics:   stored.ConvertSlice(f.Statistics, format.EncodeSection),
		Cuboids:      f.CuboidCount,
		Directory:    format.EncodeSection(f.Directory),
		Report:       encodeReport(f.Report),
	})
}

func decodeFooter(data []byte) (footer, error) {
	var s storedFooter
	if err := json.Unmarshal(data, &s); err != nil {
		return footer{}, fmt.Errorf("invalid footer: %w", err)
	}
	return footer{
		Dimensions:    stored.ConvertSlice(s.Dimensions, storedDimension.decode),
		Measures:      stored.ConvertSlice(s.Measures, stored.Measure.Decode),
		Dictionaries:  stored.ConvertSlice(s.Dictionaries, storedVectorSection.decode),
		LocalIDValues: convertMap(s.Numbered, storedVectorSection.decode),
		Statistics:    stored.ConvertSlice(s.Statistics, format.StoredSection.Decode),
		CuboidCount:   s.Cuboids,
		Directory:     s.Directory.Decode(),
		Report:        s.Report.decode(),
	}, nil
}

func convertMap[From, To any](entries map[string]From, convert func(From) To) map[string]To {
	converted := make(map[string]To, len(entries))
	for key, entry := range entries {
		converted[key] = convert(entry)
	}
	return converted
}

type storedDimension struct {
	Name string      `json:"Name"`
	Type stored.Type `json:"Type"`
}

func encodeDimension(d Dimension) storedDimension {
	return storedDimension{Name: d.Name, Type: stored.EncodeType(d.Type)}
}

func (s storedDimension) decode() Dimension { return Dimension{Name: s.Name, Type: s.Type.Decode()} }

// storedVectorSection inlines the keys of its section.
type storedVectorSection struct {
	Count int `json:"Count"`
	format.StoredSection
}

func encodeVectorSection(v vectorSection) storedVectorSection {
	return storedVectorSection{Count: v.Count, StoredSection: format.EncodeSection(v.Section)}
}

func (s storedVectorSection) decode() vectorSection {
	return vectorSection{Count: s.Count, Section: s.Decode()}
}

type storedReport struct {
	Algorithm       string       `json:"Algorithm"`
	Reason          string       `json:"Reason"`
	SamplingPercent float64      `json:"SamplingPercent"`
	Splits          int          `json:"Splits"`
	Overlap         float64      `json:"Overlap"`
	EstimatedMemory int64        `json:"EstimatedMemory"`
	Shards          storedShards `json:"Shards"`
	Steps           []storedStep `json:"Steps"`
}

type storedShards struct {
	Count int    `json:"Count"`
	By    uint64 `json:"By,omitempty"`
}

func encodeReport(r BuildReport) storedReport {
	return storedReport{
		Algorithm: r.Algorithm, Reason: r.Reason, SamplingPercent: r.SamplingPercent, Splits: r.SplitCount,
		Overlap: r.Overlap, EstimatedMemory: r.EstimatedMemory,
		Shards: storedShards{Count: r.Shards.Count, By: uint64(r.Shards.By)},
		Steps:  stored.ConvertSlice(r.Steps, encodeStep),
	}
}

func (s storedReport) decode() BuildReport {
	return BuildReport{
		Algorithm: s.Algorithm, Reason: s.Reason, SamplingPercent: s.SamplingPercent, SplitCount: s.Splits,
		Overlap: s.Overlap, EstimatedMemory: s.EstimatedMemory,
		Shards: ShardScheme{Count: s.Shards.Count, By: cube.CuboidID(s.Shards.By)},
		Steps:  stored.ConvertSlice(s.Steps, storedStep.decode),
	}
}

type storedStep struct {
	Name          string `json:"Name"`
	DurationNanos int64  `json:"Duration"`
}

func encodeStep(s BuildStep) storedStep {
	return storedStep{Name: s.Name, DurationNanos: s.Duration.Nanoseconds()}
}

func (s storedStep) decode() BuildStep {
	return BuildStep{Name: s.Name, Duration: time.Duration(s.DurationNanos)}
}

type storedSummary struct {
	Events     int64         `json:"Events"`
	Cells      int64         `json:"Cells"`
	Bytes      int64         `json:"Bytes"`
	Cuboids    int           `json:"Cuboids"`
	BaseCells  int64         `json:"BaseCells"`
	BaseMemory int64         `json:"BaseMemory"`
	Fresh      bool          `json:"Fresh"`
	Ranges     []storedRange `json:"Ranges"`
	Steps      []storedStep  `json:"Steps"`
}

// EncodeSummary returns a summary as the JSON that the catalog stores.
func EncodeSummary(s Summary) string {
	data, _ := json.Marshal(storedSummary{ // integers and strings always marshal
		Events: s.EventCount, Cells: s.CellCount, Bytes: s.ByteCount, Cuboids: s.CuboidCount,
		BaseCells: s.BaseCellCount, BaseMemory: s.BaseMemory, Fresh: s.HasLocalIDs,
		Ranges: stored.ConvertSlice(s.Ranges, encodeRange),
		Steps:  stored.ConvertSlice(s.Steps, encodeStep),
	})
	return string(data)
}

// DecodeSummary is the inverse of EncodeSummary.
func DecodeSummary(text string) (Summary, error) {
	var s storedSummary
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return Summary{}, fmt.Errorf("invalid segment summary: %w", err)
	}
	return Summary{
		EventCount: s.Events, CellCount: s.Cells, ByteCount: s.Bytes, CuboidCount: s.Cuboids,
		BaseCellCount: s.BaseCells, BaseMemory: s.BaseMemory, HasLocalIDs: s.Fresh,
		Ranges: stored.ConvertSlice(s.Ranges, storedRange.decode),
		Steps:  stored.ConvertSlice(s.Steps, storedStep.decode),
	}, nil
}

type storedRange struct {
	Name        string `json:"Name"`
	Cardinality int    `json:"Cardinality"`
	HasNull     bool   `json:"HasNull,omitempty"`
	Min         int64  `json:"Min,omitempty"`
	Max         int64  `json:"Max,omitempty"`
	MinText     string `json:"MinText,omitempty"`
	MaxText     string `json:"MaxText,omitempty"`
}

func encodeRange(r DimensionRange) storedRange {
	return storedRange{Name: r.Name, Cardinality: r.Cardinality, HasNull: r.HasNull, Min: r.Min, Max: r.Max, MinText: r.MinText, MaxText: r.MaxText}
}

func (s storedRange) decode() DimensionRange {
	return DimensionRange{Name: s.Name, Cardinality: s.Cardinality, HasNull: s.HasNull, Min: s.Min, Max: s.Max, MinText: s.MinText, MaxText: s.MaxText}
}

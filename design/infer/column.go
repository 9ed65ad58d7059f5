package infer

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"streamcube/cube/cubefile"
	"streamcube/ingest/decode"
	"streamcube/internal/vector"
)

// Vocabularies that classify a column by the last word of its name.
var (
	timeWords = strings.Fields("timestamp ts time datetime at date dt day created updated epoch utc millis t")
	idWords   = strings.Fields("id uid uuid guid key user username customer session visitor device account client email ip sku")
	// keyWords name an id or a position in a log, whatever the column's type.
	keyWords = strings.Fields("id ids uid uuid guid key pk fk lsn scn txid xid xmin gtid offset pos position seq seqno sequence serial partition index idx")
	// instantWords name a point in time, which is never added up, whatever its values.
	instantWords = strings.Fields("timestamp ts datetime at date dt epoch unixtime")
	unitWords    = strings.Fields("s sec secs seconds ms millis us micros ns nanos unix utc")
	moneyWords   = strings.Fields("price amount cost revenue fee tax discount salary balance fare tip")
	codeWords    = strings.Fields("status code type kind level class category group tier grade priority severity rank version flag " +
		"year quarter month week weekday day hour minute port zip postcode number num no phone fips")
	// labelWords name text, unless every value is a plain integer: version 1.10 is not 1.1, and code 1E5 is not 100000.
	labelWords      = strings.Fields("version release code sku zip postcode phone id uid")
	coordinateWords = strings.Fields("lat latitude lon lng longitude")
	// gaugeWords name values that also get avg and max measures.
	gaugeWords = strings.Fields("latency duration delay ms seconds secs age score rating rate ratio percent pct temperature temp speed")
)

var (
	// idSuffixPattern matches names such as userid and orderid. nonIDSuffixPattern excludes English words.
	idSuffixPattern    = regexp.MustCompile(`^\pL{2,}id$`)
	nonIDSuffixPattern = regexp.MustCompile(`(paid|bid|valid|void|grid|acid|fluid|liquid|solid|rapid|humid|hybrid|covid|^aid|^mid)$`)
)

var nameWordPattern = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+`)

// column is a sampled field and the column that is proposed for it.
type column struct {
	cubefile.Column
	field         decode.Field
	values        vector.DictionaryColumn // as text
	distinctTexts [][]byte
	nonNullCount  int
}

func newColumn(name string, field decode.Field, values vector.DictionaryColumn) *column {
	c := &column{Column: cubefile.Column{Name: name, Path: field.Path, Field: field.Number}, field: field, values: values}
	for code := range values.Values.Len() {
		if !values.Values.IsNull(code) {
			c.distinctTexts = append(c.distinctTexts, values.Values.GetText(code))
		}
	}
	c.countNonNulls(func([]byte) bool { return true })
	return c
}

func (c *column) countNonNulls(isValue func(text []byte) bool) {
	c.nonNullCount = 0
	for _, code := range c.values.Codes {
		if !c.values.Values.IsNull(int(code)) && isValue(c.values.Values.GetText(int(code))) {
			c.nonNullCount++
		}
	}
}

// retainTexts replaces distinctTexts by retained, the texts that are not NULL in the column's type.
func (c *column) retainTexts(retained [][]byte) {
	if len(retained) < len(c.distinctTexts) {
		c.distinctTexts = retained
		c.countNonNulls(func(text []byte) bool { return !decode.IsMissing(text) })
	}
}

// listWords returns the words of the name in lower case. There is at least one, which may be empty.
func (c *column) listWords() []string {
	words := nameWordPattern.FindAllString(c.Name, -1)
	if len(words) == 0 {
		return []string{""}
	}
	return strings.Split(strings.ToLower(strings.Join(words, " ")), " ")
}

func (c *column) getLastWord() string {
	words := c.listWords()
	return words[len(words)-1]
}

// getLastWordBeforeUnit returns ts for ts_ms.
func (c *column) getLastWordBeforeUnit() string {
	words := c.listWords()
	for len(words) > 1 && slices.Contains(unitWords, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words[len(words)-1]
}

func (c *column) hasTimeName() bool {
	return c.hasLastWordIn(timeWords, instantWords) || slices.Contains(slices.Concat(timeWords, instantWords), c.getLastWordBeforeUnit())
}

func (c *column) hasIDName() bool {
	last := c.getLastWord()
	return c.hasLastWordIn(keyWords) || c.listWords()[0] == "id" || idSuffixPattern.MatchString(last) && !nonIDSuffixPattern.MatchString(last)
}

// isNumericTime reports whether a numeric column holds timestamps: by its name, or because most values are epoch times
// in a narrow range, which amounts of that magnitude are not.
func (c *column) isNumericTime() bool {
	if slices.Contains(instantWords, c.getLastWordBeforeUnit()) {
		return true
	}
	var instants []float64
	isInstant := newEpochPredicate(vector.Parser{Type: timestampType})
	for _, text := range c.distinctTexts {
		if n, err := strconv.ParseFloat(string(text), 64); err == nil && n > 1e8 && isInstant(text) {
			instants = append(instants, n)
		}
	}
	if 2*len(instants) <= len(c.distinctTexts) {
		return false
	}
	const maxRatio = 1.25 // about ten years
	return c.hasTimeName() || len(instants) > 1 && !c.hasLastWordIn(moneyWords) && slices.Max(instants) < maxRatio*slices.Min(instants)
}

// hasOnlyIntegers is also true of 7.0, as pandas writes an integer in a column that has NULLs.
func (c *column) hasOnlyIntegers() bool {
	return c.Type.Kind == vector.Int || c.Type.IsNumber() && matchAll(c.distinctTexts, newParsePredicate(vector.Parser{Type: vector.Type{Kind: vector.Int}}))
}

func (c *column) hasLastWordIn(vocabularies ...[]string) bool {
	return slices.Contains(slices.Concat(vocabularies...), c.getLastWord())
}

func (c *column) isTime() bool { return c.Type.Kind == vector.Timestamp || c.Type.Kind == vector.Date }

// isID reports whether the column has an ID's name, or integers that are consecutive or in a narrow range far from zero.
func (c *column) isID() bool {
	if c.hasIDName() {
		return c.Type.IsText() || c.hasOnlyIntegers()
	}
	if c.Type.Kind != vector.Int || c.hasLastWordIn(idWords) {
		return c.hasLastWordIn(idWords) && (c.Type.IsText() || c.Type.Kind == vector.Int)
	}
	minValue, maxValue := math.Inf(1), math.Inf(-1)
	for _, text := range c.distinctTexts {
		n, _ := strconv.ParseFloat(string(text), 64) // 0 if it has thousands separators, which no ID has
		minValue, maxValue = min(minValue, n), max(maxValue, n)
	}
	isSequence := len(c.distinctTexts) == c.nonNullCount && maxValue-minValue == float64(c.nonNullCount-1)
	return c.nonNullCount >= minSignificantCount && (isSequence || maxValue > minValue && minValue > 100*(maxValue-minValue))
}

// isLongText reports whether the values are too long to be labels.
func (c *column) isLongText() bool {
	const maxMeanLabelLength = 64
	return len(c.values.Values.Text) > maxMeanLabelLength*len(c.distinctTexts)
}

func (c *column) formatCardinality() string {
	if len(c.distinctTexts) == 1 {
		return "1 value"
	}
	return fmt.Sprint(humanize.Comma(int64(len(c.distinctTexts))), " values")
}

// markUnused makes the column a comment in the cube file, with reason.
func (c *column) markUnused(reason string) { c.Unused, c.Comment = true, reason }

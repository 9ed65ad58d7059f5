package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

const (
	// The maximum cardinality of a dimension, and of one that is an ID.
	maxDimensionCardinality, maxIDCardinality = 1000, 100
	// With fewer values than minSignificantCount, whether they repeat is not significant.
	minSignificantCount = 100

	// The maximum number of columns in each role. Distinct counts are by far the largest measures.
	maxDimensions, maxSums, maxDistinctCounts = 14, 16, 3
)

type role int

const (
	roleNone role = iota
	roleDimension
	roleSum
	roleDistinctCount
)

var nonEventTimePattern = regexp.MustCompile(`(?i)birth|dob|expir|due|until|valid`)

// chooseEventTime picks the event time, which every event must have, and returns its grains.
func (p *proposer) chooseEventTime(isTopic bool) []*column {
	times := slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool {
		return !c.isTime() || c.nonNullCount < p.table.EventCount || nonEventTimePattern.MatchString(c.Name)
	})
	if len(times) == 0 && isTopic {
		p.AddNote("No field has a time in every event, so day_start and hour_start come from Kafka's timestamps.")
		return []*column{p.newGrainColumn(nil, cube.Day), p.newGrainColumn(nil, cube.Hour)}
	} else if len(times) == 0 {
		return nil
	}
	c := slices.MinFunc(times, func(a, b *column) int {
		return cmp.Or(cmp.Compare(b.Type.Kind, a.Type.Kind), compareTrueFirst(a.hasTimeName(), b.hasTimeName()), len(a.Path)-len(b.Path))
	})
	grains := []*column{p.newGrainColumn(c, cube.Day)}
	if c.Type.Kind == vector.Timestamp {
		grains = append(grains, p.newGrainColumn(c, cube.Hour))
	}
	p.TimeColumn, c.Type = c.Name, timestampType
	return grains
}

// compareTrueFirst orders true before false.
func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// newGrainColumn returns the time column c truncated to g. If c is nil, the result has a single value.
func (p *proposer) newGrainColumn(c *column, g cube.Grain) *column {
	starts, codes := dict.NewInterner(vector.Type{}), make([]uint32, p.table.EventCount)
	if c == nil {
		starts.InternNull()
	} else {
		convert := vector.Parser{Type: timestampType, Format: c.Format}.NewConversion()
		for row, code := range c.values.Codes {
			micros, _ := convert(c.values.Values.GetText(int(code))) // it succeeded when the type was inferred
			codes[row] = starts.InternText(fmt.Append(nil, g.GetBucketStart(micros, time.UTC)))
		}
	}
	return &column{Column: cubefile.Column{Name: g.GetDimensionName()}, values: vector.DictionaryColumn{Values: starts.GetValues(), Codes: codes}}
}

// chooseRoles sets the measures, and returns the dimensions: those with the most values first.
func (p *proposer) chooseRoles(hasGrains bool) []*column {
	columnsByRole := map[role][]*column{}
	for _, c := range p.columns {
		if !c.Unused && c.Name != p.TimeColumn {
			r := p.inferRole(c)
			columnsByRole[r] = append(columnsByRole[r], c)
		}
	}
	for _, c := range p.selectTopColumns(columnsByRole[roleSum], maxSums, "a measure") {
		if p.addMeasure("sum(%s)", c, ""); c.hasLastWordIn(gaugeWords) {
			p.addMeasure("avg(%s)", c, "")
			p.addMeasure("max(%s)", c, "")
		}
	}
	for _, c := range p.selectTopColumns(columnsByRole[roleDistinctCount], maxDistinctCounts, "a distinct count") {
		p.addMeasure("count(distinct %s)", c, c.formatCardinality())
	}
	dimensions := p.selectTopColumns(columnsByRole[roleDimension], maxDimensions, "a dimension")
	others := slices.Concat(columnsByRole[roleNone], columnsByRole[roleDistinctCount], columnsByRole[roleSum])
	if hasGrains { // a cube with grains and a timestamp column must have time.column
		others = slices.DeleteFunc(others, (*column).isTime)
	}
	if len(dimensions) == 0 && len(others) > 0 && (!hasGrains || p.TimeColumn == "") {
		c := slices.MinFunc(others, func(a, b *column) int { return len(a.distinctTexts) - len(b.distinctTexts) })
		c.Unused, c.Comment, dimensions = false, "", []*column{c}
		p.AddNote("No field looks like a dimension. %s was chosen because it has the fewest values.", c.Name)
	}
	slices.SortStableFunc(dimensions, func(a, b *column) int { return len(b.distinctTexts) - len(a.distinctTexts) })
	return dimensions
}

// inferRole marks c unused if it returns roleNone.
func (p *proposer) inferRole(c *column) role {
	cardinality, isID := len(c.distinctTexts), c.isID()
	switch {
	case c.isTime() && p.TimeColumn == "" && c.nonNullCount < p.table.EventCount:
		p.AddNote("%s is not the event time, since the events that lack it would be rejected: %d in the sample.", c.Name, p.table.EventCount-c.nonNullCount)
		fallthrough
	case c.isTime():
		c.markUnused("a time, " + c.formatCardinality())
	case c.Type.IsNumber() && !c.hasIDName() && c.isNumericTime():
		c.markUnused("may be a time, " + c.formatCardinality())
	case c.hasLastWordIn(coordinateWords) && c.Type.IsNumber():
		c.markUnused("a coordinate")
	case c.Type.IsNumber() && !isID && (!c.hasLastWordIn(codeWords) || !c.hasOnlyIntegers()):
		return roleSum
	case cardinality == 1 && c.nonNullCount == p.table.EventCount && c.nonNullCount >= minSignificantCount:
		c.markUnused("the same in every event of the sample")
	case cardinality == c.nonNullCount && cardinality >= minSignificantCount:
		c.markUnused("different in every event")
	case isID && (cardinality > maxIDCardinality || 4*cardinality > c.nonNullCount):
		return roleDistinctCount
	case c.isLongText():
		c.markUnused("long text")
	case cardinality > maxDimensionCardinality || cardinality >= minSignificantCount && 2*cardinality > c.nonNullCount:
		c.markUnused(c.formatCardinality() + ": too many for a dimension")
	default:
		return roleDimension
	}
	return roleNone
}

// selectTopColumns returns up to maxCount columns in their original order, and marks the rest unused. It prefers those
// with a value in most events, and then text to numbers.
func (p *proposer) selectTopColumns(columns []*column, maxCount int, role string) []*column {
	isDense := func(c *column) bool { return 2*c.nonNullCount > p.table.EventCount }
	ranked := slices.SortedStableFunc(slices.Values(columns), func(a, b *column) int {
		return cmp.Or(compareTrueFirst(isDense(a), isDense(b)), compareTrueFirst(!a.Type.IsNumber(), !b.Type.IsNumber()))
	})
	for _, c := range ranked[min(maxCount, len(ranked)):] {
		c.markUnused(c.formatCardinality() + ": could be " + role + " too")
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.Unused })
}

func (p *proposer) addMeasure(call string, c *column, comment string) {
	p.Measures = append(p.Measures, cubefile.Item{Text: fmt.Sprintf(call, cubefile.QuoteIdentifier(c.Name)), Comment: comment})
}

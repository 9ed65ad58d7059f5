package file

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"streamcube/cube"
	"streamcube/ingest/decode"
	"streamcube/internal/vector"
)

// InferCSVDialect infers the separator, header and decimal mark of text from its first rows, without a cube.
// declareFields is as in Sampler. The second result is the offset of the first data row.
func InferCSVDialect(text []byte, newline byte, mayHaveHeader bool, declareFields func([]decode.Field) *cube.Cube) (*decode.CSVLayout, int) {
	rows, fieldCount := splitRows(text, newline)
	firstIndex := slices.IndexFunc(rows, func(row headerCandidate) bool { return 2*row.matchCount > fieldCount })
	header, start := decode.CSVHeader{Separator: ',', Names: make([]string, fieldCount)}, 0
	if firstIndex >= 0 {
		header.Separator = rows[firstIndex].Separator
		if mayHaveHeader && isHeader(rows[firstIndex], rows[firstIndex+1:]) {
			header, start = rows[firstIndex].CSVHeader, skipUnderline(text, rows[firstIndex].end, newline)
		}
	}
	dialect := &decode.CSVLayout{Separator: header.Separator, Header: header, ColumnsByField: make([][]int, len(header.Names))}
	fields := newHeaderFields(header.Names, start > 0)
	declared := declareFields(fields)
	for column, c := range declared.Columns {
		i := slices.IndexFunc(fields, func(f decode.Field) bool { return f.Path[0] == c.Path[0] })
		dialect.ColumnsByField[i] = []int{column}
	}
	dialect.Cube = newNumericCube(declared)
	dialect.DetectDecimalMark(iterateFirstRows(text[start:], dialect.Separator, newline, decimalMarkSampleRows))
	dialect.Cube = declared
	return dialect, start
}

// newHeaderFields leaves a duplicated name empty, since a load would fail on it.
func newHeaderFields(names []string, hasHeader bool) (fields []decode.Field) {
	for i, name := range names[:min(len(names), MaxSampleFields)] {
		switch {
		case !hasHeader:
			fields = append(fields, decode.Field{Path: []string{fmt.Sprint("column_", i+1)}, Number: i + 1})
		case slices.Index(names, name) < i || slices.Contains(names[i+1:], name):
			fields = append(fields, decode.Field{Path: []string{""}})
		default:
			fields = append(fields, decode.Field{Path: []string{name}})
		}
	}
	return fields
}

func newNumericCube(c *cube.Cube) *cube.Cube {
	return &cube.Cube{Columns: slices.Repeat([]cube.Column{{Type: vector.Type{Kind: vector.Float}}}, len(c.Columns))}
}

// splitRows splits the first rows at the separator that gives the most of them the same number
// of fields, and returns that number. In each row, matchCount counts the fields that are not empty.
func splitRows(text []byte, newline byte) (best []headerCandidate, fieldCount int) {
	bestVotes := 0
	for _, separator := range listSeparatorCandidates(text, newline) {
		var rows []headerCandidate
		votes, end := map[int]int{}, 0
		for row := range iterateFirstRows(text, separator, newline, 2*maxHeaderSearchRows) {
			h := headerCandidate{CSVHeader: decode.ParseCSVHeader(row, separator), matchCount: countValues(row, separator)}
			rowFieldCount := max(decode.CountFields(row, separator), 1)
			end += len(row)
			h.end = end
			if rows = append(rows, h); h.matchCount == 0 {
				continue
			}
			if votes[rowFieldCount]++; cmp.Or(min(rowFieldCount, 2)-min(fieldCount, 2), votes[rowFieldCount]-bestVotes, rowFieldCount-fieldCount) > 0 {
				best, fieldCount, bestVotes = nil, rowFieldCount, votes[rowFieldCount]
			}
		}
		if best == nil {
			best = rows
		}
	}
	return best, fieldCount
}

// isHeader reports whether row has a name above a number or a time, or has periods as names.
// Failing that, it is data if it has a number or a time, or if its values recur below it.
func isHeader(row headerCandidate, below []headerCandidate) bool {
	for i, name := range row.Names {
		if len(below) > 0 && i < len(below[0].Names) && isNumberOrTime(below[0].Names[i]) &&
			!isNumberOrTime(name) && !decode.IsMissing([]byte(name)) {
			return true
		}
	}
	if slices.ContainsFunc(row.Names, isNumberOrTime) {
		return hasPeriodNames(row, below)
	}
	recurrenceCount := 0
	for i, name := range row.Names {
		recurrenceCount += countFieldMatches(below, i, func(text string) bool { return text == name && name != "" })
	}
	for _, other := range below {
		if slices.Equal(other.Names, row.Names) { // concatenated files repeat their header
			recurrenceCount -= row.matchCount
		}
	}
	return recurrenceCount < 2
}

// hasPeriodNames reports whether the numbers in row are several years, months or days, above fields of other values, as in a pivot table.
func hasPeriodNames(row headerCandidate, below []headerCandidate) bool {
	periodCount := 0
	for i, name := range row.Names {
		if !isNumberOrTime(name) {
			continue
		}
		if periodCount++; !isPeriod(name) || 2*countFieldMatches(below, i, isNumberOrTime) <= len(below) || 4*countFieldMatches(below, i, isPeriod) > len(below) {
			return false
		}
	}
	return periodCount > 1
}

// countFieldMatches counts the rows whose field at index satisfies isMatch.
func countFieldMatches(rows []headerCandidate, index int, isMatch func(string) bool) (count int) {
	for _, row := range rows {
		if index < len(row.Names) && isMatch(row.Names[index]) {
			count++
		}
	}
	return count
}

var (
	isNumberOrTime = regexp.MustCompile(`^[+-]?\d[\d+.,:/ TZ-]*$`).MatchString
	isPeriod       = regexp.MustCompile(`^(19|20)\d\d([/-]\d\d?){0,2}$`).MatchString
)

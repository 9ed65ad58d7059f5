package file

import (
	"math"
	"slices"

	"streamcube/ingest"
	"streamcube/ingest/decode"
)

// totalsAccumulator compares each labelled row with the sums of the rows above it.
type totalsAccumulator struct {
	dialect    *decode.CSVLayout
	labelField int   // -1 if the row at lastLine has no label
	lastLine   int64 // of the last row that may hold totals

	numbers []float64 // of the current row, by field
	// The sums of every row, of those with no label, and of those since the last label.
	allSums, unlabelledSums, groupSums fieldSums
	// The labelled rows below several others, and how many of them are sums. Unless most are, subtotals has coincidences.
	labelCount, matchCount int
	isBelowTotals          bool
	totals, subtotals      map[int64]error
}

func (a *totalsAccumulator) addRecord(record *ingest.Record) bool {
	row, ok := record.Row.(*decode.CSVRow)
	if !ok {
		return true
	}
	hasLabel, hasNumber, valueCount := false, false, 0
	a.numbers = a.numbers[:0]
	for fields := decode.NewFieldScanner(row.Text, a.dialect.Separator); fields.Next(); valueCount += min(len(fields.Text), 1) {
		hasLabel = hasLabel || len(a.numbers) == a.labelField && isTotalsLabel(fields.Text)
		number := parseNumber(a.dialect, fields.Text)
		a.numbers, hasNumber = append(a.numbers, number), hasNumber || !math.IsNaN(number)
	}
	switch {
	case a.labelField < 0 && record.Offset == a.lastLine:
		if matchCount, numberCount := a.allSums.countMatches(a.numbers); a.allSums.rowCount >= minRowsAboveUnlabelledTotals && matchCount > 0 && matchCount == numberCount {
			a.totals[record.Offset] = errTotals
		}
	case hasLabel:
		isTotals := a.unlabelledSums.isTotalsRow(a.numbers) || a.allSums.isTotalsRow(a.numbers) || isBareLabel(a.dialect, row.Text)
		if a.isBelowTotals = isTotals && record.Offset == a.lastLine; a.isBelowTotals {
			a.totals[record.Offset] = errTotals
		}
		isSum := isTotals || a.groupSums.isTotalsRow(a.numbers)
		if isSum {
			a.subtotals[record.Offset] = errTotals
		}
		if a.groupSums.rowCount > 1 {
			if a.labelCount++; isSum {
				a.matchCount++
			}
		}
		a.groupSums = fieldSums{}
	case a.isBelowTotals && !hasNumber && valueCount == 1:
		a.totals[record.Offset] = errFootnote
	default:
		a.isBelowTotals = false
		a.unlabelledSums.addRow(a.numbers)
		a.groupSums.addRow(a.numbers)
	}
	a.allSums.addRow(a.numbers)
	return true
}

// fieldSums has the sum of each field of some rows.
type fieldSums struct {
	rowCount int
	fields   []struct{ sum, absoluteSum float64 }
}

func (s *fieldSums) addRow(numbers []float64) {
	s.rowCount++
	if len(numbers) > len(s.fields) {
		s.fields = slices.Grow(s.fields, len(numbers))[:len(numbers)]
	}
	for i, number := range numbers {
		if !math.IsNaN(number) {
			s.fields[i].sum += number
			s.fields[i].absoluteSum += math.Abs(number)
		}
	}
}

// isTotalsRow reports whether one of numbers is its field's sum, or the row count below a field of text.
// Below a single row all must be, since two rows of data often share a value.
func (s *fieldSums) isTotalsRow(numbers []float64) bool {
	matchCount, numberCount := s.countMatches(numbers)
	return matchCount > 0 && (s.rowCount > 1 || matchCount == numberCount)
}

func (s *fieldSums) countMatches(numbers []float64) (matchCount, numberCount int) {
	const floatError = 1e-9
	for i, field := range s.fields[:min(len(numbers), len(s.fields))] {
		if math.IsNaN(numbers[i]) {
			continue
		}
		numberCount++
		if field.absoluteSum == 0 && numbers[i] == float64(s.rowCount) ||
			field.absoluteSum > 0 && math.Abs(numbers[i]-field.sum) <= totalsTolerance*math.Abs(field.sum)+floatError*field.absoluteSum {
			matchCount++
		}
	}
	return matchCount, numberCount
}

package file

import (
	"regexp"

	"streamcube/ingest/decode"
)

var (
	hasCommaBetweenDigits = regexp.MustCompile(`\d,\d`).Match
	isNumberWithComma     = regexp.MustCompile(`^[+-]?\d[\d.\pZ']*(,\d{3})*,\d+(\.\d+)?([eE][+-]?\d+)?$`).Match
)

// listSeparatorCandidates returns all separators, or only the one that leaves the commas of the first rows inside numbers.
func listSeparatorCandidates(text []byte, newline byte) []byte {
	for _, separator := range []byte(separators) {
		if separator != ',' && separatesNumbersWithCommas(text, separator, newline) {
			return []byte{separator}
		}
	}
	return []byte(separators)
}

// separatesNumbersWithCommas reports whether separator splits the first rows into the same number of fields,
// of which those with a comma between digits are numbers, and there are such fields.
func separatesNumbersWithCommas(text []byte, separator, newline byte) (hasNumber bool) {
	expectedCount := 0
	for row := range iterateFirstRows(text, separator, newline, maxHeaderSearchRows) {
		if isBlankRow(row, separator) {
			continue
		}
		count := 0
		for fields := decode.NewFieldScanner(row, separator); fields.Next(); count++ {
			if hasCommaBetweenDigits(fields.Text) {
				if hasNumber = isNumberWithComma(fields.Text); !hasNumber {
					return false
				}
			}
		}
		if count < 2 || expectedCount > 0 && count != expectedCount {
			return false
		}
		expectedCount = count
	}
	return hasNumber
}

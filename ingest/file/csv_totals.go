package file

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"streamcube/ingest/decode"
)

const (
	// The search for a totals row covers the last maxFooterRows numeric rows in a file's last footerBytes.
	footerBytes, maxFooterRows = 4 << 10, 3
	// totalsTolerance is relative, and allows for a spreadsheet that rounds each number that it saves.
	totalsTolerance = 0.005
	// With fewer rows than minRowsAboveUnlabelledTotals, a row of data often equals their sum.
	minRowsAboveUnlabelledTotals = 3
)

var (
	errTotals     = errors.New("the row holds the totals of the rows above, which would count twice: delete it")
	errFootnote   = errors.New("the row is a note below the totals: delete it")
	errPipeTotals = errors.New("the row may hold the totals of the rows above, which a pipe cannot read again to check: " +
		"delete it, or load a file")

	totalsWords = strings.Fields("total totals sum subtotal sub-total totalt totale totaal totaux summe gesamt gesamtsumme gesamtergebnis " +
		"summa suma soma razem celkem yhteensä toplam итого всего 合計 合计 总计 總計 総計 합계")
)

// totalsFinder distinguishes a totals row from data with the same label, by adding up the rows above it.
// It does so only for a file that has such a label near its end, or a last row of only numbers, so others are read once.
type totalsFinder struct {
	file          *openedFile
	framer        csvFramer
	initialReader framedReader // before its first call
}

// findTotals returns the cause of rejection of the lines at the end of a file that are not data.
func (f totalsFinder) findTotals(tail unframedBuffer) (map[int64]error, error) {
	line, labelField := f.findLabel(tail)
	if labelField < 0 {
		if line = f.findUnlabelledRow(tail); line == 0 {
			return nil, nil
		}
	}
	sums := totalsAccumulator{dialect: f.framer.CSVLayout, labelField: labelField, lastLine: line, totals: map[int64]error{}, subtotals: map[int64]error{}}
	reader := f.initialReader
	switch reader.framer, f.framer.tracker = &f.framer, &(chunkTracker{}); {
	case tail.firstRecord.Offset == reader.pending.firstRecord.Offset:
		reader.pending = tail
	case f.file.pipe != nil && labelField < 0:
		return nil, nil
	case f.file.pipe != nil:
		return map[int64]error{line: errPipeTotals}, nil
	default:
		defer f.file.bytesRead.Store(f.file.bytesRead.Load())
		reader.blocks = f.file.startReadAhead(f.file.ctx, math.MaxInt64)
	}
	for {
		chunk, err := reader.readChunk(f.file.ctx, math.MaxInt)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		chunk.Records(sums.addRecord)
	}
	if 2*sums.matchCount > sums.labelCount {
		maps.Copy(sums.totals, sums.subtotals)
	}
	if lines := slices.Sorted(maps.Keys(sums.totals)); len(lines) > 0 && lines[0] < tail.firstRecord.Offset {
		return nil, &lineError{lines[0], errTotals} // the row was already yielded as data
	}
	return sums.totals, nil
}

// findLabel returns the line of the footer's last row that has a totals label and a number, or only
// such a word, and the index of the label's field. The index is -1 if there is no such row.
func (f totalsFinder) findLabel(tail unframedBuffer) (line int64, labelField int) {
	lines := bytes.Split(tail.text[max(len(tail.text)-footerBytes, 0):], []byte{tail.newline})
	numericRowCount := 0
	for i, text := range slices.Backward(lines) {
		hasNumber, labelField := false, -1
		for field, fields := 0, decode.NewFieldScanner(text, f.framer.Separator); fields.Next(); field++ {
			if labelField < 0 && isTotalsLabel(fields.Text) {
				labelField = field
			}
			hasNumber = hasNumber || !math.IsNaN(parseNumber(f.framer.CSVLayout, fields.Text))
		}
		if labelField >= 0 && (hasNumber || isBareLabel(f.framer.CSVLayout, text)) {
			return tail.firstRecord.Offset + int64(bytes.Count(tail.text, []byte{tail.newline})-(len(lines)-1-i)), labelField
		}
		if hasNumber {
			if numericRowCount++; numericRowCount == maxFooterRows {
				break
			}
		}
	}
	return 0, -1
}

// findUnlabelledRow returns the line of the last row if it has only numbers, empty fields and pandas' label "All",
// and lacks a value that every other row of the footer has. Otherwise it returns 0.
func (f totalsFinder) findUnlabelledRow(tail unframedBuffer) (line int64) {
	text := bytes.TrimRight(tail.text, separators+whitespace)
	lines := bytes.Split(tail.text[max(len(text)-footerBytes, 0):], []byte{tail.newline})
	lines = slices.DeleteFunc(lines, func(row []byte) bool { return isBlankRow(row, f.framer.Separator) })
	if len(lines) < 2 {
		return 0
	}
	isAbsent := func(text []byte) bool { return len(text) == 0 || string(text) == "All" }
	var absentFields []int
	for field, fields := 0, decode.NewFieldScanner(lines[len(lines)-1], f.framer.Separator); fields.Next(); field++ {
		if isAbsent(fields.Text) {
			absentFields = append(absentFields, field)
		} else if math.IsNaN(parseNumber(f.framer.CSVLayout, fields.Text)) {
			return 0
		}
	}
	for _, row := range lines[1 : len(lines)-1] { // the first may be partial
		for field, fields := 0, decode.NewFieldScanner(row, f.framer.Separator); len(absentFields) > 0 && fields.Next(); field++ {
			if isAbsent(fields.Text) {
				absentFields = slices.DeleteFunc(absentFields, func(absent int) bool { return absent == field })
			}
		}
	}
	if len(absentFields) == 0 {
		return 0
	}
	return tail.firstRecord.Offset + int64(bytes.Count(text, []byte{tail.newline}))
}

// isBareLabel reports whether a row of several fields has only a totals word, as when its formulas were saved without values.
func isBareLabel(dialect *decode.CSVLayout, row []byte) bool {
	word := bytes.Trim(row, separators+whitespace+`":`)
	return len(dialect.ColumnsByField) > 1 && slices.Contains(totalsWords, strings.ToLower(string(word)))
}

// isTotalsLabel reports whether a field starts or ends with one of totalsWords, as "Grand total:" does.
func isTotalsLabel(text []byte) bool {
	words := strings.Fields(strings.ToLower(string(bytes.Trim(text, ":*"))))
	return len(words) > 0 && (slices.Contains(totalsWords, words[0]) || slices.Contains(totalsWords, words[len(words)-1]))
}

// parseNumber returns NaN for a field that is not a number.
func parseNumber(dialect *decode.CSVLayout, text []byte) float64 {
	plain, err := dialect.NormalizeNumber(text)
	if err != nil { // the mark is ambiguous; the sums still match if it is removed from every row
		plain = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(","), nil), []byte("."), nil)
	}
	if len(plain) > 0 && plain[0] <= '9' {
		if number, err := strconv.ParseFloat(string(plain), 64); err == nil {
			return number
		}
	}
	return math.NaN()
}

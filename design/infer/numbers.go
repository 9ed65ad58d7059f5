package infer

import (
	"bytes"
	"fmt"
	"slices"

	"streamcube/internal/vector"
)

const (
	// minScale is the minimum scale of a proposed decimal, since later values may have a larger scale than the sample.
	minScale = 6
	// minIntegerDigits is the number of digits reserved before the decimal point, unless the sample needs them after it.
	minIntegerDigits = 6
	// maxTextScale is the largest scale at which a number in text is treated as a decimal, not as a formatted float.
	maxTextScale = vector.MaxPrecision - minIntegerDigits
	// maxFloatDigits is the maximum number of significant digits in a formatted float64.
	maxFloatDigits = 17
)

// digitCounts holds the maximum digit counts of a column's numbers.
type digitCounts struct {
	integerDigits, scale int
	// requiredScale and significantDigits exclude the trailing zeros of a fraction.
	requiredScale, significantDigits int
	hasExponent                      bool
}

func (p *proposer) inferNumberType(c *column, texts [][]byte) {
	maxDigits, nonNumbers := p.measureNumbers(texts)
	switch isDecimal := c.field.IsTyped && c.field.Kind == vector.Decimal; {
	case len(nonNumbers) > 0:
		p.noteTextFallback(c, texts, nonNumbers)
	case !c.field.IsTyped && c.hasLastWordIn(labelWords) && (maxDigits.requiredScale > 0 || maxDigits.hasExponent):
	case c.hasLastWordIn(timeWords) && matchAll(texts, isSpreadsheetDay):
		c.markUnused("days since 1899, as a spreadsheet counts them")
		p.AddNote("%s is left out: %s looks like a spreadsheet's date without its format. Format the column as dates there, and save it again.",
			c.Name, vector.QuotePrefix(texts[0]))
	case maxDigits.scale == 0 && !maxDigits.hasExponent:
		p.inferIntegerType(c, texts, maxDigits)
	case !isDecimal && (maxDigits.hasExponent || maxDigits.significantDigits <= maxFloatDigits && (maxDigits.requiredScale > maxTextScale || maxDigits.requiredScale > minScale && !maxDigits.fitsDecimal())):
		c.Type.Kind = vector.Float
	case maxDigits.hasExponent || !maxDigits.fitsDecimal():
		p.excludeWideNumber(c)
	case isDecimal:
		p.setDecimal(c, maxDigits, maxDigits.scale)
	default:
		p.setDecimal(c, maxDigits, max(maxDigits.scale, minScale))
	}
}

func (d digitCounts) fitsDecimal() bool {
	return d.integerDigits+d.requiredScale <= vector.MaxPrecision
}

func (p *proposer) excludeWideNumber(c *column) {
	c.markUnused(fmt.Sprintf("needs more than %d digits", vector.MaxPrecision))
	p.AddNote("%s is left out: its values need more than the %d digits of a decimal column. To sum it with rounding, "+
		"give it the type float, or a decimal with a smaller scale.", c.Name, vector.MaxPrecision)
}

// noteTextFallback adds a note on why a column whose values are mostly numbers or times is a string.
func (p *proposer) noteTextFallback(c *column, texts, nonNumbers [][]byte) {
	const maxTimeParseCount = 100 // a failed timestamp parse is slow
	const mixedTypesNote = "%s stays text because of values such as %s, though most are %s. With that type, such events would be rejected."
	isTime, firstTexts := newParsePredicate(vector.Parser{Type: timestampType}), texts[:min(len(texts), maxTimeParseCount)]
	switch {
	case p.table.CSV != nil && matchAll(nonNumbers, p.isAmbiguous):
		p.AddNote("%s stays text, since the sample does not show whether %s has thousands or decimals.", c.Name, vector.QuotePrefix(nonNumbers[0]))
	case matchAll(nonNumbers, hasCurrencySign):
		p.AddNote("%s stays text, since %s has a currency sign. To sum it, save the amounts as plain numbers.", c.Name, vector.QuotePrefix(nonNumbers[0]))
	case c.hasLastWordIn(idWords, codeWords):
	case 4*len(nonNumbers) < len(texts):
		p.AddNote(mixedTypesNote, c.Name, vector.QuotePrefix(nonNumbers[0]), "numbers")
	case !slices.ContainsFunc(firstTexts, isNumber) && 4*len(slices.DeleteFunc(slices.Clone(firstTexts), isTime)) < len(firstTexts):
		if i := slices.IndexFunc(texts, func(text []byte) bool { return !isTime(text) }); i >= 0 {
			p.AddNote(mixedTypesNote, c.Name, vector.QuotePrefix(texts[i]), "timestamps")
		}
	}
}

// inferIntegerType proposes a decimal for money, even if the sample has no fractions. An untyped number beyond 64 bits
// is an ID, and stays a string.
func (p *proposer) inferIntegerType(c *column, texts [][]byte, maxDigits digitCounts) {
	switch {
	case !c.field.IsTyped && c.hasLastWordIn(moneyWords) && !c.hasIDName() && maxDigits.integerDigits+minScale <= vector.MaxPrecision:
		p.setDecimal(c, maxDigits, minScale)
	case maxDigits.integerDigits <= vector.MaxPrecision || matchAll(texts, newParsePredicate(vector.Parser{Type: vector.Type{Kind: vector.Int}})):
		c.Type.Kind = vector.Int
	}
}

// setDecimal gives a column the scale nearest to preferredScale with which it holds every sampled value exactly.
func (p *proposer) setDecimal(c *column, maxDigits digitCounts, preferredScale int) {
	scale := max(min(preferredScale, vector.MaxPrecision-max(maxDigits.integerDigits, minIntegerDigits)), maxDigits.requiredScale)
	c.Type = vector.Type{Kind: vector.Decimal, Precision: vector.MaxPrecision, Scale: uint8(scale)}
	if scale < preferredScale {
		p.AddNote("%s is %s, since a column has at most %d digits. That holds the sample exactly. A later value that is larger is rejected, "+
			"and one with more decimal places is rounded, which `status` counts.", c.Name, c.Type, vector.MaxPrecision)
	} else if !c.field.IsTyped {
		c.Comment = fmt.Sprintf("more than %d decimal places would be rounded", scale)
	}
}

// measureNumbers also returns the texts that are not numbers.
func (p *proposer) measureNumbers(texts [][]byte) (maxDigits digitCounts, nonNumbers [][]byte) {
	for i, text := range texts {
		plain := text
		if p.table.CSV != nil {
			plain, _ = p.table.CSV.NormalizeNumber(text) // nil if it is ambiguous
		}
		if parts := plainNumberPattern.FindSubmatch(plain); parts != nil && isNumber(plain) {
			integerPart, fraction := bytes.TrimLeft(parts[1], "0"), bytes.TrimRight(parts[2], "0")
			maxDigits = digitCounts{
				integerDigits: max(maxDigits.integerDigits, len(integerPart)), scale: max(maxDigits.scale, len(parts[2])), requiredScale: max(maxDigits.requiredScale, len(fraction)),
				significantDigits: max(maxDigits.significantDigits, len(bytes.TrimLeft(slices.Concat(integerPart, fraction), "0"))), hasExponent: maxDigits.hasExponent || len(parts[3]) > 0,
			}
		} else if nonNumbers = append(nonNumbers, text); i >= 100 && 2*len(nonNumbers) > i {
			return maxDigits, append(nonNumbers, texts[i:]...)
		}
	}
	return maxDigits, nonNumbers
}

func (p *proposer) isAmbiguous(text []byte) bool {
	_, err := p.table.CSV.NormalizeNumber(text)
	return err != nil
}

package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"streamcube/internal/vector"
)

// maxTextBytes limits the result of a text function, so that nested calls cannot exhaust memory.
const maxTextBytes = 1 << 20

var errTextLength = fmt.Errorf("text result is too long: the limit is %d bytes", maxTextBytes)

const text, integer = vector.String, vector.Int

var textFunctions = overloadTable{
	"lower":            {newOverload(Text, newTextKernel(strings.ToLower), text)},
	"upper":            {newOverload(Text, newTextKernel(strings.ToUpper), text)},
	"initcap":          {newOverload(Text, newTextKernel(capitalizeWords), text)},
	"reverse":          {newOverload(Text, newTextKernel(reverseRunes), text)},
	"length":           lengthOverloads,
	"char_length":      lengthOverloads,
	"character_length": lengthOverloads,
	"octet_length":     {newOverload(Int, func(_ *Expr, a operands) (Datum, error) { return Datum{Word: int64(len(a[0].Text))}, nil }, text)},
	"btrim":            newTrimOverloads(strings.Trim),
	"ltrim":            newTrimOverloads(strings.TrimLeft),
	"rtrim":            newTrimOverloads(strings.TrimRight),
	"substr":           substringOverloads,
	"substring":        substringOverloads,
	"left":             {newOverload(Text, evalLeft, text, integer)},
	"right":            {newOverload(Text, evalRight, text, integer)},
	"position":         {newOverload(Int, evalPosition, text, text)},
	"strpos":           {newOverload(Int, evalPosition, text, text)},
	"replace":          {newOverload(Text, evalReplace, text, text, text)},
	"split_part":       {newOverload(Text, evalSplitPart, text, text, integer)},
	"lpad":             newPadOverloads(func(text, padding string) string { return padding + text }),
	"rpad":             newPadOverloads(func(text, padding string) string { return text + padding }),
	"like_escape":      {newOverload(Text, evalLikeEscape, text, text)},
	"starts_with": {newOverload(Bool, func(_ *Expr, a operands) (Datum, error) {
		return newBoolDatum(strings.HasPrefix(a[0].Text, a[1].Text)), nil
	}, text, text)},
}

var (
	lengthOverloads    = []overload{newOverload(Int, func(_ *Expr, a operands) (Datum, error) { return Datum{Word: countRunes(a[0].Text)}, nil }, text)}
	substringOverloads = []overload{newOverload(Text, evalSubstring, text, integer), newOverload(Text, evalSubstring, text, integer, integer)}
)

func newTextKernel(change func(string) string) kernel {
	return func(_ *Expr, a operands) (Datum, error) { return Datum{Text: change(a[0].Text)}, nil }
}

func countRunes(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// splitAtRune splits s after the given number of characters, clamped to the bounds of s.
func splitAtRune(s string, characters int64) (head, tail string) {
	for at := range s {
		if characters <= 0 {
			return s[:at], s[at:]
		}
		characters--
	}
	return s, ""
}

// clampToInt32 limits a character count, so that sums of counts cannot overflow.
func (d Datum) clampToInt32() int64 { return min(max(d.Word, math.MinInt32), math.MaxInt32) }

func capitalizeWords(s string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		return change(r)
	}, s)
}

func reverseRunes(s string) string {
	characters := []rune(s)
	slices.Reverse(characters)
	return string(characters)
}

// newSpaceDefaultOverloads returns the overloads of a function whose last argument is optional text that defaults to a space.
func newSpaceDefaultOverloads(compute kernel, parameters ...vector.Kind) []overload {
	last := len(parameters) - 1
	computeWithSpace := func(e *Expr, a operands) (Datum, error) {
		a[last].Text = " "
		return compute(e, a)
	}
	return []overload{newOverload(Text, computeWithSpace, parameters[:last]...), newOverload(Text, compute, parameters...)}
}

func newTrimOverloads(trim func(s, characters string) string) []overload {
	return newSpaceDefaultOverloads(func(_ *Expr, a operands) (Datum, error) { return Datum{Text: trim(a[0].Text, a[1].Text)}, nil }, text, text)
}

func newPadOverloads(join func(text, padding string) string) []overload {
	return newSpaceDefaultOverloads(func(_ *Expr, a operands) (Datum, error) {
		if a[1].Word > maxTextBytes/utf8.UTFMax {
			return Null, errTextLength
		}
		truncated, _ := splitAtRune(a[0].Text, a[1].clampToInt32())
		paddingLength := max(a[1].clampToInt32()-countRunes(truncated), 0)
		padding, _ := splitAtRune(strings.Repeat(a[2].Text, int(paddingLength/max(countRunes(a[2].Text), 1))+1), paddingLength)
		return Datum{Text: join(truncated, padding)}, nil
	}, text, integer, text)
}

func evalSubstring(e *Expr, a operands) (Datum, error) {
	s, start := a[0].Text, a[1].clampToInt32()-1
	if len(e.Args) == 3 {
		if a[2].Word < 0 {
			return Null, errors.New("negative substring length not allowed")
		}
		s, _ = splitAtRune(s, start+a[2].clampToInt32())
	}
	_, s = splitAtRune(s, start)
	return Datum{Text: s}, nil
}

func evalLeft(_ *Expr, a operands) (Datum, error) {
	n := a[1].clampToInt32()
	if n < 0 {
		n += countRunes(a[0].Text)
	}
	head, _ := splitAtRune(a[0].Text, n)
	return Datum{Text: head}, nil
}

func evalRight(_ *Expr, a operands) (Datum, error) {
	skipped := -a[1].clampToInt32()
	if skipped <= 0 {
		skipped += countRunes(a[0].Text)
	}
	_, tail := splitAtRune(a[0].Text, skipped)
	return Datum{Text: tail}, nil
}

func evalPosition(_ *Expr, a operands) (Datum, error) {
	if before, _, found := strings.Cut(a[0].Text, a[1].Text); found {
		return Datum{Word: countRunes(before) + 1}, nil
	}
	return Datum{}, nil
}

func evalReplace(_ *Expr, a operands) (Datum, error) {
	s, from, to := a[0].Text, a[1].Text, a[2].Text
	switch {
	case from == "":
		return a[0], nil
	case len(to) > len(from) && len(s)+strings.Count(s, from)*(len(to)-len(from)) > maxTextBytes:
		return Null, errTextLength
	}
	return Datum{Text: strings.ReplaceAll(s, from, to)}, nil
}

func evalSplitPart(_ *Expr, a operands) (Datum, error) {
	parts := []string{a[0].Text}
	if a[1].Text != "" {
		parts = strings.Split(a[0].Text, a[1].Text)
	}
	switch n := int(a[2].clampToInt32()); {
	case n == 0:
		return Null, errors.New("split_part field position must not be zero: 1 is the first field, and -1 the last")
	case n > len(parts) || -n > len(parts):
		return Datum{}, nil
	case n < 0:
		return Datum{Text: parts[len(parts)+n]}, nil
	default:
		return Datum{Text: parts[n-1]}, nil
	}
}

// bindConcatenation binds ||, which is NULL if either side is, and the functions that skip NULLs.
func (b *Binder) bindConcatenation(name string, args []*Expr) (*Expr, error) {
	isText := func(arg *Expr) bool { return isCoercible(arg.Type.Kind, text) }
	if len(args) == 0 || name == "||" && (len(args) != 2 || !slices.ContainsFunc(args, isText)) {
		return nil, newArgumentTypeError(name, args)
	}
	args, err := MapSlice(args, func(arg *Expr) (*Expr, error) {
		input, err := b.BindCast(arg, Text)
		if err == nil && arg.Type == Bool && name != "||" { // t or f, as PostgreSQL prints it
			return b.BindCall("left", input, NewConstant(Int, Datum{Word: 1}))
		}
		return input, err
	})
	if err != nil {
		return nil, err
	}
	if name != "concat_ws" {
		args = slices.Insert(args, 0, NewConstant(Text, Datum{}))
	}
	return b.newOperation(Text, newJoinEvaluator(name == "||"), args), nil
}

// newJoinEvaluator joins the remaining arguments, with the first argument as the separator.
func newJoinEvaluator(isStrict bool) evaluator {
	return func(e *Expr, row Row) (Datum, error) {
		var parts []string
		size := 0
		for i, arg := range e.Args {
			switch d, err := arg.EvalRow(row); {
			case err != nil, d.Null && (isStrict || i == 0):
				return Null, err
			case !d.Null:
				parts = append(parts, d.Text)
				if size += len(parts[0]) + len(d.Text); size > maxTextBytes {
					return Null, errTextLength
				}
			}
		}
		return Datum{Text: strings.Join(parts[1:], parts[0])}, nil
	}
}

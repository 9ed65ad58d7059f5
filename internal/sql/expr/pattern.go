package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// bindPatternMatch binds LIKE (~~), ILIKE (~~*) and the regular expression operators (~, ~*).
func (b *Binder) bindPatternMatch(name string, args []*Expr) (*Expr, error) {
	if !matchesKinds(args, text, text) {
		return nil, newArgumentTypeError("LIKE or ~", args)
	}
	return b.bindPatternFunction(name, args, Bool, func(pattern *regexp.Regexp, subject string) Datum { return newBoolDatum(pattern.MatchString(subject)) })
}

// bindRegexpSubstring binds substring(text from pattern), which returns the match of the first group,
// or the entire match if there is no group.
func (b *Binder) bindRegexpSubstring(args []*Expr) (*Expr, error) {
	return b.bindPatternFunction("~", args, Text, func(pattern *regexp.Regexp, subject string) Datum {
		bounds, start := pattern.FindStringSubmatchIndex(subject), 2*min(pattern.NumSubexp(), 1)
		if bounds == nil || bounds[start] < 0 {
			return Null
		}
		return Datum{Text: subject[bounds[start]:bounds[start+1]]}
	})
}

// bindPatternFunction binds a function of a text and a constant pattern in the syntax of operator.
func (b *Binder) bindPatternFunction(operator string, args []*Expr, result vector.Type, compute func(*regexp.Regexp, string) Datum) (*Expr, error) {
	args, err := b.coerceArguments(args, text, text)
	if err != nil {
		return nil, err
	}
	if !args[1].IsConstant() {
		return nil, parser.NewUnsupportedError("a pattern that is not constant")
	}
	compiled, err := CompilePattern(operator, args[1].Value.Text)
	if err != nil {
		return nil, err
	}
	return b.newOperation(result, newStrictEvaluator(func(_ *Expr, a operands) (Datum, error) { return compute(compiled, a[0].Text), nil }), args), nil
}

// CompilePattern compiles the right side of ~~, ~~*, ~ or ~*.
func CompilePattern(operator, pattern string) (compiled *regexp.Regexp, err error) {
	operator, ignoresCase := strings.CutSuffix(operator, "*")
	if operator == "~~" {
		if pattern, err = convertLikeToRegexp(pattern); err != nil {
			return nil, err
		}
	}
	flags := "(?s)"
	if ignoresCase {
		flags = "(?si)"
	}
	if compiled, err = regexp.Compile(flags + pattern); err != nil {
		return nil, fmt.Errorf("invalid pattern: %w", err)
	}
	return compiled, nil
}

func convertLikeToRegexp(like string) (string, error) {
	parts, escaped := []string{"^"}, false
	for _, r := range like {
		switch {
		case escaped || !strings.ContainsRune(`\%_`, r):
			parts, escaped = append(parts, regexp.QuoteMeta(string(r))), false
		case r == '%':
			parts = append(parts, ".*")
		case r == '_':
			parts = append(parts, ".")
		default:
			escaped = true
		}
	}
	if escaped {
		return "", errors.New("a LIKE pattern must not end with its escape character")
	}
	// Without a leading or trailing wildcard, the regexp engine can use its literal prefix search.
	if last := len(parts) - 1; parts[last] == ".*" {
		parts = parts[:last]
	} else {
		parts = append(parts, "$")
	}
	return strings.TrimPrefix(strings.Join(parts, ""), "^.*"), nil
}

// evalLikeEscape rewrites a pattern that has an ESCAPE clause, so that it escapes with a backslash.
func evalLikeEscape(_ *Expr, a operands) (Datum, error) {
	escape := a[1].Text
	if countRunes(escape) > 1 {
		return Null, fmt.Errorf("invalid ESCAPE string %s: expected at most one character", vector.QuotePrefix([]byte(escape)))
	}
	var pattern strings.Builder
	escaped := false
	for _, r := range a[0].Text {
		character := string(r)
		starts := character == escape && !escaped
		switch {
		case starts:
			character = `\`
		case r == '\\' && !escaped:
			character = `\\`
		}
		pattern.WriteString(character)
		escaped = starts
	}
	return Datum{Text: pattern.String()}, nil
}

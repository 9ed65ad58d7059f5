package cubefile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/jackc/pgx/v5"

	"streamcube/cube"
	"streamcube/internal/sql/parser"
)

var (
	// plainScalar matches text that YAML parses as a string in any context, except for yamlKeywords.
	plainScalar  = compileLazily(`^[\pL_][\pL\pN_.-]*$`)
	yamlKeywords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
	// plainCall matches a function call that YAML parses as a string in block context.
	plainCall          = compileLazily(`^\w+\([\pL\pN_ ,*]*\)$`)
	plainName          = compileLazily(`^[\pL_][\pL\pN_]*$`)
	nonIdentifierRunes = compileLazily(`[^\pL\pN_]+`)
	nonWordRunes       = compileLazily(`[^[:word:]]+`)
)

// compileLazily defers compilation, so that Unicode character classes do not slow the startup of every command.
func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// FormatScalar formats UTF-8 text as a YAML string, quoted if necessary. YAML supports all of Go's escapes.
func FormatScalar(text string) string {
	if plainScalar().MatchString(text) && !slices.Contains(yamlKeywords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

// FormatList formats texts as a YAML flow sequence.
func FormatList(texts []string) string { return formatFlowSequence(texts, FormatScalar) }

func formatFlowSequence[T any](items []T, formatItem func(T) string) string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = formatItem(item)
	}
	return "[" + strings.Join(formatted, ", ") + "]"
}

// replaceUnprintable replaces the characters that could end a YAML comment or control a terminal.
func replaceUnprintable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// QuoteIdentifier returns name as a SQL identifier, quoted only if necessary.
func QuoteIdentifier(name string) string {
	if plainName().MatchString(name) {
		if node, err := parser.ParseExpression(name); err == nil && len(parser.GetColumnName(node)) == 1 {
			return name
		}
	}
	return pgx.Identifier{name}.Sanitize()
}

// DeriveCubeName converts any text to a cube name that needs no quotes in SQL.
func DeriveCubeName(text string) string {
	name := strings.ToLower(normalizeName(nonWordRunes().ReplaceAllString(text, "_"), "events"))
	if name == "user" || QuoteIdentifier(name) != name {
		return name + "_events"
	}
	return name
}

// normalizeName makes name a valid identifier that is short enough to take a suffix.
func normalizeName(name, fallbackPrefix string) string {
	const maxStemBytes = 56
	if name = strings.Trim(name, "_"); !plainName().MatchString(name) {
		name = strings.TrimSuffix(fallbackPrefix+"_"+name, "_")
	}
	return strings.ToValidUTF8(name[:min(len(name), maxStemBytes)], "")
}

// NameAllocator allocates column names that are unique case-insensitively.
type NameAllocator map[string]bool

// AllocateName returns an unused name of letters, digits and underscores that is derived from text.
func (n NameAllocator) AllocateName(text string) string {
	stem := normalizeName(nonIdentifierRunes().ReplaceAllString(text, "_"), "column")
	name := stem
	for i := 2; n[foldCase(name)] || cube.IsGrainDimension(name); i++ {
		name = fmt.Sprint(stem, "_", i)
	}
	n[foldCase(name)] = true
	return name
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }

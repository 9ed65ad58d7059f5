package pgcatalog

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
)

// FormatText formats a non-NULL value as PostgreSQL casts it to text.
func FormatText(v any) string {
	if items, ok := v.([]any); ok {
		return "{" + joinText(items, ",") + "}"
	}
	return fmt.Sprint(v)
}

func joinText(items []any, separator string) string {
	var texts []string
	for _, item := range items {
		if item != nil {
			texts = append(texts, FormatText(item))
		}
	}
	return strings.Join(texts, separator)
}

// computeCost returns the cost of retaining v, in the units of maxCost.
func computeCost(v any) int {
	text, _ := v.(string)
	items, _ := v.([]any)
	total := 1 + len(text)/4 + 8*len(items)
	for _, item := range items {
		total += computeCost(item)
	}
	return total
}

// toInt converts v to an integer. NULL converts to 0.
func toInt(v any) int {
	if n, ok := v.(int); ok || v == nil {
		return n
	}
	n, err := strconv.Atoi(FormatText(v))
	if err != nil {
		panicOnError(fmt.Errorf("%q is not an integer", FormatText(v)))
	}
	return n
}

// toArray converts v to an array. It also parses an array literal whose items contain no commas or escapes.
func toArray(v any) []any {
	text, isText := v.(string)
	if !isText {
		items, _ := v.([]any)
		return items
	}
	items := []any{}
	for item := range strings.FieldsFuncSeq(strings.Trim(text, "{}"), func(r rune) bool { return r == ',' }) {
		items = append(items, strings.Trim(item, ` "`))
	}
	return items
}

func convertValue(v any, to string) any {
	switch to {
	case "int2", "int4", "int8", "oid":
		return toInt(v)
	case "bool":
		return strings.HasPrefix(strings.ToLower(FormatText(v)), "t")
	case "text", "varchar", "name":
		return FormatText(v)
	}
	return v
}

func findFirstNonNull(values []any) any {
	for _, v := range values {
		if v != nil {
			return v
		}
	}
	return nil
}

// compareValues sorts NULL last, and coerces text to the type of the other operand.
func compareValues(a, b any) int {
	switch {
	case a == nil || b == nil:
		return strings.Compare(FormatText(a == nil), FormatText(b == nil))
	case getTypeName(a) == "int8" || getTypeName(b) == "int8":
		return cmp.Compare(toInt(a), toInt(b))
	case getTypeName(a) == "bool" || getTypeName(b) == "bool":
		a, b = convertValue(a, "bool"), convertValue(b, "bool")
	}
	return strings.Compare(FormatText(a), FormatText(b))
}

func applyOperator(operator string, a, b any) any {
	if a == nil || b == nil {
		return nil
	}
	switch operator {
	case "=", "<>", "<", "<=", ">", ">=":
		return strings.Contains(operator, "<=>"[1+compareValues(a, b):][:1])
	case "||":
		return FormatText(a) + FormatText(b)
	case "+":
		return toInt(a) + toInt(b)
	case "-":
		return toInt(a) - toInt(b)
	case "/":
		if toInt(b) != 0 {
			return toInt(a) / toInt(b)
		}
		panicOnError(fmt.Errorf("cannot divide %v by zero", a))
	}
	positive, negated := strings.CutPrefix(operator, "!")
	if positive == "" || positive[0] != '~' {
		panicOnError(parser.NewUnsupportedError("the operator " + operator + " in a catalog query"))
	}
	pattern, err := expr.CompilePattern(positive, FormatText(b))
	panicOnError(err)
	return pattern.MatchString(FormatText(a)) != negated
}

// evaluateShortCircuit evaluates AND or OR, stopping at the first operand that equals shortCircuitValue.
func evaluateShortCircuit(operandCount int, shortCircuitValue bool, evaluateOperand func(int) any) any {
	var result any = !shortCircuitValue
	for i := range operandCount {
		if v := evaluateOperand(i); v == nil {
			result = nil
		} else if convertValue(v, "bool") == shortCircuitValue {
			return shortCircuitValue
		}
	}
	return result
}

// evaluateQuantifier evaluates ANY or ALL.
func evaluateQuantifier(operator string, subject, list any, all bool) any {
	if list == nil {
		return nil
	}
	items := toArray(list)
	return evaluateShortCircuit(len(items), !all, func(i int) any { return applyOperator(operator, subject, items[i]) })
}

var (
	unquotedNamePattern = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	namePartPattern     = regexp.MustCompile(`"(?:[^"]|"")*"|[^."\s]+`)
)

func quoteName(name string) string {
	if unquotedNamePattern.MatchString(name) && !parser.IsKeyword(name) {
		return name
	}
	return pgx.Identifier{name}.Sanitize()
}

// splitName returns the parts of a qualified name.
func splitName(name string) (parts []any) {
	for _, part := range namePartPattern.FindAllString(name, -1) {
		if part[0] == '"' {
			parts = append(parts, strings.ReplaceAll(part[1:len(part)-1], `""`, `"`))
		} else {
			parts = append(parts, strings.ToLower(part))
		}
	}
	return parts
}

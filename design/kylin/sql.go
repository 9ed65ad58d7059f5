package kylin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"streamcube/cube/cubefile"
)

var (
	// hiveToken is a string in either kind of quotes, a number, or a name with its dots and any bracket after it.
	hiveToken     = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d[\w.]*|[\pL_` + "`][\\pL\\pN_.`]*" + `(?:\s*\()?`)
	numberPattern = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	// sizePattern is the size in a return type, as in hllc(10), hllc10 or topn(100,4).
	sizePattern = regexp.MustCompile(`\d+`)

	// portableCalls are the words before a parenthesis that mean the same in Hive and PostgreSQL.
	portableCalls = strings.Fields("and or not in between like when then else case abs coalesce length lower upper trim")
	// In Hive, / never truncates, and ^ is exclusive or.
	unportableOperator = regexp.MustCompile(`[/^]`)

	// unaryFunctions has the functions that differ only in name.
	unaryFunctions = map[string]string{
		"SUM": "sum", "MIN": "min", "MAX": "max", "COUNT": "count", "RAW": "array_agg", "STDDEV_SUM": "stddev",
		"PERCENTILE": "approx_percentile", "PERCENTILE_APPROX": "approx_percentile",
	}
)

// convertFilter renames the columns in the Hive SQL filter, and converts its string literals.
func (c *converter) convertFilter() {
	original := strings.TrimSpace(c.model.Filter)
	c.Filter = hiveToken.ReplaceAllStringFunc(original, func(token string) string {
		if token[0] == '\'' || token[0] == '"' {
			return c.convertStringLiteral(token[1 : len(token)-1])
		}
		if name, isCall := strings.CutSuffix(token, "("); isCall && !slices.Contains(portableCalls, strings.ToLower(strings.TrimSpace(name))) {
			c.recordError("the function %s may have another result in PostgreSQL", strings.TrimSpace(name))
		}
		reference := strings.ReplaceAll(token, "`", "")
		if s, _ := c.resolveColumn(reference); s != nil {
			return cubefile.QuoteIdentifier(c.useColumn(reference))
		}
		return token
	})
	if operator := unportableOperator.FindString(hiveToken.ReplaceAllString(original, " ")); operator != "" {
		c.recordError("the operator %s has another result in PostgreSQL", operator)
	}
	if cause := c.takeValidationError(); cause != "" {
		c.Filter, c.UnconvertedFilter = "", original
		c.AddNote("The cube file is not valid until you rewrite its `filter`, which could not be converted from Hive's SQL: %s.", cause)
	}
}

func (c *converter) convertStringLiteral(hive string) string {
	text := strings.NewReplacer(`\'`, `'`, `\"`, `"`).Replace(hive)
	if strings.Contains(text, `\`) {
		c.recordError("a backslash means something else in PostgreSQL's strings")
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func (c *converter) convertMeasures() {
	for _, desc := range c.desc.Measures {
		call := c.convertFunction(desc)
		if call == "count(*)" {
			continue
		}
		c.Measures = append(c.Measures, cubefile.Item{Text: call, Comment: desc.Name})
		if cause := c.takeValidationError(); cause != "" {
			c.Measures = c.Measures[:len(c.Measures)-1]
			c.AddNote("The measure %s is left out: %s.", desc.Name, cause)
		}
	}
}

func (c *converter) convertFunction(desc measureDesc) string {
	function, returnType := strings.ToUpper(desc.Function.Expression), strings.ToLower(desc.Function.ReturnType)
	if p := desc.Function.Parameter; function == "COUNT" && (p == nil || p.Type == "constant") {
		return "count(*)"
	}
	arguments, size := c.convertArguments(desc.Function.Parameter), sizePattern.FindString(returnType)
	if size != "" {
		size = ", " + size
	}
	switch n := len(arguments); {
	case n == 1 && unaryFunctions[function] != "":
		return unaryFunctions[function] + "(" + arguments[0] + ")"
	case n == 1 && function == "COUNT_DISTINCT" && strings.HasPrefix(returnType, "hllc"):
		return "approx_count_distinct(" + arguments[0] + size + ")"
	case n == 1 && function == "COUNT_DISTINCT":
		return "count(distinct " + arguments[0] + ")"
	case n == 2 && function == "TOP_N":
		return fmt.Sprintf("approx_top(%s, %s%s)", arguments[1], arguments[0], size)
	case n == 2 && function == "EXTENDED_COLUMN":
		return "any_value(" + arguments[1] + ")"
	}
	c.recordError("%s(%s) has no counterpart", function, strings.Join(arguments, ", "))
	return ""
}

func (c *converter) convertArguments(p *parameterDesc) (arguments []string) {
	for ; p != nil; p = p.Next {
		if p.Type == "constant" && numberPattern.MatchString(p.Value) {
			arguments = append(arguments, p.Value)
		} else {
			arguments = append(arguments, cubefile.QuoteIdentifier(c.useColumn(p.Value)))
		}
	}
	return arguments
}

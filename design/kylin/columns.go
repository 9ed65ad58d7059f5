package kylin

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/internal/vector"
)

var (
	datatypeSyntax  = regexp.MustCompile(`^\s*(\w+)\s*(?:\(\s*(\d{1,4})\s*(?:,\s*(\d{1,4})\s*)?\))?`)
	datatypesByKind = map[vector.Kind][]string{
		vector.String:    {"string", "varchar", "char"},
		vector.Int:       {"tinyint", "smallint", "integer", "bigint", "byte", "short", "int", "long", "int4", "long8"},
		vector.Float:     {"float", "real", "double"},
		vector.Bool:      {"boolean"},
		vector.Decimal:   {"decimal", "numeric"},
		vector.Date:      {"date"},
		vector.Timestamp: {"timestamp", "datetime"},
	}
)

// aliasedTable is a table under one alias.
type aliasedTable struct {
	*tableDesc
	alias       string
	keys        []cubefile.Column       // of a lookup
	usedColumns map[int]cubefile.Column // by index in the table
}

func (s *aliasedTable) findColumnIndex(column string) int {
	return slices.IndexFunc(s.Columns, func(c columnDesc) bool { return strings.EqualFold(c.Name, column) })
}

func (s *aliasedTable) isStream() bool { return s.SourceType == 1 || s.SourceType >= 20 }

func getUnqualifiedName(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func (c *converter) resolveTables() error {
	for _, l := range append([]lookupDesc{{Table: c.model.FactTable}}, c.model.Lookups...) {
		table := c.findDescription(func(t *tableDesc) bool {
			return strings.EqualFold(t.Database+"."+t.Name, l.Table) || strings.EqualFold(t.Name, l.Table)
		})
		if table == nil {
			return fmt.Errorf("the table %s is not beside the cube: also pass its JSON file, from Kylin's table directory", l.Table)
		}
		c.tables = append(c.tables, &aliasedTable{tableDesc: table, alias: cmp.Or(l.Alias, table.Name), usedColumns: map[int]cubefile.Column{}})
	}
	return nil
}

// resolveColumn finds COLUMN, ALIAS.COLUMN or DATABASE.TABLE.COLUMN, or returns nil. The fact table comes first.
func (c *converter) resolveColumn(reference string) (*aliasedTable, int) {
	column := getUnqualifiedName(reference)
	alias := getUnqualifiedName(strings.TrimSuffix(strings.TrimSuffix(reference, column), "."))
	for _, s := range c.tables {
		if index := s.findColumnIndex(column); index >= 0 && (alias == "" || strings.EqualFold(alias, s.alias)) {
			return s, index
		}
	}
	return nil, 0
}

// useColumn adds the Kylin column reference to the cube if it is new, and returns its name there.
func (c *converter) useColumn(reference string) string {
	s, index := c.resolveColumn(reference)
	if s == nil {
		c.recordError("no table of the model has the column %s", reference)
		return ""
	}
	desc := s.Columns[index]
	if s.isStream() && cube.IsGrainDimension(desc.Name) {
		return strings.ToLower(desc.Name)
	}
	if _, used := s.usedColumns[index]; !used {
		s.usedColumns[index] = c.newColumn(s, index)
	}
	return s.usedColumns[index].Name
}

func (c *converter) newColumn(s *aliasedTable, index int) cubefile.Column {
	desc := s.Columns[index]
	name := desc.Name
	if s != c.tables[0] && slices.ContainsFunc(c.tables, func(other *aliasedTable) bool { return other != s && other.findColumnIndex(name) >= 0 }) {
		name = prefixWithAlias(s.alias, name)
	}
	column := cubefile.Column{Name: c.names.AllocateName(strings.ToLower(name)), Field: index + 1}
	if column.Type = c.convertType(column.Name, desc.Datatype); !strings.EqualFold(column.Name, desc.Name) {
		column.Comment = s.alias + "." + desc.Name
	}
	if s.isStream() {
		column.Field, column.Path = 0, c.convertPath(desc)
	}
	return column
}

// prefixWithAlias does not repeat a word: BUYER_ACCOUNT and ACCOUNT_ID give BUYER_ACCOUNT_ID.
func prefixWithAlias(alias, name string) string {
	return alias + "_" + strings.TrimPrefix(name, alias[strings.LastIndex(alias, "_")+1:]+"_")
}

// convertPath returns a column's JSON path. Kylin stores the keys of a nested field in its comment, as in user|age.
func (c *converter) convertPath(desc columnDesc) []string {
	if keys := strings.Split(desc.Comment, "|"); len(keys) > 1 && strings.EqualFold(strings.Join(keys, "_"), desc.Name) {
		return keys
	}
	if strings.Contains(desc.Name, "_") {
		c.AddNote("Kylin also finds a column a_b at the key b inside a. If the events are nested so, give such columns `path: a.b`.")
	}
	return []string{strings.ToLower(desc.Name)}
}

func (c *converter) convertType(column, datatype string) vector.Type {
	parts := append(datatypeSyntax.FindStringSubmatch(strings.ToLower(datatype)), "", "")
	for kind, names := range datatypesByKind {
		if slices.Contains(names, parts[1]) && kind == vector.Decimal {
			return c.convertDecimalType(column, parts[2], parts[3])
		} else if slices.Contains(names, parts[1]) {
			return vector.Type{Kind: kind}
		}
	}
	c.AddNote("%s is read as a string: the type %s has no counterpart.", column, datatype)
	return vector.Type{}
}

// convertDecimalType preserves the scale and reduces the integer digits, so that a value that does not fit is rejected,
// not rounded.
func (c *converter) convertDecimalType(column, precisionText, scaleText string) vector.Type {
	precision, _ := strconv.Atoi(precisionText)
	scale, _ := strconv.Atoi(scaleText)
	if precision == 0 {
		precision, scale = 19, 4 // Kylin's default
	}
	if precision <= vector.MaxPrecision {
		return vector.Type{Kind: vector.Decimal, Precision: uint8(precision), Scale: uint8(min(scale, precision))}
	}
	t := vector.Type{Kind: vector.Decimal, Precision: vector.MaxPrecision, Scale: uint8(min(scale, vector.MaxPrecision))}
	c.AddNote("%s is %s, not decimal(%d,%d): a column has at most %d digits, though its sums have %d. A larger value is rejected: "+
		"lower the scale if rounding is acceptable.",
		column, t, precision, scale, vector.MaxPrecision, vector.WidePrecision)
	return t
}

// writeColumns lists the columns that are in use so far, in their tables' order.
func (c *converter) writeColumns() {
	for i, s := range c.tables {
		columns := slices.Clone(s.keys)
		for _, index := range slices.Sorted(maps.Keys(s.usedColumns)) {
			columns = append(columns, s.usedColumns[index])
		}
		if i == 0 {
			c.Columns = columns
		} else {
			c.Lookups[i-1].Columns = columns
		}
	}
}

package cubefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"go.yaml.in/yaml/v4"

	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// maxImpliedScale is the maximum scale of a computed column with no declared type. A larger scale,
// such as that of a quotient, would leave too few integer digits.
const maxImpliedScale = 8

// errReported means that a dependency has a validation error that is already recorded.
var errReported = errors.New("reported")

// unboundColumn is the declaration of a computed column. It is bound after the columns that it refers to.
type unboundColumn struct {
	sql             *yaml.Node
	hasDeclaredType bool
	started, failed bool
}

// readComputedColumn adds a computed column, which may have no type yet.
func (p *fileParser) readComputedColumn(e mappingEntry) {
	keys := p.readFields(e.value, "a computed column (put double quotes around SQL that has a comma)", "sql", "type")
	computed := cube.Computed{Name: e.key.Value}
	if keys["type"] != nil {
		computed.Type = p.readType(e.key, keys["type"])
	}
	if keys["sql"] == nil {
		p.addError(e.key, "column %q needs an expression after `sql:`", e.key.Value)
	} else if p.checkScalar(keys["sql"], "sql") {
		computed.SQL = keys["sql"].Value
		p.cube.Computed = append(p.cube.Computed, computed)
		p.unboundColumns[computed.Name] = &unboundColumn{sql: keys["sql"], hasDeclaredType: keys["type"] != nil}
	}
}

func isComputedColumn(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && slices.ContainsFunc(slices.Collect(slices.Chunk(node.Content, 2)),
		func(pair []*yaml.Node) bool { return pair[0].Value == "sql" })
}

func (p *fileParser) bindComputedColumns() {
	for _, computed := range p.cube.Computed {
		_ = p.bindComputedColumn(computed.Name) // the error is recorded in validationErrors
	}
}

// bindComputedColumn binds the column name and sets its type. It does nothing unless name is an unbound computed column.
func (p *fileParser) bindComputedColumn(name string) error {
	f, computed := p.unboundColumns[name], p.cube.FindComputedColumn(name)
	switch {
	case f == nil:
		return nil
	case f.failed:
		return errReported
	case f.started:
		return fmt.Errorf("%s is computed from itself: to change a value of the event, read that under another name, with a path", name)
	}
	f.started = true
	e, err := cube.BindValue(computed.SQL, p.newRecordingBinder(&computed.ReferencedColumns))
	if err == nil && f.hasDeclaredType {
		_, err = p.cube.NewBinder().BindCast(e, computed.Type)
	} else if err == nil {
		computed.Type, err = getStoredType(e.Type)
	}
	if f.failed = err != nil; !f.failed {
		delete(p.unboundColumns, name)
		return nil
	}
	if !errors.Is(err, errReported) {
		p.addError(f.sql, "column %s: %v", name, err)
	}
	return errReported
}

// newRecordingBinder returns a binder that appends the name of each referenced column to reads.
func (p *fileParser) newRecordingBinder(reads *[]string) *expr.Binder {
	b := p.cube.NewBinder()
	b.ResolveColumn = func(parts []string) (*expr.Expr, error) {
		column, err := p.cube.ResolveColumn(parts)
		if err == nil {
			err = p.bindComputedColumn(column.Name)
		}
		if err != nil {
			return nil, err
		}
		if column, _ = p.cube.FindColumn(column.Name); !slices.Contains(*reads, column.Name) {
			*reads = append(*reads, column.Name)
		}
		return p.cube.BindColumnByIndex(column), nil
	}
	return b
}

// getStoredType returns the column type that stores expression results of type t.
func getStoredType(t vector.Type) (vector.Type, error) {
	if t.Precision <= vector.MaxPrecision {
		return t, nil
	}
	if t.Scale > maxImpliedScale {
		return t, fmt.Errorf("the result has %d decimal places, and a stored decimal has at most %d digits: "+
			"set the scale, as in round(…, 4), or cast it to float", t.Scale, vector.MaxPrecision)
	}
	t.Precision = vector.MaxPrecision
	return t, nil
}

func (p *fileParser) readFilter(node *yaml.Node) {
	if !p.checkScalar(node, "filter") {
		return
	}
	p.cube.Filter.SQL = node.Value
	if _, err := cube.BindCondition(node.Value, p.newRecordingBinder(&p.cube.Filter.ReferencedColumns)); err != nil {
		p.addError(node, "filter: %v", err)
	}
}

// resolveMeasureArgument returns the column that a measure reads. For an expression, it adds an unnamed computed column.
func (p *fileParser) resolveMeasureArgument(node *pg.Node) (cube.Column, error) {
	if name := parser.GetColumnName(node); name != nil {
		return p.cube.ResolveColumn(name)
	}
	computed := cube.Computed{Unnamed: true}
	e, err := p.newRecordingBinder(&computed.ReferencedColumns).BindValue(node)
	if err != nil {
		return cube.Column{}, err
	}
	if computed.Type, err = getStoredType(e.Type); err != nil {
		return cube.Column{}, err
	}
	computed.SQL, err = parser.FormatCanonicalSQL(node)
	computed.Name = computed.SQL
	// The canonical SQL is stored, so it must bind to the same expression: deparsing can drop parentheses.
	rebound, rebindErr := cube.BindValue(computed.SQL, p.cube.NewColumnBinder(p.cube.BindColumnByIndex))
	_, isDuplicate := p.columnLines[strings.ToLower(computed.Name)]
	if cmp.Or(err, rebindErr) != nil || !rebound.Equal(e) || isDuplicate {
		return cube.Column{}, errors.New("this expression needs a name: make it a column, as in `total: {sql: price * quantity}`")
	}
	if !p.cube.IsUnnamedColumn(computed.Name) {
		p.cube.Computed = append(p.cube.Computed, computed)
	}
	return computed.Column, nil
}

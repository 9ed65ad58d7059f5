package query

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

const (
	// maxColumns is PostgreSQL's limit for a select list. It also limits a query's other lists.
	maxColumns = 1664
	// maxNodes limits the cost of planning, because nested aliases can expand exponentially.
	maxNodes = 1 << 20
)

// plan is a query as a sequence of steps. There are no joins, so it reads at most one cube.
type plan struct {
	steps     []step
	names     []string
	types     []vector.Type
	scan      *scan // nil if the query has no FROM
	isExplain bool

	ctx         context.Context
	getSnapshot snapshotGetter
	parameters  []expr.Parameter
	baseBinder  *expr.Binder // has the cube's calendar, but resolves no columns
	nodeCount   int          // expression nodes rewritten so far
}

func newPlan(ctx context.Context, getSnapshot snapshotGetter, input Statement) (*plan, error) {
	p, statement := &plan{ctx: ctx, getSnapshot: getSnapshot, parameters: input.Parameters}, input.Tree
	p.setCalendar(&cube.Cube{Zone: time.UTC})
	if explain := statement.GetExplainStmt(); explain != nil {
		for _, option := range explain.Options {
			if o := option.GetDefElem(); o.Defname != "analyze" || o.Arg != nil {
				return nil, parser.NewUnsupportedError("this use of EXPLAIN's option " + strings.ToUpper(o.Defname))
			}
		}
		statement, p.isExplain = explain.Query, true
	}
	output, err := p.planQuery(statement, nil)
	if err == nil && output.ungrouped {
		output, err = p.scan.planRawEvents(output.columns)
	}
	if err != nil {
		return nil, err
	}
	for _, column := range output.columns {
		p.names, p.types = append(p.names, column.name), append(p.types, column.Type)
	}
	return p, nil
}

func (p *plan) setCalendar(c *cube.Cube) {
	p.baseBinder = c.NewBinder()
	p.baseBinder.Now, p.baseBinder.Parameters = time.Now(), p.parameters
}

func (p *plan) rewriteExpr(e *expr.Expr, replace func(*expr.Expr) (*expr.Expr, error)) (*expr.Expr, error) {
	if p.nodeCount += e.GetNodeCount(); p.nodeCount > maxNodes {
		return nil, fmt.Errorf("the query is too large: its aliases expand to more than %d expression nodes", maxNodes)
	}
	return e.RewriteTree(replace)
}

func (p *plan) buildResult(batch recordBatch) *Result {
	if p.isExplain {
		return p.buildExplainResult()
	}
	return &Result{Names: p.names, Columns: batch.columns[:len(p.names)], Zone: p.baseBinder.Zone}
}

var errNotSelect = errors.New("only SELECT and EXPLAIN SELECT are supported")

// planQuery plans a SELECT, in which the given WITH queries are visible.
func (p *plan) planQuery(node *pg.Node, with []*pg.CommonTableExpr) (relation, error) {
	statement := node.GetSelectStmt()
	if statement == nil {
		return relation{}, errNotSelect
	}
	err := parser.CheckSupportedFields(statement, "with_clause", "distinct_clause", "target_list", "from_clause", "where_clause", "group_clause",
		"having_clause", "window_clause", "sort_clause", "limit_count", "limit_offset", "limit_option", "op")
	if err == nil && statement.WithClause != nil {
		with, err = declareCTEs(with, statement.WithClause)
	}
	if err != nil {
		return relation{}, err
	}
	from, err := p.planFrom(statement.FromClause, with)
	if err != nil {
		return relation{}, err
	}
	s := &selectPlanner{plan: p, statement: statement, source: from, slotCount: from.slotCount}
	return s.planSelect()
}

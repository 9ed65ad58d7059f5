package parser

import (
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Aggregate is the parsed SQL of a measure in a cube file.
type Aggregate struct {
	Function   string
	Distinct   bool
	Arguments  []*pg.Node // none for *
	Parameters []float64
}

// ParseAggregate parses a call whose arguments are expressions followed by integers, such as approx_top(x, y, 10).
func ParseAggregate(sql string) (Aggregate, error) {
	node, err := ParseExpression(sql)
	if err != nil {
		return Aggregate{}, err
	}
	call := node.GetFuncCall()
	if len(call.GetArgs()) == 0 && !call.GetAggStar() {
		return Aggregate{}, fmt.Errorf("%q is not an aggregate of a column, such as sum(price)", sql)
	}
	if err := CheckSupportedFields(call, "funcname", "funcformat", "args", "agg_star", "agg_distinct"); err != nil {
		return Aggregate{}, err
	}
	aggregate := Aggregate{Function: GetBuiltinName(call.Funcname), Distinct: call.AggDistinct}
	for _, argument := range call.Args {
		switch constant := argument.GetAConst(); {
		case constant == nil && len(aggregate.Parameters) == 0:
			aggregate.Arguments = append(aggregate.Arguments, argument)
		case len(aggregate.Arguments) == 0:
			return Aggregate{}, fmt.Errorf("the argument of %s must be a column or an expression of columns", aggregate.Function)
		case constant.GetIval() == nil:
			return Aggregate{}, fmt.Errorf("the arguments of %s after the column must be integer constants", aggregate.Function)
		default:
			aggregate.Parameters = append(aggregate.Parameters, float64(constant.GetIval().Ival))
		}
	}
	return aggregate, nil
}

// FormatCanonicalSQL returns the SQL of an expression, with whitespace and parentheses normalized.
func FormatCanonicalSQL(node *pg.Node) (string, error) {
	selection := &pg.SelectStmt{
		TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(node, 0)}, Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}
	empty, err := parseSQL("") // the result has the version number that the deparser requires
	if err != nil {
		return "", err
	}
	empty.Stmts = []*pg.RawStmt{{Stmt: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: selection}}}}
	sql, err := deparseSQL(empty)
	return strings.TrimPrefix(sql, "SELECT "), err
}

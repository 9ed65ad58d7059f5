package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
)

// evaluateOrNull is evaluateExpr, except that an error yields NULL while sampling.
func (in *interpreter) evaluateOrNull(node *pg.Node, s *scope) (v any) {
	if err := recoverError(func() { v = in.evaluateExpr(node, s) }); !in.isSampling {
		panicOnError(err)
	}
	return v
}

func (in *interpreter) evaluateAllOrNull(nodes []*pg.Node, s *scope) []any {
	values := make([]any, len(nodes))
	for i, node := range nodes {
		values[i] = in.evaluateOrNull(node, s)
	}
	return values
}

func (in *interpreter) evaluateExpr(node *pg.Node, s *scope) any {
	v := in.evaluateNode(node, s)
	in.addCost(computeCost(v))
	return v
}

func (in *interpreter) evaluateNode(node *pg.Node, s *scope) any {
	switch n := node.GetNode().(type) {
	case nil:
		return nil
	case *pg.Node_ColumnRef:
		return s.getColumnValue(parser.ListNames(n.ColumnRef.Fields))
	case *pg.Node_AConst:
		return getConstantValue(n.AConst)
	case *pg.Node_ParamRef:
		return in.getParameter(int(n.ParamRef.Number))
	case *pg.Node_CollateClause:
		return in.evaluateExpr(n.CollateClause.Arg, s)
	case *pg.Node_TypeCast:
		return in.castValue(in.evaluateExpr(n.TypeCast.Arg, s), n.TypeCast.TypeName)
	case *pg.Node_AExpr:
		return in.evaluateOperator(n.AExpr, s)
	case *pg.Node_BoolExpr:
		return in.evaluateBoolExpr(n.BoolExpr, s)
	case *pg.Node_NullTest:
		return (in.evaluateExpr(n.NullTest.Arg, s) == nil) == (n.NullTest.Nulltesttype == pg.NullTestType_IS_NULL)
	case *pg.Node_CaseExpr:
		return in.evaluateCase(n.CaseExpr, s)
	case *pg.Node_CoalesceExpr:
		return findFirstNonNull(in.evaluateAllOrNull(n.CoalesceExpr.Args, s))
	case *pg.Node_List:
		return in.evaluateAllOrNull(n.List.Items, s)
	case *pg.Node_AArrayExpr:
		return in.evaluateAllOrNull(n.AArrayExpr.Elements, s)
	case *pg.Node_AIndirection:
		items, i := toArray(in.evaluateExpr(n.AIndirection.Arg, s)), toInt(in.evaluateExpr(n.AIndirection.Indirection[0].GetAIndices().GetUidx(), s))
		if i < 1 || i > len(items) {
			return nil
		}
		return items[i-1]
	case *pg.Node_SubLink:
		return in.evaluateSubquery(n.SubLink, s)
	case *pg.Node_FuncCall:
		return in.evaluateCall(n.FuncCall, s)
	case *pg.Node_SqlvalueFunction:
		return in.callFunction(getValueFunctionName(n.SqlvalueFunction), nil)
	}
	panicOnError(parser.NewUnsupportedNodeError(node))
	return nil
}

func getConstantValue(c *pg.A_Const) any {
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		return int(v.Ival.Ival)
	case *pg.A_Const_Fval:
		return toInt(v.Fval.Fval)
	case *pg.A_Const_Boolval:
		return v.Boolval.Boolval
	case *pg.A_Const_Sval:
		return v.Sval.Sval
	}
	return nil
}

func (in *interpreter) getParameter(n int) any {
	if n < 1 || n > len(in.parameters) {
		panicOnError(fmt.Errorf("there is no value for the parameter $%d", n))
	}
	p := in.parameters[n-1]
	convertText := func(text *string) any {
		if text == nil || in.isSampling {
			return nil
		}
		return convertValue(*text, p.Type)
	}
	if p.Items == nil {
		return convertText(p.Text)
	}
	items := []any{}
	for _, item := range p.Items {
		items = append(items, convertText(item))
	}
	return items
}

func (in *interpreter) castValue(v any, to *pg.TypeName) any {
	name := parser.GetBuiltinName(to.Names)
	switch text, isText := v.(string); {
	case v == nil:
		return nil
	case len(to.ArrayBounds) > 0:
		return toArray(v)
	case name == "regclass" && isText:
		return in.findOID("pg_class", strings.Trim(strings.TrimPrefix(text, "public."), `"`))
	case name == "regtype" && isText:
		return in.findOID("pg_type", text)
	}
	return convertValue(v, name)
}

// findOID returns the OID of the named object in a catalog table, whose first two columns must be the OID and the
// name.
func (in *interpreter) findOID(table, name string) any {
	if found := in.catalog[table]; found != nil {
		if i := slices.IndexFunc(found.Rows, func(row []any) bool { return row[1] == name || FormatText(row[0]) == name }); i >= 0 {
			return found.Rows[i][0]
		}
	}
	return nil
}

func (in *interpreter) evaluateOperator(e *pg.A_Expr, s *scope) any {
	name, left, right := parser.GetBuiltinName(e.Name), in.evaluateExpr(e.Lexpr, s), in.evaluateExpr(e.Rexpr, s)
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE:
		if e.Lexpr == nil {
			left = 0
		}
		return applyOperator(name, left, right)
	case pg.A_Expr_Kind_AEXPR_IN, pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return evaluateQuantifier(name, left, right, e.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL || e.Kind == pg.A_Expr_Kind_AEXPR_IN && name == "<>")
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		if applyOperator("=", left, right) == true {
			return nil
		}
		return left
	}
	panicOnError(parser.NewUnsupportedError(strings.TrimPrefix(e.Kind.String(), "AEXPR_") + " in a catalog query"))
	return nil
}

func (in *interpreter) evaluateBoolExpr(e *pg.BoolExpr, s *scope) any {
	if e.Boolop == pg.BoolExprType_NOT_EXPR {
		return applyOperator("=", in.evaluateExpr(e.Args[0], s), false)
	}
	return evaluateShortCircuit(len(e.Args), e.Boolop == pg.BoolExprType_OR_EXPR, func(i int) any { return in.evaluateExpr(e.Args[i], s) })
}

func (in *interpreter) evaluateCase(e *pg.CaseExpr, s *scope) any {
	var subject any = true
	if e.Arg != nil {
		subject = in.evaluateOrNull(e.Arg, s)
	}
	for _, node := range e.Args {
		if when := node.GetCaseWhen(); in.isSampling {
			if v := in.evaluateOrNull(when.Result, s); v != nil {
				return v
			}
		} else if applyOperator("=", subject, in.evaluateExpr(when.Expr, s)) == true {
			return in.evaluateExpr(when.Result, s)
		}
	}
	return in.evaluateExpr(e.Defresult, s)
}

func (in *interpreter) evaluateSubquery(link *pg.SubLink, s *scope) any {
	values := []any{}
	for _, row := range in.executeSelect(link.Subselect.GetSelectStmt(), s).Rows {
		values = append(values, append(row, nil)[0])
	}
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return len(values) > 0
	case pg.SubLinkType_ARRAY_SUBLINK:
		return values
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		operator := "="
		if len(link.OperName) > 0 {
			operator = parser.GetBuiltinName(link.OperName)
		}
		return evaluateQuantifier(operator, in.evaluateExpr(link.Testexpr, s), values, link.SubLinkType == pg.SubLinkType_ALL_SUBLINK)
	}
	return append(values, nil)[0]
}

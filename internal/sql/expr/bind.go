package expr

import (
	"errors"
	"fmt"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// Binder converts syntax trees to typed expressions.
type Binder struct {
	// Zone defines day boundaries, and applies to times that have no offset.
	Zone *time.Location
	// TruncateTime returns the start of the minute, hour, day, week, month, quarter or year that contains micros.
	TruncateTime func(unit string, micros int64) int64
	// Now is the value of now(). If it is zero, binding now() fails.
	Now time.Time
	// Parameters are the values of $1 and so on.
	Parameters []Parameter
	// ResolveColumn returns the expression for a column name, which may be qualified by a table name.
	ResolveColumn func(name []string) (*Expr, error)
	// BindOverride, if set, is called first for each node. It returns nil to select the default binding.
	BindOverride func(node *pg.Node) (*Expr, error)
}

// BindValue binds an expression whose result type can be stored in a vector.
func (b *Binder) BindValue(node *pg.Node) (*Expr, error) {
	e, err := b.BindNode(node)
	switch {
	case err != nil:
		return nil, err
	case e.Type.Kind == interval:
		return nil, errors.New("an interval is not supported as a result: use extract(epoch from ...) for its seconds")
	case e.Type.Kind == unknown:
		return b.BindCast(e, Text)
	}
	return e, nil
}

// BindCondition binds a boolean expression. clause names the SQL clause in errors.
func (b *Binder) BindCondition(node *pg.Node, clause string) (*Expr, error) {
	e, err := b.BindNode(node)
	if err != nil {
		return nil, err
	}
	return b.coerceCondition(e, clause)
}

func (b *Binder) coerceCondition(e *Expr, clause string) (*Expr, error) {
	if !isCoercible(e.Type.Kind, vector.Bool) {
		return nil, fmt.Errorf("the argument of %s must be a bool, not %s", clause, formatTypeName(e.Type))
	}
	return b.BindCast(e, Bool)
}

// BindNode binds an expression as an argument for BindCall: quoted literals and NULL stay untyped.
func (b *Binder) BindNode(node *pg.Node) (*Expr, error) {
	if b.BindOverride != nil {
		if e, err := b.BindOverride(node); e != nil || err != nil {
			return e, err
		}
	}
	if name := parser.GetColumnName(node); name != nil {
		return b.ResolveColumn(name)
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_AConst:
		return bindLiteral(n.AConst)
	case *pg.Node_ParamRef:
		return b.bindScalarParameter(n.ParamRef)
	case *pg.Node_AExpr:
		return b.bindOperator(n.AExpr)
	case *pg.Node_BoolExpr:
		return b.bindNodeCall(parser.FormatEnum(n.BoolExpr.Boolop, "", "_EXPR"), n.BoolExpr.Args...)
	case *pg.Node_NullTest:
		return b.bindNullTest(n.NullTest)
	case *pg.Node_BooleanTest:
		return b.bindBooleanTest(n.BooleanTest)
	case *pg.Node_CaseExpr:
		return b.bindCaseExpr(n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		return b.bindNodeCall("coalesce", n.CoalesceExpr.Args...)
	case *pg.Node_MinMaxExpr:
		return b.bindNodeCall(parser.FormatEnum(n.MinMaxExpr.Op, "IS_", ""), n.MinMaxExpr.Args...)
	case *pg.Node_TypeCast:
		return b.bindTypeCast(n.TypeCast)
	case *pg.Node_SqlvalueFunction:
		return b.BindCall(parser.FormatEnum(n.SqlvalueFunction.Op, "SVFOP_", ""))
	case *pg.Node_FuncCall:
		if err := parser.CheckSupportedFields(n.FuncCall, "funcname", "funcformat", "args"); err != nil {
			return nil, fmt.Errorf("%s: %w", parser.GetBuiltinName(n.FuncCall.Funcname), err)
		}
		return b.bindNodeCall(parser.GetBuiltinName(n.FuncCall.Funcname), n.FuncCall.Args...)
	}
	return nil, parser.NewUnsupportedNodeError(node)
}

func (b *Binder) bindNodeCall(function string, nodes ...*pg.Node) (*Expr, error) {
	return b.bindCallOverItems(function, nodes, b.BindNode)
}

func bindLiteral(constant *pg.A_Const) (*Expr, error) {
	switch v := constant.Val.(type) {
	case nil:
		return NewConstant(unknownType, Null), nil
	case *pg.A_Const_Ival:
		return NewConstant(Int, Datum{Word: int64(v.Ival.Ival)}), nil
	case *pg.A_Const_Fval:
		return bindNumberLiteral(v.Fval.Fval)
	case *pg.A_Const_Boolval:
		return NewConstant(Bool, newBoolDatum(v.Boolval.Boolval)), nil
	case *pg.A_Const_Sval:
		return NewConstant(unknownType, Datum{Text: v.Sval.Sval}), nil
	}
	return nil, parser.CheckSupportedFields(constant)
}

func (b *Binder) bindCaseExpr(node *pg.CaseExpr) (*Expr, error) {
	var nodes []*pg.Node
	for _, item := range node.Args {
		when := item.GetCaseWhen()
		nodes = append(nodes, when.Expr, when.Result)
	}
	args, err := MapSlice(append(nodes, defaultToNull(node.Defresult)), b.BindNode)
	if err != nil {
		return nil, err
	}
	if node.Arg != nil {
		subject, err := b.BindNode(node.Arg)
		for i := 0; err == nil && i+1 < len(args); i += 2 {
			args[i], err = b.BindCall("=", subject, args[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return b.BindCall("case", args...)
}

func defaultToNull(node *pg.Node) *pg.Node {
	if node == nil {
		return &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}}
	}
	return node
}

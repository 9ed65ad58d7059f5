package expr

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
)

// bindOperator binds operator syntax by rewriting it to a small set of calls.
func (b *Binder) bindOperator(node *pg.A_Expr) (*Expr, error) {
	name := parser.GetBuiltinName(node.Name)
	switch node.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE:
		if node.Lexpr == nil {
			return b.bindNodeCall(name, node.Rexpr)
		}
		return b.bindBinaryOperator(name, node.Lexpr, node.Rexpr)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return b.bindNodeCall("is distinct from", node.Lexpr, node.Rexpr)
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return b.negateCondition(b.bindNodeCall("is distinct from", node.Lexpr, node.Rexpr))
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return b.bindNodeCall("nullif", node.Lexpr, node.Rexpr)
	case pg.A_Expr_Kind_AEXPR_IN:
		if name == "<>" {
			return b.negateCondition(b.bindIn(node.Lexpr, node.Rexpr.GetList().GetItems()))
		}
		return b.bindIn(node.Lexpr, node.Rexpr.GetList().GetItems())
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.bindQuantifiedComparison(node, name)
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		return b.bindBetween(node)
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return b.negateCondition(b.bindBetween(node))
	case pg.A_Expr_Kind_AEXPR_SIMILAR:
		return nil, parser.NewUnsupportedError("SIMILAR TO")
	default:
		return nil, parser.NewUnsupportedError(name)
	}
}

func (b *Binder) bindBinaryOperator(operator string, left, right *pg.Node) (*Expr, error) {
	switch isRow := left.GetRowExpr() != nil; {
	case isRow && operator == "=":
		return b.bindRowEquality(left, right)
	case isRow && operator == "<>":
		return b.negateCondition(b.bindRowEquality(left, right))
	}
	args, err := MapSlice([]*pg.Node{left, right}, b.BindNode)
	if err != nil {
		return nil, err
	}
	return b.callInfixOperator(operator, args[0], args[1])
}

// callInfixOperator applies an operator, which may be a negated one such as !~.
func (b *Binder) callInfixOperator(operator string, left, right *Expr) (*Expr, error) {
	if positive, ok := strings.CutPrefix(operator, "!"); ok {
		return b.negateCondition(b.BindCall(positive, left, right))
	}
	return b.BindCall(operator, left, right)
}

func (b *Binder) negateCondition(e *Expr, err error) (*Expr, error) {
	if err != nil {
		return nil, err
	}
	return b.BindCall("not", e)
}

func (b *Binder) bindBetween(node *pg.A_Expr) (*Expr, error) {
	args, err := MapSlice(append([]*pg.Node{node.Lexpr}, node.Rexpr.GetList().GetItems()...), b.BindNode)
	if err != nil {
		return nil, err
	}
	from, err := b.BindCall(">=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	to, err := b.BindCall("<=", args[0], args[2])
	if err != nil {
		return nil, err
	}
	return b.BindCall("and", from, to)
}

func (b *Binder) bindNullTest(node *pg.NullTest) (*Expr, error) {
	if node.Nulltesttype == pg.NullTestType_IS_NOT_NULL {
		return b.negateCondition(b.bindNodeCall("is null", node.Arg))
	}
	return b.bindNodeCall("is null", node.Arg)
}

func (b *Binder) bindBooleanTest(node *pg.BooleanTest) (*Expr, error) {
	truth, negated := strings.CutPrefix(parser.FormatEnum(node.Booltesttype, "IS_", ""), "not_")
	subject, err := b.BindCondition(node.Arg, "IS "+strings.ToUpper(truth))
	if err != nil {
		return nil, err
	}
	expected := Datum{Word: newBoolDatum(truth == "true").Word, Null: truth == "unknown"}
	differs, err := b.BindCall("is distinct from", subject, NewConstant(Bool, expected))
	if negated {
		return differs, err
	}
	return b.negateCondition(differs, err)
}

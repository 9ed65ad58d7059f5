package expr

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"
	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// bindIn binds subject IN (list).
func (b *Binder) bindIn(subject *pg.Node, list []*pg.Node) (*Expr, error) {
	if subject.GetRowExpr() == nil {
		return b.bindNodeCall("in", append([]*pg.Node{subject}, list...)...)
	}
	return b.bindCallOverItems("or", list, func(item *pg.Node) (*Expr, error) { return b.bindRowEquality(subject, item) })
}

// bindRowEquality binds (a, b) = (c, d).
func (b *Binder) bindRowEquality(left, right *pg.Node) (*Expr, error) {
	lefts, rights := left.GetRowExpr().GetArgs(), right.GetRowExpr().GetArgs()
	if len(lefts) != len(rights) || len(lefts) == 0 {
		return nil, fmt.Errorf("a row of %d values can only be compared with a row of the same length", len(lefts))
	}
	pairs := make([][]*pg.Node, len(lefts))
	for i := range pairs {
		pairs[i] = []*pg.Node{lefts[i], rights[i]}
	}
	return b.bindCallOverItems("and", pairs, func(pair []*pg.Node) (*Expr, error) { return b.bindNodeCall("=", pair...) })
}

// bindQuantifiedComparison binds ANY and ALL.
func (b *Binder) bindQuantifiedComparison(node *pg.A_Expr, operator string) (*Expr, error) {
	all := node.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL
	subject, err := b.BindNode(node.Lexpr)
	if err != nil {
		return nil, err
	}
	items, err := b.bindArrayItems(node.Rexpr)
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		return NewConstant(Bool, newBoolDatum(all)), nil
	case operator == "=" && !all:
		return b.BindCall("in", append([]*Expr{subject}, items...)...)
	case operator == "<>" && all:
		return b.negateCondition(b.BindCall("in", append([]*Expr{subject}, items...)...))
	}
	return b.bindCallOverItems(map[bool]string{false: "or", true: "and"}[all], items, func(item *Expr) (*Expr, error) { return b.callInfixOperator(operator, subject, item) })
}

// bindArrayItems binds the items of ARRAY[a, b], '{a,b}' or a parameter, any of which may be cast.
func (b *Binder) bindArrayItems(node *pg.Node) ([]*Expr, error) {
	switch n := node.GetNode().(type) {
	case *pg.Node_AArrayExpr:
		return MapSlice(n.AArrayExpr.Elements, b.BindNode)
	case *pg.Node_ParamRef:
		return b.bindArrayParameter(n.ParamRef)
	case *pg.Node_TypeCast:
		if len(n.TypeCast.TypeName.ArrayBounds) == 0 {
			break
		}
		items, err := b.bindArrayItems(n.TypeCast.Arg)
		if err != nil {
			return nil, err
		}
		return MapSlice(items, func(item *Expr) (*Expr, error) { return b.castToNamedType(item, n.TypeCast.TypeName) })
	case *pg.Node_AConst:
		var items []*string
		input := n.AConst.GetSval().GetSval()
		if pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(input), &items) != nil {
			return nil, fmt.Errorf("%s is not an array such as '{a,b}'", vector.QuotePrefix([]byte(input)))
		}
		return MapSlice(items, func(item *string) (*Expr, error) { return newUntypedLiteral(item), nil })
	}
	return nil, parser.NewUnsupportedError("ANY or ALL of anything but ARRAY[...], '{...}' or a parameter")
}

// bindCallOverItems binds each item, and calls function with the results as its arguments.
func (b *Binder) bindCallOverItems[T any](function string, items []T, bind func(T) (*Expr, error)) (*Expr, error) {
	args, err := MapSlice(items, bind)
	if err != nil {
		return nil, err
	}
	return b.BindCall(function, args...)
}

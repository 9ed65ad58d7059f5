package expr

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

var kindsByName = map[string]vector.Kind{
	"text": vector.String, "varchar": vector.String, "string": vector.String,
	"int2": vector.Int, "int4": vector.Int, "int8": vector.Int,
	"float4": vector.Float, "float8": vector.Float, "double": vector.Float,
	"bool": vector.Bool, "numeric": vector.Decimal, "date": vector.Date,
	"timestamp": vector.Timestamp, "timestamptz": vector.Timestamp, "interval": interval,
}

func (b *Binder) bindTypeCast(node *pg.TypeCast) (*Expr, error) {
	if err := parser.CheckSupportedFields(node.TypeName, "names", "typmods", "typemod"); err != nil {
		return nil, err
	}
	e, err := b.BindNode(node.Arg)
	if err != nil {
		return nil, err
	}
	return b.castToNamedType(e, node.TypeName)
}

// castToNamedType casts e to a SQL type name, or to its element type if it is an array type.
func (b *Binder) castToNamedType(e *Expr, to *pg.TypeName) (*Expr, error) {
	name := parser.GetBuiltinName(to.Names)
	kind, ok := kindsByName[name]
	if !ok {
		return nil, parser.NewUnsupportedError("the type " + name)
	}
	var modifiers [2]int
	for i, modifier := range to.Typmods[:min(len(to.Typmods), 2)] {
		modifiers[i] = int(modifier.GetAConst().GetIval().GetIval())
	}
	switch count := len(to.Typmods); {
	case count == 0, kind == vector.Timestamp && count == 1 && modifiers[0] == 6:
		return b.castToKind(e, kind)
	case kind == vector.Decimal && count <= 2:
		return b.castToDecimal(e, modifiers[0], modifiers[1])
	case name == "varchar" && count == 1 && modifiers[0] > 0:
		fullText, err := b.BindCast(e, Text)
		if err != nil {
			return nil, err
		}
		return b.BindCall("left", fullText, NewConstant(Int, Datum{Word: int64(modifiers[0])}))
	case kind == interval && count == 1:
		return bindIntervalWithField(e, modifiers[0])
	}
	return nil, parser.NewUnsupportedError("a length or precision for " + name)
}

func (b *Binder) castToDecimal(e *Expr, precision, scale int) (*Expr, error) {
	if precision < 1 || precision > vector.WidePrecision || scale < 0 || scale > precision {
		return nil, fmt.Errorf("invalid numeric(%d,%d): expected a precision of 1 to %d digits, and a scale from 0 to the precision", precision, scale, vector.WidePrecision)
	}
	return b.BindCast(e, vector.Type{Kind: vector.Decimal, Precision: uint8(precision), Scale: uint8(scale)})
}

// isCoercible reports whether from converts to to implicitly.
func isCoercible(from, to vector.Kind) bool {
	switch from {
	case to, unknown:
		return true
	case vector.Int:
		return to == vector.Decimal || to == vector.Float
	case vector.Decimal:
		return to == vector.Float
	case vector.Date:
		return to == vector.Timestamp
	default:
		return false
	}
}

// castToKind casts e to kind. For a decimal, the scale is derived from the source.
func (b *Binder) castToKind(e *Expr, kind vector.Kind) (*Expr, error) {
	switch {
	case e.Type.Kind == kind:
		return e, nil
	case kind != vector.Decimal:
		return b.BindCast(e, vector.Type{Kind: kind})
	case e.Type.Kind == vector.Int, e.IsConstant() && e.Value.Null:
		return b.BindCast(e, NewDecimalType(0))
	case e.Type.Kind == unknown:
		d, scale, err := parseDecimal(e.Value.Text)
		return NewConstant(NewDecimalType(scale), d), err
	}
	return b.BindCast(e, NewDecimalType(inexactScale))
}

// UnifyTypes casts args to their common type. name identifies the operation in errors.
func (b *Binder) UnifyTypes(name string, args ...*Expr) ([]*Expr, error) {
	kind := unknown
	for _, arg := range args {
		if isCoercible(kind, arg.Type.Kind) {
			kind = arg.Type.Kind
		} else if !isCoercible(arg.Type.Kind, kind) {
			return nil, newArgumentTypeError(name, args)
		}
	}
	if len(args) == 0 {
		return nil, newArgumentTypeError(name, args)
	} else if kind == unknown {
		kind = vector.String
	}
	args, err := MapSlice(args, func(arg *Expr) (*Expr, error) { return b.castToKind(arg, kind) })
	if err != nil || kind != vector.Decimal {
		return args, err
	}
	common := getMaxScaleType(args)
	return MapSlice(args, func(arg *Expr) (*Expr, error) { return b.BindCast(arg, common) })
}

// BindCast converts an expression as CAST does.
func (b *Binder) BindCast(e *Expr, to vector.Type) (*Expr, error) {
	if e.Type == to {
		return e, nil
	}
	if e.Type.Kind == unknown && (to == Date || to == Timestamp) {
		if named, err := b.bindSpecialTimeLiteral(e.Value.Text); err != nil {
			return nil, err
		} else if named != nil {
			return b.BindCast(named, to)
		}
	}
	convert := findConverter(e.Type, to, b.Zone)
	if convert == nil {
		return nil, fmt.Errorf("cannot cast %s to %s", formatTypeName(e.Type), formatTypeName(to))
	}
	cast := b.newOperation(to, func(e *Expr, row Row) (Datum, error) {
		d, err := e.Args[0].EvalRow(row)
		if err != nil || d.Null {
			return Null, err
		}
		return convert(d)
	}, []*Expr{e})
	if e.Type.Kind == unknown { // an invalid literal is an error even if no row evaluates it
		if e.inferredTypeName != nil {
			*e.inferredTypeName = GetPostgresTypeName(to.Kind)
		}
		d, err := cast.EvalRow(Row{})
		return NewConstant(to, d), err
	}
	if cast.Op = "cast"; e.Type == Timestamp && to == Date {
		cast.TimeUnits = []string{"day"}
	}
	return cast.foldConstants()
}

package expr

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// Parameter is the value of a placeholder such as $1. The zero Parameter is NULL.
type Parameter struct {
	// Type is the PostgreSQL name of its type, or of its element type. If it is empty, binding infers
	// the type from the context, as for a quoted literal, and sets this field.
	Type string
	// Text is the value in PostgreSQL's text format.
	Text *string
	// Items are the elements of an array, which only ANY and ALL accept. Binding sets IsArray.
	Items   []*string
	IsArray bool
}

var namesByKind = map[vector.Kind]string{
	vector.String: "text", vector.Int: "int8", vector.Float: "float8", vector.Bool: "bool",
	vector.Decimal: "numeric", vector.Date: "date", vector.Timestamp: "timestamptz", vector.JSON: "json", interval: "interval",
}

// GetPostgresTypeName returns the name of the PostgreSQL type that represents kind.
func GetPostgresTypeName(kind vector.Kind) string { return namesByKind[kind] }

func (b *Binder) getParameter(reference *pg.ParamRef) (*Parameter, error) {
	if reference.Number < 1 || int(reference.Number) > len(b.Parameters) {
		return nil, fmt.Errorf("there is no value for the parameter $%d", reference.Number)
	}
	return &b.Parameters[reference.Number-1], nil
}

func (b *Binder) bindScalarParameter(reference *pg.ParamRef) (*Expr, error) {
	p, err := b.getParameter(reference)
	if err != nil {
		return nil, err
	} else if p.IsArray {
		return nil, parser.NewUnsupportedError("an array, other than in ANY ($1) and ALL ($1),")
	}
	return b.bindParameterValue(p, p.Text)
}

// bindParameterValue leaves a text parameter untyped, because drivers declare text for values of any type.
func (b *Binder) bindParameterValue(p *Parameter, text *string) (*Expr, error) {
	e := newUntypedLiteral(text)
	if p.Type == "" {
		e.inferredTypeName = &p.Type
	}
	if kind := kindsByName[p.Type]; kind != vector.String {
		return b.castToKind(e, kind)
	}
	return e, nil
}

// newUntypedLiteral returns a quoted literal, or NULL.
func newUntypedLiteral(text *string) *Expr {
	if text == nil {
		return NewConstant(unknownType, Null)
	}
	return NewConstant(unknownType, Datum{Text: *text})
}

// bindArrayParameter binds the items of the $1 in ANY ($1). An array that is NULL acts as one NULL item.
func (b *Binder) bindArrayParameter(reference *pg.ParamRef) ([]*Expr, error) {
	p, err := b.getParameter(reference)
	if err != nil {
		return nil, err
	} else if p.Text != nil {
		return nil, fmt.Errorf("ANY and ALL need an array for $%d", reference.Number)
	}
	p.IsArray = true
	items := p.Items
	if items == nil {
		items = []*string{nil}
	}
	return MapSlice(items, func(item *string) (*Expr, error) { return b.bindParameterValue(p, item) })
}

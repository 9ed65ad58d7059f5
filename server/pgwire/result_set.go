package pgwire

import (
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerr "github.com/jeroenrinzema/psql-wire/errors"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/query"
	"streamcube/query/pgcatalog"
)

// resultSet is a query result that can be written to a client.
type resultSet interface {
	describeColumns() wire.Columns
	writeRows(wire.DataWriter) error
}

func newColumn(types *pgtype.Map, name, typeName string) wire.Column {
	return wire.Column{Name: name, Oid: getTypeOID(types, typeName), Width: -1}
}

// errResultTypeChanged has PostgreSQL's message and SQLSTATE, which make drivers prepare the statement again.
var errResultTypeChanged = pgerr.WithCode(errors.New("cached plan must not change result type"), codes.FeatureNotSupported)

// cubeResultSet is a result of the query engine.
type cubeResultSet struct {
	types *pgtype.Map
	*query.Result
}

func (r cubeResultSet) describeColumns() wire.Columns {
	columns := make(wire.Columns, len(r.Columns))
	for i, vector := range r.Columns {
		columns[i] = newColumn(r.types, r.Names[i], expr.GetPostgresTypeName(vector.Type.Kind))
	}
	return columns
}

func (r cubeResultSet) writeRows(w wire.DataWriter) error {
	if !slices.Equal(w.Columns(), r.describeColumns()) {
		return errResultTypeChanged
	}
	cells, values := make([]cell, len(r.Columns)), make([]any, len(r.Columns))
	for row := range r.Len() {
		for i, column := range r.Columns {
			switch cells[i] = (cell{column, row, r.Zone}); {
			case column.IsNull(row):
				values[i] = nil
			case column.Type.Kind == vector.JSON:
				values[i] = string(column.GetText(row))
			default:
				values[i] = &cells[i]
			}
		}
		if err := w.Row(values); err != nil {
			return err
		}
	}
	return nil
}

// cell is a non-NULL value. pgtype calls TextValue for the text format, and the type's own method for the binary
// format.
type cell struct {
	*vector.Vector
	row  int
	zone *time.Location
}

func (c *cell) getWord() int64 { return c.Words[c.row] }

func (c *cell) TextValue() (pgtype.Text, error) {
	if c.Type.Kind == vector.Bool {
		return pgtype.Text{String: "ft"[c.getWord():][:1], Valid: true}, nil
	}
	return pgtype.Text{String: expr.FormatDatum(expr.ReadDatum(c.Vector, c.row), c.Type, c.zone), Valid: true}, nil
}

func (c *cell) Int64Value() (pgtype.Int8, error) {
	return pgtype.Int8{Int64: c.getWord(), Valid: true}, nil
}

func (c *cell) BoolValue() (pgtype.Bool, error) {
	return pgtype.Bool{Bool: c.getWord() != 0, Valid: true}, nil
}

func (c *cell) Float64Value() (pgtype.Float8, error) {
	return pgtype.Float8{Float64: vector.DecodeFloat(c.getWord()), Valid: true}, nil
}

func (c *cell) NumericValue() (pgtype.Numeric, error) {
	return pgtype.Numeric{Int: c.GetBigInt(c.row), Exp: -int32(c.Type.Scale), Valid: true}, nil
}

func (c *cell) DateValue() (pgtype.Date, error) {
	return pgtype.Date{Time: time.UnixMicro(c.getWord() * vector.Day).UTC(), Valid: true}, nil
}

func (c *cell) TimestamptzValue() (pgtype.Timestamptz, error) {
	return pgtype.Timestamptz{Time: time.UnixMicro(c.getWord()), Valid: true}, nil
}

// catalogResultSet is the result of SHOW or of a catalog query.
type catalogResultSet struct {
	types            *pgtype.Map
	names, typeNames []string
	rows             [][]any
}

func (t catalogResultSet) describeColumns() (columns wire.Columns) {
	for i, name := range t.names {
		columns = append(columns, newColumn(t.types, name, t.typeNames[i]))
	}
	return columns
}

func (t catalogResultSet) writeRows(w wire.DataWriter) error {
	if len(w.Columns()) != len(t.names) {
		return errResultTypeChanged
	}
	for _, row := range t.rows {
		for i, described := range w.Columns() {
			row[i] = coerceValue(row[i], described.Oid)
		}
		if err := w.Row(row); err != nil {
			return err
		}
	}
	return nil
}

// coerceValue converts a catalog value, or the items of an array, to text if oid describes its column as text.
func coerceValue(v any, oid uint32) any {
	if items, isArray := v.([]any); isArray && oid == pgtype.TextArrayOID {
		texts := make([]any, len(items))
		for i, item := range items {
			texts[i] = coerceValue(item, pgtype.TextOID)
		}
		return texts
	} else if v != nil && oid == pgtype.TextOID {
		return pgcatalog.FormatText(v)
	}
	return v
}

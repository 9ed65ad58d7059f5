package pgwire

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
)

// signature is the types of a statement's parameters, with 0 for those not yet known.
type signature struct {
	types *pgtype.Map
	oids  []uint32
}

// newSignature returns the parameter types that the client declared, padded with 0 to the number of parameters.
func (s *session) newSignature(tree *pg.Node, q wire.Query) (signature, error) {
	count := len(q.ParameterOIDs)
	if !q.SimpleQuery && strings.Contains(q.Query, "$") {
		parser.WalkTree(tree, func(node proto.Message) {
			if reference, ok := node.(*pg.ParamRef); ok {
				count = max(count, int(reference.Number))
			}
		})
	}
	if count > math.MaxUint16 {
		return signature{}, fmt.Errorf("a statement may have at most %d parameters", math.MaxUint16)
	}
	return signature{s.types, append(slices.Clone(q.ParameterOIDs), make([]uint32, count-len(q.ParameterOIDs))...)}, nil
}

// newNullParameters returns a NULL for each parameter.
func (s signature) newNullParameters() []expr.Parameter {
	parameters := make([]expr.Parameter, len(s.oids))
	for i, oid := range s.oids {
		if t, known := s.types.TypeForOID(oid); known && oid != pgtype.UnknownOID {
			parameters[i].Type, parameters[i].IsArray = strings.CutPrefix(t.Name, "_")
		}
	}
	return parameters
}

// setInferredTypes sets the types that the client did not specify.
func (s signature) setInferredTypes(inferred []expr.Parameter) {
	for i, p := range inferred {
		name := cmp.Or(p.Type, "text")
		if p.IsArray {
			name = "_" + name
		}
		if s.oids[i] == 0 || s.oids[i] == pgtype.UnknownOID {
			s.oids[i] = getTypeOID(s.types, name)
		}
	}
}

// getTypeOID returns the OID of name, which must be a built-in type.
func getTypeOID(types *pgtype.Map, name string) uint32 {
	t, _ := types.TypeForName(name)
	return t.OID
}

func (s signature) decodeParameters(wireParameters []wire.Parameter) ([]expr.Parameter, error) {
	if len(wireParameters) != len(s.oids) {
		return nil, fmt.Errorf("the statement requires %d parameters, but %d were supplied", len(s.oids), len(wireParameters))
	}
	parameters := s.newNullParameters()
	for i, p := range wireParameters {
		if p.Value() == nil {
			continue
		}
		text, err := s.decodeToText(s.oids[i], p)
		switch {
		case err != nil:
		case !utf8.ValidString(text):
			err = errors.New("the value is not UTF-8")
		case parameters[i].IsArray:
			err = s.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &parameters[i].Items)
		default:
			parameters[i].Text = &text
		}
		if err != nil {
			return nil, fmt.Errorf("invalid parameter $%d: %w", i+1, err)
		}
	}
	return parameters, nil
}

// decodeToText returns a parameter as it would have been sent in the text format.
func (s signature) decodeToText(oid uint32, p wire.Parameter) (string, error) {
	if p.Format() == wire.TextFormat {
		return string(p.Value()), nil
	}
	t, known := s.types.TypeForOID(oid)
	if !known {
		return "", parser.NewUnsupportedError(fmt.Sprintf("the type %d", oid))
	}
	decoded, err := t.Codec.DecodeValue(s.types, oid, pgtype.BinaryFormatCode, p.Value())
	if err != nil {
		return "", err
	}
	text, err := s.types.Encode(oid, pgtype.TextFormatCode, decoded, []byte{})
	return string(text), err
}

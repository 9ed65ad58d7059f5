package pgwire

import (
	"context"
	"errors"
	"strconv"
	"strings"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	pgerr "github.com/jeroenrinzema/psql-wire/errors"
	"github.com/jeroenrinzema/psql-wire/pkg/types"
	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/internal/sql/parser"
	"streamcube/query"
	"streamcube/query/pgcatalog"
)

// parseQuery returns the prepared statements for a Query or Parse message.
func (s *session) parseQuery(q wire.Query) (wire.PreparedStatements, error) {
	trees, err := parser.ParseStatements(q.Query)
	switch {
	case err != nil:
		return nil, err
	case len(trees) == 0:
		return wire.Prepared(wire.NewStatement(s.sendEmptyQueryResponse)), nil
	case len(trees) > 1 && !q.SimpleQuery:
		return nil, wire.NewErrMultipleCommandsStatements()
	case len(trees) == 1 && q.SimpleQuery && returnsRows(trees[0]):
		return s.executeSimpleQuery(trees[0])
	case len(trees) == 1:
		prepared, err := s.prepareStatement(trees[0], q)
		return wire.Prepared(prepared), err
	}
	var all wire.PreparedStatements
	for _, tree := range trees {
		prepared, err := s.prepareStatement(tree, q)
		if err != nil {
			prepared = newErrorStatement(err)
		}
		all = append(all, prepared)
	}
	return all, nil
}

// newErrorStatement returns a statement that fails with err, which defers the error until the preceding statements
// have run.
func newErrorStatement(err error) *wire.PreparedStatement {
	return wire.NewStatement(func(context.Context, wire.DataWriter, []wire.Parameter) error { return err })
}

// sendEmptyQueryResponse responds to SQL with no statement, which drivers send as a ping.
func (s *session) sendEmptyQueryResponse(context.Context, wire.DataWriter, []wire.Parameter) error {
	s.writer.Start(types.ServerEmptyQuery)
	return s.writer.End()
}

func returnsRows(tree *pg.Node) bool {
	return tree.GetSelectStmt() != nil || tree.GetExplainStmt() != nil || tree.GetVariableShowStmt() != nil
}

// executeSimpleQuery executes a query during parsing, which avoids planning it a second time to describe its columns.
func (s *session) executeSimpleQuery(tree *pg.Node) (wire.PreparedStatements, error) {
	result, err := s.executeQuery(query.Statement{Tree: tree}, false)
	if err != nil {
		return nil, err
	}
	writeResult := func(_ context.Context, w wire.DataWriter, _ []wire.Parameter) error {
		return sendResult(w, tree, result)
	}
	return wire.Prepared(wire.NewStatement(writeResult, wire.WithColumns(result.describeColumns()))), nil
}

// prepareStatement describes a statement, to be run any number of times.
func (s *session) prepareStatement(tree *pg.Node, q wire.Query) (*wire.PreparedStatement, error) {
	if !returnsRows(tree) {
		return wire.NewStatement(func(ctx context.Context, w wire.DataWriter, _ []wire.Parameter) error {
			tag, err := s.executeCommand(ctx, tree)
			if err != nil {
				return err
			}
			return w.Complete(tag)
		}), nil
	}
	declared, err := s.newSignature(tree, q)
	if err != nil {
		return nil, err
	}
	inferred := declared.newNullParameters()
	description, err := s.executeQuery(query.Statement{Tree: tree, Parameters: inferred}, true)
	if err != nil {
		return nil, err
	}
	declared.setInferredTypes(inferred)
	return wire.NewStatement(func(_ context.Context, w wire.DataWriter, wireParameters []wire.Parameter) error {
		parameters, err := declared.decodeParameters(wireParameters)
		if err != nil {
			return err
		}
		result, err := s.executeQuery(query.Statement{Tree: tree, Parameters: parameters}, false)
		if err != nil {
			return err
		}
		return sendResult(w, tree, result)
	}, wire.WithColumns(description.describeColumns()), wire.WithParameters(declared.oids)), nil
}

// executeQuery executes a query, or only describes it. It tries the engine first, so that cube queries skip the check
// for catalog tables.
func (s *session) executeQuery(statement query.Statement, describe bool) (resultSet, error) {
	if show := statement.Tree.GetVariableShowStmt(); show != nil {
		return s.executeShow(show.Name)
	}
	ctx, end := s.beginStatement()
	defer end()
	run := s.service.engine.ExecuteStatement
	if describe {
		run = s.service.engine.DescribeStatement
	}
	result, err := run(ctx, statement)
	if err == nil {
		return cubeResultSet{s.types, result}, nil
	} else if !pgcatalog.IsCatalogQuery(statement.Tree) {
		return nil, err
	}
	return s.queryCatalog(ctx, statement)
}

func (s *session) queryCatalog(ctx context.Context, statement query.Statement) (resultSet, error) {
	cubes, err := s.service.catalog.Definitions.ListCurrent(ctx)
	if err != nil {
		return nil, errors.Join(query.ErrStorage, err)
	}
	ctx, cancel := context.WithTimeout(ctx, query.DefaultTimeout)
	defer cancel()
	view := pgcatalog.Session{User: s.user, Database: s.database, ProcessID: s.id, Settings: s.settings, Cubes: cubes}
	result, err := view.ExecuteStatement(ctx, statement)
	return catalogResultSet{s.types, result.Names, result.Types, result.Rows}, err
}

// sendResult writes the rows and the command tag.
func sendResult(w wire.DataWriter, tree *pg.Node, result resultSet) error {
	if err := result.writeRows(w); err != nil {
		return err
	}
	switch {
	case tree.GetExplainStmt() != nil:
		return w.Complete("EXPLAIN")
	case tree.GetVariableShowStmt() != nil:
		return w.Complete("SHOW")
	}
	return w.Complete("SELECT " + strconv.Itoa(int(w.Written())))
}

// addSQLState adds a SQLSTATE to err, and escapes NUL bytes, which the protocol cannot transmit.
func addSQLState(err error) error {
	code := pgerr.GetCode(err)
	switch _, syntax := errors.AsType[parser.SyntaxError](err); {
	case code != codes.Uncategorized:
		return err
	case syntax:
		code = codes.Syntax
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code = codes.QueryCanceled
	case errors.Is(err, query.ErrStorage):
		code = codes.Io
	case errors.Is(err, catalog.ErrNotFound):
		code = codes.UndefinedTable
	case errors.Is(err, errReadOnly):
		code = codes.ReadOnlySQLTransaction
	default:
		code = codes.SyntaxErrorOrAccessRuleViolation
	}
	return pgerr.WithCode(errors.New(strings.ReplaceAll(admin.AddAdvice(err).Error(), "\x00", `\0`)), code)
}

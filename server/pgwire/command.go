package pgwire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/pkg/types"
	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/parser"
)

var errReadOnly = errors.New("only SELECT, EXPLAIN SELECT and session commands such as SET, SHOW and BEGIN are supported: cubes are read-only")

// executeCommand executes a statement that returns no rows, and returns its command tag.
func (s *session) executeCommand(ctx context.Context, tree *pg.Node) (tag string, err error) {
	prepared, _ := wire.GetSession(ctx)
	switch n := tree.Node.(type) {
	case *pg.Node_TransactionStmt:
		return s.executeTransactionCommand(n.TransactionStmt)
	case *pg.Node_VariableSetStmt:
		return s.executeScopedSet(n.VariableSetStmt)
	case *pg.Node_DeallocateStmt:
		if n.DeallocateStmt.Name != "" {
			return "DEALLOCATE", prepared.Statements.Delete(ctx, n.DeallocateStmt.Name)
		}
		prepared.Statements.Close()
		return "DEALLOCATE ALL", nil
	case *pg.Node_DiscardStmt:
		if n.DiscardStmt.Target == pg.DiscardMode_DISCARD_ALL {
			s.resetSetting("")
			prepared.Statements.Close()
		}
		return strings.ReplaceAll(n.DiscardStmt.Target.String(), "_", " "), nil
	case *pg.Node_UnlistenStmt: // connection pools send UNLISTEN and CLOSE to reset a connection
		return "UNLISTEN", nil
	case *pg.Node_ClosePortalStmt:
		return "CLOSE CURSOR", nil
	}
	return "", errReadOnly
}

// executeTransactionCommand only updates the transaction status that drivers read, because there is nothing to
// commit.
func (s *session) executeTransactionCommand(statement *pg.TransactionStmt) (string, error) {
	switch statement.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN, pg.TransactionStmtKind_TRANS_STMT_START:
		if err := s.checkIsolation(statement.Options); err != nil {
			return "", err
		}
		s.status = types.ServerTransactionBlock
		return "BEGIN", nil
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		if s.sessionSettings != nil {
			s.settings, s.sessionSettings = s.sessionSettings, nil
		}
		if !statement.Chain {
			s.status = types.ServerIdle
		}
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT, pg.TransactionStmtKind_TRANS_STMT_RELEASE, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
	default:
		return "", parser.NewUnsupportedError("two-phase commit")
	}
	return strings.TrimSuffix(strings.TrimPrefix(statement.Kind.String(), "TRANS_STMT_"), "_TO"), nil
}

// checkIsolation rejects the isolation levels that guarantee one snapshot across statements.
func (s *session) checkIsolation(options []*pg.Node) error {
	for _, option := range options {
		if o := option.GetDefElem(); o.GetDefname() == "transaction_isolation" {
			return s.setSetting(o.Defname, formatSetting(o.Arg))
		}
	}
	return nil
}

// executeScopedSet executes SET, limiting SET LOCAL to the current transaction.
func (s *session) executeScopedSet(statement *pg.VariableSetStmt) (string, error) {
	switch {
	case statement.IsLocal && s.status == types.ServerIdle:
		return "SET", nil
	case statement.IsLocal && s.sessionSettings == nil:
		s.sessionSettings = maps.Clone(s.settings)
	case !statement.IsLocal && s.sessionSettings != nil:
		s.settings, s.sessionSettings = s.sessionSettings, s.settings
		_, _ = s.executeSet(statement) // the call below returns the same error
		s.settings, s.sessionSettings = s.sessionSettings, s.settings
	}
	return s.executeSet(statement)
}

func (s *session) executeSet(statement *pg.VariableSetStmt) (string, error) {
	name := strings.ToLower(statement.Name)
	switch statement.Kind {
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", s.checkIsolation(statement.Args)
	case pg.VariableSetKind_VAR_SET_VALUE:
		var values []string
		for _, arg := range statement.Args {
			values = append(values, formatSetting(arg))
		}
		return "SET", s.setSetting(name, strings.Join(values, ", "))
	case pg.VariableSetKind_VAR_SET_CURRENT:
		return "SET", nil
	}
	s.resetSetting(name)
	return "RESET", nil
}

func formatSetting(node *pg.Node) string {
	constant := node.GetAConst()
	if constant.GetIval() != nil {
		return strconv.Itoa(int(constant.GetIval().Ival))
	}
	return constant.GetSval().GetSval() + constant.GetFval().GetFval()
}

// executeShow returns the named setting as a one-row result.
func (s *session) executeShow(name string) (resultSet, error) {
	setting, known := s.settings[strings.ToLower(name)]
	if !known {
		return nil, fmt.Errorf("there is no setting %q: select name, setting from pg_settings lists them", name)
	}
	return catalogResultSet{s.types, []string{name}, []string{"text"}, [][]any{{setting}}}, nil
}

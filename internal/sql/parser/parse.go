// Package parser converts SQL text to PostgreSQL's syntax tree and back, and inspects that tree.
package parser

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
)

const (
	// MaxLength limits SQL text, in bytes. It allows an IN list of many thousands of values.
	MaxLength = 1 << 20
	// maxDepth limits the syntax tree, which the parser traverses recursively on a fixed-size stack.
	maxDepth = 500
)

// SyntaxError is an error from PostgreSQL's lexer or grammar.
type SyntaxError struct{ error }

// ParseStatements parses any number of SQL statements.
func ParseStatements(sql string) ([]*pg.Node, error) {
	if err := checkSize(sql); err != nil {
		return nil, err
	}
	tree, err := parseSQL(sql)
	if err != nil {
		return nil, SyntaxError{err}
	}
	statements := make([]*pg.Node, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		statements[i] = raw.Stmt
	}
	return statements, nil
}

// ParseStatement parses one SQL statement.
func ParseStatement(sql string) (*pg.Node, error) {
	statements, err := ParseStatements(sql)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, fmt.Errorf("expected one SQL statement, found %d", len(statements))
	}
	return statements[0], nil
}

// IsKeyword reports whether word must be quoted to be an identifier in every context.
func IsKeyword(word string) bool {
	scanned, err := scanSQL(word)
	return err == nil && len(scanned.Tokens) == 1 && scanned.Tokens[0].KeywordKind > pg.KeywordKind_UNRESERVED_KEYWORD
}

// ParseExpression parses one expression.
func ParseExpression(sql string) (*pg.Node, error) {
	statement, err := ParseStatement("select " + sql)
	if err != nil {
		return nil, err
	}
	selection := statement.GetSelectStmt()
	targets := selection.GetTargetList()
	if len(targets) != 1 || CheckSupportedFields(selection, "target_list", "limit_option", "op") != nil || targets[0].GetResTarget().Name != "" {
		return nil, fmt.Errorf("expected one SQL expression, found %q", sql)
	}
	return targets[0].GetResTarget().Val, nil
}

func checkSize(sql string) error {
	switch {
	case len(sql) > MaxLength:
		return fmt.Errorf("the SQL is too long: %d bytes, the limit is %d bytes", len(sql), MaxLength)
	case !utf8.ValidString(sql) || strings.ContainsRune(sql, 0):
		return errors.New("the SQL must be UTF-8 text without NUL bytes")
	case len(sql) <= maxDepth:
		return nil
	}
	scanned, err := scanSQL(sql)
	if err != nil {
		return SyntaxError{err}
	}
	if estimateMaxDepth(scanned.Tokens) > maxDepth {
		return fmt.Errorf("the SQL is too deep: the limit is %d nested or chained operations (IN takes a list of any length)", maxDepth)
	}
	return nil
}

// bracketScope accumulates the depth estimate for the tokens between a pair of brackets.
type bracketScope struct {
	operatorCount     int // in the current list item
	maxNestedDepth    int // of the brackets in the current list item
	maxItemDepth      int // of the preceding list items
	setOperationCount int // UNION, INTERSECT and EXCEPT, which nest across commas
}

func (b bracketScope) computeDepth() int {
	return 1 + b.setOperationCount + max(b.maxItemDepth, b.operatorCount+b.maxNestedDepth)
}

// estimateMaxDepth returns an upper bound on the depth of the syntax tree. Any token other than
// an identifier, a constant or a non-nesting keyword may add a level.
func estimateMaxDepth(tokens []*pg.ScanToken) int {
	var outer []bracketScope
	var current bracketScope
	for _, token := range tokens {
		switch token.Token {
		case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM,
			pg.Token_AND, pg.Token_OR, pg.Token_WHEN, pg.Token_THEN, pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
			current.setOperationCount++
		case pg.Token_ASCII_44:
			current = bracketScope{maxItemDepth: max(current.maxItemDepth, current.operatorCount+current.maxNestedDepth), setOperationCount: current.setOperationCount}
		case pg.Token_ASCII_40, pg.Token_ASCII_91:
			outer, current = append(outer, current), bracketScope{}
		case pg.Token_ASCII_41, pg.Token_ASCII_93:
			if last := len(outer) - 1; last >= 0 {
				outer[last].maxNestedDepth = max(outer[last].maxNestedDepth, current.computeDepth())
				outer, current = outer[:last], outer[last]
			}
		default:
			current.operatorCount++
		}
	}
	// Unclosed brackets are a syntax error, which the parser reports before it builds a tree.
	return current.computeDepth()
}

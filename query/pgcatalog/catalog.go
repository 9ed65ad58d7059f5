// Package pgcatalog executes the introspection queries of PostgreSQL clients.
//
// These queries need joins, subqueries and arrays, which the engine lacks, but read few rows. The package therefore
// exposes the cubes as pg_catalog and information_schema tables, and interprets the syntax tree over them. An
// unimplemented catalog table is empty, and an unimplemented column is NULL. An expression is evaluated only when a
// row reaches it, so queries about indexes or policies need no code.
package pgcatalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"streamcube/catalog"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
	"streamcube/query"
)

const (
	// maxCost limits a query's time and memory. One unit is an evaluated expression, or a few retained bytes.
	maxCost = 20_000_000
	// rowCost is the cost of retaining a row.
	rowCost   = 100
	maxTables = 64
)

// Session is the state that a client's catalog queries can read.
type Session struct {
	User, Database string
	ProcessID      int32
	Settings       map[string]string
	Cubes          []catalog.Definition
}

// Table is a catalog table or a query result. Its values are nil, bool, int, string or []any.
type Table struct {
	Names []string
	Types []string // PostgreSQL type names; set only in a result
	Rows  [][]any
}

// IsCatalogQuery reports whether tree is a SELECT that reads a catalog table, or that reads no table and calls a
// session function.
func IsCatalogQuery(tree *pg.Node) bool {
	var hasCatalogTable, hasOtherTable, hasSessionFunction bool
	parser.WalkTree(tree, func(node proto.Message) {
		switch n := node.(type) {
		case *pg.RangeVar:
			hasCatalogTable, hasOtherTable = hasCatalogTable || isCatalogTable(n), hasOtherTable || !isCatalogTable(n)
		case *pg.FuncCall:
			hasSessionFunction = hasSessionFunction || sessionFunctions[parser.GetBuiltinName(n.Funcname)] != nil
		case *pg.SQLValueFunction:
			hasSessionFunction = hasSessionFunction || sessionFunctions[getValueFunctionName(n)] != nil
		}
	})
	return tree.GetSelectStmt() != nil && (hasCatalogTable || hasSessionFunction && !hasOtherTable)
}

func isCatalogTable(table *pg.RangeVar) bool {
	return table.Schemaname == "pg_catalog" || table.Schemaname == "information_schema" ||
		table.Schemaname == "" && strings.HasPrefix(table.Relname, "pg_")
}

// interpreter runs one query.
type interpreter struct {
	Session
	ctx        context.Context
	catalog    tableMap
	parameters []expr.Parameter
	cost       int
	// isSampling makes every condition true and every table return one row, to infer the result types.
	isSampling bool
}

// evalPanic carries an evaluation error as a panic value, which recoverError converts back to an error.
type evalPanic struct{ error }

func panicOnError(err error) {
	if err != nil {
		panic(evalPanic{err})
	}
}

func recoverError(operation func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, isEvalPanic := cause.(evalPanic)
			if !isEvalPanic {
				panic(cause)
			}
			err = failed.error
		}
	}()
	operation()
	return nil
}

func (in *interpreter) addCost(cost int) {
	if in.cost += cost; in.cost > maxCost {
		panicOnError(fmt.Errorf("the catalog query is too large: its cost exceeds the limit of %d", maxCost))
	}
	panicOnError(context.Cause(in.ctx))
}

// ExecuteStatement executes a SELECT. The column types depend neither on the parameters nor on the cubes.
func (s Session) ExecuteStatement(ctx context.Context, statement query.Statement) (result Table, err error) {
	err = recoverError(func() {
		in := &interpreter{Session: s, ctx: ctx, catalog: s.buildTables(), parameters: statement.Parameters}
		result = in.executeSelect(statement.Tree.GetSelectStmt(), nil)

		in.Cubes, in.isSampling = nil, true
		in.catalog = in.buildTables()
		in.addCube(in.catalog, firstTableOID, "sample", []string{"sample"}, []vector.Type{expr.NewDecimalType(0)})
		sample := in.executeSelect(statement.Tree.GetSelectStmt(), nil)
		result.Names = sample.Names
		for i := range sample.Names {
			result.Types = append(result.Types, "text")
			for _, row := range slices.Backward(sample.Rows) {
				result.Types[i] = cmp.Or(getTypeName(row[i]), result.Types[i])
			}
		}
	})
	return result, err
}

func getTypeName(v any) string {
	switch v.(type) {
	case nil:
		return ""
	case bool:
		return "bool"
	case int:
		return "int8"
	case []any:
		return "_text"
	}
	return "text"
}

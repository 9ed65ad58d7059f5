package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"streamcube/catalog"
	"streamcube/internal/sql/parser"
	"streamcube/query"
	"streamcube/query/output"
)

type queryCommand struct {
	SQL     string        `arg:"" name:"sql" help:"A SELECT, or an EXPLAIN of one; - reads it from standard input."`
	Format  string        `enum:"table,json,csv,arrow,parquet" default:"table" help:"One of ${enum} (default: ${default})."`
	Timeout time.Duration `placeholder:"TIME" help:"The query timeout, such as 30s (default: no limit)."`
}

func (q *queryCommand) Run(ctx context.Context, a *app) error {
	format := output.Formats[q.Format]
	if out, ok := a.stdout.(*os.File); ok && format.Binary && term.IsTerminal(int(out.Fd())) {
		return usageError(fmt.Sprintf("--format %s is binary and standard output is a terminal: redirect it with > FILE", q.Format))
	}
	if q.SQL == "-" {
		sql, err := io.ReadAll(io.LimitReader(a.stdin, parser.MaxLength+1))
		if err != nil {
			return err
		}
		q.SQL = string(sql)
	}
	return a.withCatalog(ctx, func(cat *catalog.Catalog) error {
		// Nothing else runs in this process, so the query can use the entire memory budget.
		engine := query.NewEngine(cat, a.memory.NewCombinedPool())
		defer engine.Close()
		engine.Timeout = q.Timeout
		result, err := engine.ExecuteSQL(ctx, q.SQL)
		if err != nil {
			return err
		}
		return format.Write(a.stdout, result)
	})
}

//go:build cgo

package parser

import pg "github.com/pganalyze/pg_query_go/v6"

// PostgreSQL's lexer and grammar, linked in.
var scanSQL, parseSQL, deparseSQL = pg.Scan, pg.Parse, pg.Deparse

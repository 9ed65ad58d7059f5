//go:build !cgo

package parser

import pgquery "github.com/wasilibs/go-pgquery"

// PostgreSQL's lexer and grammar as WebAssembly, which is slow to start but needs no C compiler.
var scanSQL, parseSQL, deparseSQL = pgquery.Scan, pgquery.Parse, pgquery.Deparse

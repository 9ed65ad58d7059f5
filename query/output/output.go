// Package output writes query results as a text table, JSON, CSV, Arrow or Parquet.
package output

import (
	"errors"
	"io"

	"streamcube/query"
)

// ErrNotRepresentable marks a result that a format cannot represent. No output has been written.
var ErrNotRepresentable = errors.New("the format cannot represent the result")

// Format is an output format and its writer.
type Format struct {
	ContentType string
	Binary      bool
	Write       func(io.Writer, *query.Result) error
}

// Formats maps each user-facing format name to its Format.
var Formats = map[string]Format{
	"table":   {ContentType: "text/plain; charset=utf-8", Write: writeTable},
	"json":    {ContentType: "application/json", Write: writeJSON},
	"csv":     {ContentType: "text/csv; charset=utf-8", Write: writeCSV},
	"arrow":   {ContentType: "application/vnd.apache.arrow.stream", Binary: true, Write: writeArrow},
	"parquet": {ContentType: "application/vnd.apache.parquet", Binary: true, Write: writeParquet},
}

package output

import (
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"streamcube/query"
)

// maxRecordRows limits the rows of an Arrow record and of a Parquet row group.
const maxRecordRows = 64 << 10

func writeArrow(w io.Writer, result *query.Result) (err error) {
	writer := ipc.NewWriter(w, ipc.WithSchema(result.BuildArrowSchema()))
	for from := 0; from < result.Len() && err == nil; from += maxRecordRows {
		err = writer.Write(result.BuildArrowRecord(from, min(from+maxRecordRows, result.Len())))
	}
	return errors.Join(err, writer.Close())
}

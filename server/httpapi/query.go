package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"streamcube/query"
	"streamcube/query/output"
)

func (s Service) handleQuery(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.URL.Query().Get("format"), "json")
	format, isKnown := output.Formats[name]
	if !isKnown {
		formats := strings.Join(slices.Sorted(maps.Keys(output.Formats)), ", ")
		writeError(w, http.StatusBadRequest, fmt.Errorf("unknown format %q: expected one of %s", name, formats))
		return
	}
	sql, err := io.ReadAll(r.Body)
	if err != nil {
		writeClassifiedError(w, err)
		return
	}
	result, err := s.Engine.ExecuteSQL(r.Context(), string(sql))
	if err != nil {
		writeError(w, getQueryErrorStatus(err), err)
		return
	}
	w.Header().Set("Content-Type", format.ContentType)
	if err := format.Write(w, result); errors.Is(err, output.ErrNotRepresentable) {
		writeError(w, http.StatusBadRequest, err)
	} else if err != nil {
		panic(http.ErrAbortHandler) // closes the connection, so that the client detects the incomplete result
	}
}

func getQueryErrorStatus(err error) int {
	switch {
	case errors.Is(err, query.ErrStorage):
		return http.StatusInternalServerError
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	}
	return http.StatusBadRequest
}

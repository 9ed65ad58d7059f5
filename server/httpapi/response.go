package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"streamcube/admin"
	"streamcube/catalog"
)

// jsonHandler is a handler whose result is encoded as JSON.
type jsonHandler func(*http.Request) (any, error)

func (h jsonHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if reply, err := h(r); err != nil {
		writeClassifiedError(w, err)
	} else {
		writeJSON(w, http.StatusOK, reply)
	}
}

// newCubeHandler calls handle with a snapshot of the cube named in the request path.
func (s Service) newCubeHandler(handle func(*http.Request, catalog.Snapshot) (any, error)) jsonHandler {
	return func(r *http.Request) (any, error) {
		cube, err := s.Catalog.Manifest.GetSnapshot(r.Context(), r.PathValue("cube"))
		if err != nil {
			return nil, err
		}
		return handle(r, cube)
	}
}

// writeClassifiedError writes err with the HTTP status for its type.
func writeClassifiedError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch _, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case isTooLarge:
		status, err = http.StatusRequestEntityTooLarge, fmt.Errorf("the request body exceeds the limit of %d MiB", maxBodyBytes>>20)
	case errors.Is(err, catalog.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, catalog.ErrBadRequest):
		status = http.StatusBadRequest
	}
	writeError(w, status, err)
}

func writeError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, map[string]string{"error": admin.AddAdvice(err).Error()})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has disconnected
}

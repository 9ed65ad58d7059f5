package httpapi

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"

	"streamcube/catalog"
	"streamcube/merge"
	"streamcube/query"
	"streamcube/server/auth"
)

// maxBodyBytes limits a request body, which is a query or a list of segments.
const maxBodyBytes = 1 << 20

// Service holds the dependencies of the HTTP handlers.
type Service struct {
	Catalog *catalog.Catalog
	Engine  *query.Engine
	Log     *slog.Logger
	Metrics http.Handler
	History *History
	// OnlyProbes disables every route except /healthz and /metrics.
	OnlyProbes bool
	// GetHealth returns the status of the cubes that the daemon ingests.
	GetHealth func(context.Context) ([]catalog.Status, error)
}

func (s Service) listCubes(r *http.Request) (any, error) {
	return s.Catalog.Statuses.ListAll(r.Context())
}

func listSegments(_ *http.Request, cube catalog.Snapshot) (any, error) {
	return catalog.DescribeSegments(cube.Segments), nil
}

func (s Service) requestMerge(r *http.Request, cube catalog.Snapshot) (any, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	request, err := merge.ParseRequest(body)
	if err != nil {
		return nil, err
	}
	return s.Catalog.Jobs.RequestMerge(r.Context(), cube.Name, request)
}

// newHealthHandler returns `healthy` to every client, since probes send no token, and the details only to
// authorized ones.
func (s Service) newHealthHandler(a authorizer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cubes, err := s.GetHealth(r.Context())
		healthy := err == nil && !slices.ContainsFunc(cubes, func(c catalog.Status) bool { return !c.Healthy })
		report := map[string]any{"healthy": healthy}
		if _, authErr := a.authorizeRequest(r, auth.RoleReader); authErr == nil && err != nil {
			report["error"] = err.Error()
		} else if authErr == nil {
			report["cubes"] = cubes
		}
		status := http.StatusOK
		if !healthy {
			status = http.StatusServiceUnavailable
		}
		writeJSON(w, status, report)
	}
}

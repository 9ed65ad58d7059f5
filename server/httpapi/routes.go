package httpapi

import (
	_ "embed"
	"errors"
	"net/http"
	"strings"

	"streamcube/server/auth"
	"streamcube/server/console"
)

//go:embed openapi.yaml
var openAPIDocument []byte

// route is a handler and the role that it requires. A handler for RoleAnonymous must restrict its own output.
type route struct {
	requiredRole auth.Role
	http.Handler
}

// buildRoutes returns the routes by ServeMux pattern, one for each path. openapi.yaml describes each route.
func (s Service) buildRoutes(a authorizer) map[string]route {
	return map[string]route{
		"POST /v1/query":                {auth.RoleReader, http.HandlerFunc(s.handleQuery)},
		"GET /v1/cubes":                 {auth.RoleReader, jsonHandler(s.listCubes)},
		"GET /v1/cubes/{cube}/segments": {auth.RoleReader, s.newCubeHandler(listSegments)},
		"POST /v1/cubes/{cube}/merge":   {auth.RoleOperator, s.newCubeHandler(s.requestMerge)},
		"GET /metrics":                  {auth.RoleReader, s.Metrics},
		"GET /healthz":                  {auth.RoleAnonymous, s.newHealthHandler(a)},
		"GET /openapi.yaml":             {auth.RoleAnonymous, http.HandlerFunc(serveOpenAPIDocument)},

		"GET /v1/cubes/{cube}":                            {auth.RoleReader, s.newCubeHandler(getDefinition)},
		"GET /v1/cubes/{cube}/activity":                   {auth.RoleReader, s.newCubeHandler(s.getActivity)},
		"GET /v1/cubes/{cube}/hits":                       {auth.RoleReader, s.newCubeHandler(s.listHits)},
		"GET /v1/cubes/{cube}/rejects":                    {auth.RoleOperator, s.newCubeHandler(s.listRejects)},
		"GET /v1/cubes/{cube}/segments/{segment}/cuboids": {auth.RoleReader, s.newCubeHandler(s.listCuboids)},
	}
}

func (s Service) newHandler(a authorizer) http.Handler {
	mux, routes := http.NewServeMux(), s.buildRoutes(a)
	if s.OnlyProbes {
		routes = map[string]route{"GET /healthz": routes["GET /healthz"], "GET /metrics": routes["GET /metrics"]}
		mux.Handle("/", newNotFoundHandler("this process serves only /healthz and /metrics: send the request to one with the role serve"))
	} else {
		console.RegisterRoutes(mux)
		mux.Handle("/", newNotFoundHandler("there is no such route: GET /openapi.yaml lists them"))
	}
	for pattern, r := range routes {
		if r.requiredRole != auth.RoleAnonymous {
			r.Handler = a.requireRole(r.requiredRole, r.Handler)
		}
		mux.Handle(pattern, r.Handler)
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(path, newMethodNotAllowedHandler(method))
	}
	return mux
}

func serveOpenAPIDocument(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPIDocument) // it fails only if the client has disconnected
}

func newNotFoundHandler(message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeError(w, http.StatusNotFound, errors.New(message)) }
}

// newMethodNotAllowedHandler responds with 405 in JSON, where ServeMux would use plain text.
func newMethodNotAllowedHandler(allowed string) http.HandlerFunc {
	if allowed == http.MethodGet {
		allowed += ", " + http.MethodHead
	}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", allowed)
		writeError(w, http.StatusMethodNotAllowed, errors.New("this route allows only "+allowed))
	}
}

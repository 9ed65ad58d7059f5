package httpapi_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/internal/memory"
	"streamcube/query"
	"streamcube/server/auth"
	"streamcube/server/httpapi"
	"streamcube/test/testbed"
)

type headers = map[string]string

// client sends requests to a server whose cube t has two segments of five events each.
type client struct {
	t   *testing.T
	url string
}

func startServer(t *testing.T, policy auth.Policy) client {
	c := testbed.NewCatalog(t)
	testbed.DefineCubeFile(t, c, testbed.FormatCubeFile("t", "topic"))
	testbed.CommitEvents(t, c, "t", testbed.GenerateEvents(0, 5), nil)
	testbed.CommitEvents(t, c, "t", testbed.GenerateEvents(5, 10), nil)
	server, err := httpapi.Listen("127.0.0.1:0", policy)
	require.NoError(t, err)
	engine := query.NewEngine(c, memory.NewPool(64<<20))
	t.Cleanup(engine.Close)
	service := httpapi.Service{
		Catalog: c, Engine: engine, Log: slog.New(slog.DiscardHandler), GetHealth: c.Statuses.ListAll,
		Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
	}
	testbed.RunInBackground(t, func(ctx context.Context) { server.Serve(ctx, service) })
	return client{t, server.GetURL()}
}

// requireResponse sends a request such as "GET /path", and requires a response with status whose body contains
// substring.
func (c client) requireResponse(request, body string, h headers, status int, substring string) testbed.Response {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	reply, err := testbed.SendRequest(method, c.url+path, body, h)
	require.NoError(c.t, err)
	require.Equal(c.t, status, reply.Status, "%s: %s", request, reply.Body)
	require.Contains(c.t, reply.Body, substring, request)
	return reply
}

var protectedRoutes = []string{"GET /v1/cubes", "GET /v1/cubes/t/segments", "POST /v1/cubes/t/merge", "POST /v1/query", "GET /metrics"}

func TestListings(t *testing.T) {
	c := startServer(t, auth.Policy{})
	c.requireResponse("GET /v1/cubes", "", nil, http.StatusOK, `"kept":10`)
	require.Equal(t, 2, strings.Count(c.requireResponse("GET /v1/cubes/T/segments", "", nil, http.StatusOK, "").Body, `"events":5`))
	c.requireResponse("GET /v1/cubes/u/segments", "", nil, http.StatusNotFound, "the cubes are t")
	c.requireResponse("GET /healthz", "", nil, http.StatusOK, `"cube":"t"`)
}

func TestQueries(t *testing.T) {
	c := startServer(t, auth.Policy{})
	const sql = "select count(distinct u) as n from t"
	reply := c.requireResponse("POST /v1/query", sql, nil, http.StatusOK, "")
	require.JSONEq(t, `{"columns": [{"name": "n", "type": "int"}], "rows": [[10]]}`, reply.Body)
	reply = c.requireResponse("POST /v1/query?format=csv", sql, nil, http.StatusOK, "10")
	require.Contains(t, reply.Header.Get("Content-Type"), "text/csv")
	require.Equal(t, "nosniff", reply.Header.Get("X-Content-Type-Options"))

	c.requireResponse("POST /v1/query?format=xml", sql, nil, http.StatusBadRequest, "csv, json")
	c.requireResponse("POST /v1/query", "select sum(v) from t group by nope", nil, http.StatusBadRequest, "nope")
	c.requireResponse("POST /v1/query", "select count(*) from unknown_cube", nil, http.StatusBadRequest, "unknown_cube")
	c.requireResponse("POST /v1/query?format=parquet", "select 1 as a, 2 as a", nil, http.StatusBadRequest, "rename one")
	c.requireResponse("POST /v1/query", "", nil, http.StatusBadRequest, "error")
}

func TestMergeRequests(t *testing.T) {
	c := startServer(t, auth.Policy{})
	first := c.requireResponse("POST /v1/cubes/t/merge", `{"all": true}`, nil, http.StatusOK, `"state":"waiting"`)
	c.requireResponse("POST /v1/cubes/T/merge", `{"all": true}`, nil, http.StatusOK, first.Body)
	c.requireResponse("POST /v1/cubes/t/merge", `{"segments": ["98", "99"]}`, nil, http.StatusNotFound, "segment 98")
	c.requireResponse("POST /v1/cubes/t/merge", "", nil, http.StatusBadRequest, "either all or a list")
	c.requireResponse("POST /v1/cubes/t/merge", strings.Repeat(" ", 1<<20+1), nil, http.StatusRequestEntityTooLarge, "1 MiB")
}

func TestUnknownRoutesAndMethodsAreJSONErrors(t *testing.T) {
	c := startServer(t, auth.Policy{})
	for _, request := range []string{"GET /v2/cubes", "POST /v1/cubes/t/nothing", "GET /v1/cubes/"} {
		c.requireResponse(request, "", nil, http.StatusNotFound, `{"error":"there is no such route`)
	}
	for request, allowed := range map[string]string{"GET /v1/cubes/t/merge": "POST", "GET /v1/query": "POST", "DELETE /v1/cubes/t": "GET, HEAD"} {
		reply := c.requireResponse(request, "", nil, http.StatusMethodNotAllowed, `{"error":"this route allows only `+allowed)
		require.Equal(t, allowed, reply.Header.Get("Allow"))
		require.Equal(t, "application/json", reply.Header.Get("Content-Type"))
	}
}

func TestCrossOriginRequestsAreRejected(t *testing.T) {
	c := startServer(t, auth.Policy{})
	for _, request := range protectedRoutes {
		c.requireResponse(request, "", headers{"Host": "rebound.example:7070"}, http.StatusForbidden, "localhost")
	}
	for _, h := range []headers{{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": "https://other.example"}} {
		c.requireResponse("POST /v1/cubes/t/merge", `{"all": true}`, h, http.StatusForbidden, "cross-origin")
		require.Empty(t, c.requireResponse("GET /v1/cubes", "", h, http.StatusOK, `"merge_backlog":0`).Header.Get("Access-Control-Allow-Origin"))
	}
	for _, host := range []string{"localhost:7070", "[::1]:7070", "127.0.0.1"} {
		c.requireResponse("GET /v1/cubes", "", headers{"Host": host}, http.StatusOK, "")
	}
}

func TestTokenIsRequiredOnceSet(t *testing.T) {
	c := startServer(t, auth.Policy{Token: "secret"})
	for _, request := range protectedRoutes {
		for _, invalidHeader := range []string{"", "Bearer ", "Bearer secre", "Basic secret"} {
			c.requireResponse(request, "", headers{"Authorization": invalidHeader}, http.StatusUnauthorized, "Bearer")
		}
	}
	c.requireResponse("GET /v1/cubes", "", headers{"Authorization": "Bearer secret", "Host": "cubes.example"}, http.StatusOK, `"kept":10`)
	require.JSONEq(t, `{"healthy": true}`, c.requireResponse("GET /healthz", "", nil, http.StatusOK, "").Body)
}

func TestReadOnlyTokenCannotMerge(t *testing.T) {
	c := startServer(t, auth.Policy{Token: "all", ReadToken: "read"})
	reader := headers{"Authorization": "Bearer read"}
	c.requireResponse("POST /v1/query", "select count(*) from t", reader, http.StatusOK, "[10]")
	c.requireResponse("POST /v1/cubes/t/merge", `{"all": true}`, reader, http.StatusForbidden, "read-only")
	c.requireResponse("GET /v1/cubes", "", reader, http.StatusOK, `"merge_backlog":0`)
	c.requireResponse("POST /v1/cubes/t/merge", `{"all": true}`, headers{"Authorization": "Bearer all"}, http.StatusOK, "waiting")
	c.requireResponse("GET /openapi.yaml", "", nil, http.StatusOK, "readToken")
}

func TestRejectsNeedTheOperatorsToken(t *testing.T) {
	c := startServer(t, auth.Policy{Token: "all", ReadToken: "read"})
	c.requireResponse("GET /v1/cubes/t/rejects", "", headers{"Authorization": "Bearer read"}, http.StatusForbidden, "read-only")
	c.requireResponse("GET /v1/cubes/t/rejects", "", headers{"Authorization": "Bearer all"}, http.StatusOK, `"rejects"`)
}

func TestTLS(t *testing.T) {
	certificate := testbed.NewCertificate(t)
	policy, err := auth.LoadPolicy("", "", certificate.File, certificate.KeyFile)
	require.NoError(t, err)
	c := startServer(t, policy)
	secure := http.Client{Transport: &http.Transport{TLSClientConfig: certificate.Client}}
	response, err := secure.Get(c.url + "/v1/cubes")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	plain, _ := testbed.SendRequest(http.MethodGet, strings.Replace(c.url, "https", "http", 1)+"/v1/cubes", "", nil)
	require.NotEqual(t, http.StatusOK, plain.Status)
}

func TestOnlyTheDefaultAddressFallsBackToAFreePort(t *testing.T) {
	first, err := httpapi.Listen("", auth.Policy{})
	require.NoError(t, err)
	defer first.Close()
	second, err := httpapi.Listen("", auth.Policy{})
	require.NoError(t, err)
	require.NoError(t, second.Close())

	_, err = httpapi.Listen(strings.TrimPrefix(first.GetURL(), "http://"), auth.Policy{})
	require.ErrorContains(t, err, "--listen")
}

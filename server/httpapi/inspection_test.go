package httpapi_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/server/auth"
)

func TestInspectionRoutes(t *testing.T) {
	c := startServer(t, auth.Policy{})
	require.JSONEq(t, `{"cube": "t", "definition": 1, "topics": ["topic"], "zone": "UTC", "cuboids": 4, "derived": [],
		"dimensions": [{"name": "d", "type": "string"}, {"name": "v", "type": "int"}], "measures": ["count(*)", "count(distinct u)"]}`,
		c.requireResponse("GET /v1/cubes/T", "", nil, http.StatusOK, "").Body)
	activity := c.requireResponse("GET /v1/cubes/t/activity", "", nil, http.StatusOK, `"jobs":[]`).Body
	segment := regexp.MustCompile(`"id":"(\d+)"`).FindStringSubmatch(activity)[1]
	c.requireResponse("GET /v1/cubes/t/segments/"+segment+"/cuboids", "", nil, http.StatusOK, `{"id":"2","parent":"3","dimensions":["d"],"rows":5,`)
	c.requireResponse("GET /v1/cubes/t/segments/x/cuboids", "", nil, http.StatusNotFound, "may have been merged")
	c.requireResponse("GET /v1/cubes/t/rejects", "", nil, http.StatusOK, `{"more":false,"rejects":[]}`)
	c.requireResponse("GET /v1/cubes/t/rejects?before=x", "", nil, http.StatusBadRequest, "the id of a reject")
	c.requireResponse("GET /v1/cubes/u/hits", "", nil, http.StatusNotFound, "the cubes are t")
}

func TestMultiSegmentQueryCountsAsOneHit(t *testing.T) {
	c := startServer(t, auth.Policy{})
	for _, sql := range []string{
		"select d, count(*) from t group by d", "select distinct d from t", "select count(*) from t",
		"explain select count(*) from t", "select count(*) from t where v < 0",
	} {
		c.requireResponse("POST /v1/query", sql, nil, http.StatusOK, "")
	}
	require.JSONEq(t, `[{"dimensions": [], "queries": 1}, {"dimensions": ["d"], "queries": 2}]`,
		c.requireResponse("GET /v1/cubes/t/hits", "", nil, http.StatusOK, "").Body)
}

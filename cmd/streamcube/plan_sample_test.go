package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/design/advise"
)

const geographyCube = `name: t
columns: {id: int, city: int, country: int, flag: int, a: int, b: int, c: int, rare: bool}
`

// generateGeographyEvents has 200 cities in 20 countries, each with its flag.
func generateGeographyEvents(eventCount int) string {
	var lines strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for id := range eventCount {
		city := random.IntN(200)
		fmt.Fprintf(&lines, `{"id": %d, "city": %d, "country": %d, "flag": %d, "a": %d, "b": %d, "c": %d, "rare": %t}`+"\n",
			id, city, city/10, 100+city/10, random.IntN(7), random.IntN(50), random.IntN(50), id == 0)
	}
	return lines.String()
}

type samplePlan struct {
	Cuboids []estimatedCuboid
	Advice  []advise.Advice
	Sample  struct {
		Events, Rejected int
		Whole            bool
	}
}

func runSamplePlan(t *testing.T, cubeSuffix, events string) (plan samplePlan) {
	t.Helper()
	enterTempDirectory(t, map[string]string{"t.yaml": geographyCube + cubeSuffix, "e.jsonl": events})
	result := runStreamcube(t, "plan", "t.yaml", "e.jsonl", "--json")
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &plan), result.stderr)
	require.NoDirExists(t, "streamcube-data")
	return plan
}

func TestPlanEstimatesFromASample(t *testing.T) {
	plan := runSamplePlan(t, "dimensions: [city, country, a]", generateGeographyEvents(20_000)+"{broken\n")
	require.Equal(t, []any{20_000, 1, true}, []any{plan.Sample.Events, plan.Sample.Rejected, plan.Sample.Whole})
	require.Len(t, plan.Cuboids, 8)
	rows := map[int]int{7: 1400, 6: 200, 5: 1400, 4: 200, 3: 140, 2: 20, 1: 7, 0: 1}
	parents := map[int]int{2: 3, 1: 3, 0: 1}
	for _, c := range plan.Cuboids {
		require.InEpsilon(t, rows[int(c.ID)], c.Rows, 0.05)
		require.Positive(t, c.Bytes)
		if parent, isDeterministic := parents[int(c.ID)]; isDeterministic {
			require.EqualValues(t, parent, *c.Parent)
		}
	}
	result := runStreamcube(t, "plan", "t.yaml", "e.jsonl")
	require.Contains(t, result.stdout, "Advice: city determines country. `hierarchies: [[country, city]]` removes 2 cuboids")
	require.Contains(t, result.stderr, "line 20001")
}

func TestPlanReportsExpectedAdvice(t *testing.T) {
	for cube, expected := range map[string][]string{
		"dimensions: [a, b, rare]":       nil,
		"dimensions: [id, a]":            {"unique [id]"},
		"dimensions: [flag, country]":    {"joint [flag country]"},
		"dimensions: [city, a, country]": {"hierarchy [country city]"},
		"dimensions: [city, country]\ngroups: [{hierarchies: [[country, city]]}]": nil,
		"dimensions: [city, country]\ngroups: [{mandatory: [country]}]":           nil,
		"dimensions: [flag, country, a]\ngroups: [{joints: [[country, flag]]}]":   nil,
		"dimensions: [city, country]\ngroups: [{hierarchies: [[city, country]]}]": {"hierarchy [country city]"},
		"dimensions: [id, city, a, b, c, rare]":                                   {"unique [id]", "explosion []"},
	} {
		var actual []string
		for _, advice := range runSamplePlan(t, cube, generateGeographyEvents(3000)).Advice {
			actual = append(actual, fmt.Sprint(advice.Kind, " ", advice.Dimensions))
		}
		require.Equal(t, expected, actual, cube)
	}
}

func TestPlanReadsABoundedSample(t *testing.T) {
	plan := runSamplePlan(t, "dimensions: [a]", strings.Repeat(`{"a": 1}`+"\n", maxSampleRecords+1))
	require.Equal(t, maxSampleRecords, plan.Sample.Events)
	require.False(t, plan.Sample.Whole)
}

func TestPlanFailsWithoutValidEvents(t *testing.T) {
	enterTempDirectory(t, map[string]string{"t.yaml": geographyCube + "dimensions: [a]", "e.jsonl": `{"a": "x"}`})
	result := runStreamcube(t, "plan", "t.yaml", "e.jsonl")
	require.Equal(t, exitFailure, result.status)
	require.Contains(t, result.stderr, "line 1: column a")
}

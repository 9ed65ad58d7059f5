package httpapi

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"streamcube/catalog"
	"streamcube/query/output"
	"streamcube/server/auth"
)

type operation struct {
	Security   *[]map[string]any
	Parameters []struct{ Schema struct{ Enum []string } }
}

func parseOpenAPIDocument(t *testing.T) (d struct {
	Paths      map[string]map[string]operation
	Components map[string]map[string]struct{ Properties map[string]any }
}) {
	require.NoError(t, yaml.Unmarshal(openAPIDocument, &d))
	return d
}

func TestOpenAPIHasEveryRouteAndItsRole(t *testing.T) {
	d := parseOpenAPIDocument(t)
	described, served := map[string]auth.Role{}, map[string]auth.Role{}
	for path, methods := range d.Paths {
		for method, o := range methods {
			role := auth.RoleReader
			if o.Security != nil {
				role = []auth.Role{auth.RoleAnonymous, auth.RoleOperator}[len(*o.Security)]
			}
			described[strings.ToUpper(method)+" "+path] = role
		}
	}
	for pattern, r := range (Service{}).buildRoutes(authorizer{}) {
		served[pattern] = r.requiredRole
	}
	require.Equal(t, served, described)
	require.Equal(t, slices.Sorted(maps.Keys(output.Formats)), d.Paths["/v1/query"]["post"].Parameters[0].Schema.Enum)
}

func TestOpenAPIHasEveryField(t *testing.T) {
	components := parseOpenAPIDocument(t).Components
	for name, body := range map[string]any{
		"Status": catalog.Status{}, "Segment": catalog.SegmentDescription{}, "Job": catalog.Job{}, "MergeRequest": catalog.MergeRequest{},
	} {
		var keys []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(body)) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				keys = append(keys, key)
			}
		}
		require.ElementsMatch(t, keys, slices.Collect(maps.Keys(components["schemas"][name].Properties)), name)
	}
	for _, reference := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(string(openAPIDocument), -1) {
		require.Contains(t, components[reference[1]], reference[2])
	}
}

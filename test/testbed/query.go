package testbed

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/internal/memory"
	"streamcube/query"
	"streamcube/test/model"
)

// QueryRows runs sql, and returns its rows sorted and in the model's encoding.
func QueryRows(t testing.TB, c *catalog.Catalog, sql string) (rows []model.Row) {
	t.Helper()
	engine := query.NewEngine(c, memory.NewPool(1<<30))
	defer engine.Close()
	result, err := engine.ExecuteSQL(t.Context(), sql)
	require.NoError(t, err, sql)
	for i := range result.Len() {
		var row model.Row
		for _, column := range result.Columns {
			if column.IsNull(i) {
				row = row.AppendText(nil)
			} else {
				row = row.AppendText(new(string(column.FormatValue(nil, i, result.Zone))))
			}
		}
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

// RequireMatchesModel compares the results of queryCount random queries with the model's results on events.
func RequireMatchesModel(t testing.TB, c *catalog.Catalog, m *model.Cube, events []model.Event, queryCount int) {
	t.Helper()
	require.Equal(t, []model.Row{model.Row("").AppendText(new(strconv.Itoa(len(events))))}, QueryRows(t, c, "select count(*) from t"))
	if len(events) == 0 { // queries take their literals from events
		return
	}
	for range queryCount {
		q := m.DrawQuery(events)
		require.Equal(t, q.ComputeRows(events), QueryRows(t, c, q.FormatSQL()), "%s\n%s", q.FormatSQL(), m.FormatYAML())
	}
}

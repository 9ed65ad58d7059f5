package expr_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/cube"
	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

func TestTruncatingShiftedTimePreservesResult(t *testing.T) {
	functions := []string{
		"(a + interval '1 day')::date", "date_trunc('week', a - interval '1 month 2 days')", "extract(hour from a + interval '1 day')",
		"date_trunc('hour', a - interval '6 hours')", "(a + interval '90 minutes')::date", "(a + interval '1 day 1 hour')::date",
	}
	for name, units := range map[string][]string{
		"Europe/Paris":        {"day", "day", "", "hour", "minute", ""},
		"Asia/Kolkata":        {"day", "day", "", "hour", "minute", ""},
		"America/Santiago":    {"day", "day", "", "hour", "minute", ""},
		"America/Havana":      {"day", "day", "", "hour", "minute", ""},
		"Australia/Lord_Howe": {"day", "day", "", "minute", "minute", ""},
		"Pacific/Chatham":     {"day", "day", "", "minute", "minute", ""},
		"America/Nuuk":        {"", "", "", "hour", "minute", ""}, // 23:30 on the day before daylight saving time starts becomes 00:30
	} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		binder := (&cube.Cube{Zone: zone}).NewBinder()
		var now int64
		binder.ResolveColumn = func([]string) (*expr.Expr, error) {
			return expr.NewVariable(0, "a", expr.Timestamp, func() expr.Datum { return expr.Datum{Word: now} }), nil
		}
		for i, sql := range functions {
			node, err := parser.ParseExpression(sql)
			require.NoError(t, err)
			e, err := binder.BindValue(node)
			require.NoError(t, err)
			at := func(micros int64) expr.Datum {
				now = micros
				d, _ := e.EvalRow(expr.Row{})
				return d
			}
			_, unit := e.FindShiftedTime()
			require.Equal(t, units[i], unit, "%s in %s", sql, name)
			const newYear2026 = 20454 * vector.Day
			for micros := newYear2026 + 7; unit != "" && micros < newYear2026+365*vector.Day; micros += 25 * vector.Minute {
				if at(micros) != at(binder.TruncateTime(unit, micros)) {
					require.FailNow(t, "the result changes", "%s in %s at %s", sql, name, time.UnixMicro(micros))
				}
			}
		}
	}
}

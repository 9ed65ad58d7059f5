package pgwire_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"streamcube/internal/memory"
	"streamcube/query"
	"streamcube/server/auth"
	"streamcube/server/pgwire"
	"streamcube/test/testbed"
)

const shopCube = `
name: Shop
columns: {ts: timestamp, country: string, size: int, paid: bool, price: "decimal(12,2)", weight: float}
time: {column: ts, zone: Europe/Paris}
dimensions: [day_start, hour_start, country, size, paid]
measures: [sum(price), sum(weight), array_agg(price)]
`

// testServer serves the cube Shop, with three events, and an empty one named order.
type testServer struct {
	t       *testing.T
	address string
	memory  *memory.Pool
	stop    func()
}

func startServer(t *testing.T, policy auth.Policy) testServer {
	t.Parallel()
	c := testbed.OpenCatalog(t, t.TempDir())
	testbed.DefineCubeFile(t, c, shopCube)
	testbed.DefineCubeFile(t, c, testbed.FormatCubeFile("order", "topic"))
	testbed.CommitEvents(t, c, "shop", [][]byte{
		[]byte(`{"ts": "2026-03-01T08:10:00Z", "country": "FR", "size": 1, "paid": true, "price": 10.25, "weight": 0.5}`),
		[]byte(`{"ts": "2026-03-01T09:50:00Z", "country": "", "size": 2, "paid": false, "price": -0.05, "weight": 1e20}`),
		[]byte(`{"ts": "2026-03-01T23:30:00Z", "size": 3}`),
	}, nil)
	server, err := pgwire.Listen("127.0.0.1:0", policy)
	require.NoError(t, err)
	memory := memory.NewPool(64 << 20)
	engine := query.NewEngine(c, memory)
	t.Cleanup(engine.Close)
	stop := testbed.RunInBackground(t, func(ctx context.Context) { server.Serve(ctx, c, engine, slog.New(slog.DiscardHandler)) })
	return testServer{t, server.GetAddress(), memory, stop}
}

func (d testServer) formatURL(options string) string {
	return "postgres://ada@" + d.address + "/cubes?" + options
}

type client struct {
	t *testing.T
	*pgx.Conn
}

func (d testServer) connectClient(options string) client {
	d.t.Helper()
	conn, err := pgx.Connect(d.t.Context(), d.formatURL(options))
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return client{d.t, conn}
}

func (c client) queryValues(sql string, args ...any) [][]any {
	c.t.Helper()
	rows, _ := c.Query(c.t.Context(), sql, args...)
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	require.NoError(c.t, err, sql)
	return all
}

// requireResult asserts that the rows of sql, formatted by fmt.Sprint, equal expected.
func (c client) requireResult(expected, sql string, args ...any) {
	c.t.Helper()
	require.Equal(c.t, expected, fmt.Sprint(c.queryValues(sql, args...)), sql)
}

// runSimpleQuery sends SQL as psql does, and returns the rows of all its statements.
func (c client) runSimpleQuery(sql string) string {
	c.t.Helper()
	results, err := c.PgConn().Exec(c.t.Context(), sql).ReadAll()
	require.NoError(c.t, err, sql)
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			var cells []string
			for _, cell := range row {
				cells = append(cells, map[bool]string{true: "NULL", false: string(cell)}[cell == nil])
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
	}
	return strings.Join(lines, "\n")
}

func (c client) requireError(code, substring, sql string, args ...any) {
	c.t.Helper()
	_, err := c.Exec(c.t.Context(), sql, args...)
	requireCode(c.t, err, code, substring)
}

func requireCode(t *testing.T, err error, code, substring string) {
	t.Helper()
	var pgErr *pgconn.PgError
	require.ErrorAs(t, err, &pgErr)
	require.Equal(t, code, pgErr.Code, pgErr.Message)
	require.Contains(t, pgErr.Message, substring)
}
